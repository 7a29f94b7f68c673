//! Pool faults, on a ring of eight blocks of eight words and on a bump allocator.

use skc_sim::{
    Allocator, Arg, Error, Explorer, Finding, Global, Grid, Kernel, Kind, Machine, Mode, Options, Owner,
    Pool, Search, Subgroup, U32, arguments, kernel,
};

arguments! {
    struct Args {
        blocks: Global<u32>,
        ring: Global<u32>,
        counters: Global<u32>,
    }
}

const READS: u32 = 0;
const WRITES: u32 = 1;
/// Both counters wrap during the tests.
const START: u32 = u32::MAX - 2;

macro_rules! pool_kernel {
    (|$sg:ident, $args:ident| $body:block) => {{
        fn body<M: Mode>($sg: Subgroup<M>, $args: Args) $body
        kernel!(body, Args, width = 8)
    }};
}

/// A block for each active lane, with no check that there is one.
#[track_caller]
fn take<M: Mode>(sg: Subgroup<M>, args: Args) -> U32<M> {
    sg.load(args.ring, sg.atomic_add(args.counters, READS, 1) & 7)
}

#[track_caller]
fn free<M: Mode>(sg: Subgroup<M>, args: Args, block: U32<M>) {
    sg.store(args.ring, sg.atomic_add(args.counters, WRITES, 1) & 7, block);
}

fn set_up(machine: &mut Machine, owner: Owner) -> [Arg; 3] {
    let ids: Vec<u32> = (0..8u32).map(|slot| slot.wrapping_sub(START) % 8).collect();
    let [blocks, ids, counters] =
        [&[0; 64][..], &ids, &[START, START.wrapping_add(8)]].map(|words| machine.upload(words));
    let allocator = Allocator::Ring { ids, id_scale: 1, counters, reads: READS, writes: WRITES };
    machine.declare_pool(Pool { blocks, block_words: 8, allocator, owner, write_once: true }).unwrap();
    [blocks, ids, counters].map(Arg::from)
}

/// Runs each kernel on so many subgroups, in order.
fn run(owner: Owner, launches: &[(Kernel, u32)]) -> Result<Machine, Error> {
    let mut machine = Machine::new(Options::checked());
    let args = set_up(&mut machine, owner);
    launches
        .iter()
        .try_for_each(|(kernel, groups)| machine.launch(kernel, Grid::linear(*groups, 8), &args))?;
    Ok(machine)
}

#[track_caller]
fn assert_finds<T>(result: Result<T, Error>, kind: Kind, lane: u32, marker: &str) -> Finding {
    let Err(Error::Findings(found)) = result else { panic!("no finding") };
    let found = found.iter().find(|found| found.kind == kind).unwrap_or_else(|| panic!("{found:#?}"));
    crate::harness::assert_at(found, kind, lane, include_str!("pools.rs"), marker);
    found.clone()
}

fn roles(finding: &Finding) -> Vec<&str> {
    finding.related.iter().map(|related| related.role).collect()
}

const FILL: Kernel = pool_kernel!(|sg, args| {
    let block = sg.broadcast(take(sg.leader(), args), 0); // taken
    sg.store_row(args.blocks, block * 8 + sg.constant(), 1); // filled
});

const FREE_FIRST: Kernel = pool_kernel!(|sg, args| {
    free(sg.leader(), args, sg.splat(0)); // freed
});

#[test]
fn a_write_into_a_neighbouring_block() {
    assert_finds(
        run(Owner::Subgroup, &[(FILL.variant("overflows", 2), 1)]),
        Kind::PoolForeignWrite,
        6,
        "filled",
    );
    let kernel = pool_kernel!(|sg, args| {
        let block = sg.broadcast(take(sg.leader(), args), 0);
        sg.store_row(args.blocks, block * 8 - 1, 1); // into a finished block
    });
    let found = assert_finds(
        run(Owner::Subgroup, &[(FILL, 1), (kernel, 1)]),
        Kind::PoolForeignWrite,
        0,
        "into a finished block",
    );
    assert_eq!(roles(&found), ["taken", "written"]);
    run(Owner::Subgroup, &[(FILL, 3), (FILL, 5)]).unwrap();
}

#[test]
fn a_lane_that_writes_into_the_next_lanes_block() {
    let kernel = pool_kernel!(|sg, args| {
        let block = take(sg, args);
        sg.store(args.blocks, block * 8 + 1, 1);
        sg.store(args.blocks, block * 8 + sg.lane().eq(3).select(7 + sg.constant(), 7), 2); // one too far
    });
    assert_finds(
        run(Owner::Lane, &[(kernel.variant("too_far", 1), 1)]),
        Kind::PoolForeignWrite,
        3,
        "one too far",
    );
    run(Owner::Lane, &[(kernel, 1)]).unwrap();
}

#[test]
fn a_block_freed_twice() {
    let found =
        assert_finds(run(Owner::Subgroup, &[(FILL, 2), (FREE_FIRST, 2)]), Kind::PoolDoubleFree, 0, "freed");
    assert_eq!((roles(&found), found.at.work_group[0]), (vec!["taken", "freed before"], 1));
    run(Owner::Subgroup, &[(FILL, 8), (FREE_FIRST, 1), (FILL, 1), (FREE_FIRST, 1)]).unwrap();
}

#[test]
fn a_ring_overrun_that_issues_an_id_twice() {
    let found = assert_finds(run(Owner::Subgroup, &[(FILL, 8), (FILL, 1)]), Kind::PoolOverrun, 0, "taken");
    assert!(found.message.contains("id 0"));
    let careful = pool_kernel!(|sg, args| {
        let position = sg.broadcast(sg.leader().atomic_add(args.counters, READS, 1), 0);
        if sg.load_uniform(args.counters, WRITES).wrapping_sub(position) as i32 > 0 {
            sg.store_row(args.blocks, sg.load_uniform(args.ring, position & 7) * 8, 1);
        }
    });
    run(Owner::Subgroup, &[(careful, 20)]).unwrap();
}

#[test]
fn a_freed_block_that_is_used() {
    let reader = pool_kernel!(|sg, args| {
        sg.when(sg.lane().ge(2)).load_row(args.blocks, 0); // read after free
    });
    let found = assert_finds(
        run(Owner::Subgroup, &[(FILL, 1), (FREE_FIRST, 1), (reader, 1)]),
        Kind::PoolUseAfterFree,
        2,
        "read after free",
    );
    assert_eq!(roles(&found), ["taken", "freed"]);
    run(Owner::Subgroup, &[(FILL, 1), (reader, 1), (FREE_FIRST, 1)]).unwrap();
}

#[test]
fn blocks_that_never_come_back() {
    let found = assert_finds(
        run(Owner::Subgroup, &[(FILL, 3), (FREE_FIRST, 1)]).unwrap().expect_full_pools(),
        Kind::PoolLeak,
        0,
        "taken",
    );
    assert_eq!(found.count, 2);
    run(Owner::Subgroup, &[(FILL, 1), (FREE_FIRST, 1)]).unwrap().expect_full_pools().unwrap();
}

#[test]
fn a_bump_allocator_is_checked_and_reset_by_its_counter() {
    let kernel = pool_kernel!(|sg, args| {
        let block = sg.broadcast(sg.leader().atomic_add(args.counters, 0, 1), 0); // bumped
        sg.store_row(args.blocks, block * 8 + sg.constant(), 1); // past the top
    });
    let mut machine = Machine::new(Options::checked());
    let (blocks, counters) = (machine.create(64), machine.upload(&[0u32]));
    let pool = Pool {
        blocks,
        block_words: 8,
        allocator: Allocator::Bump { counters, taken: 0 },
        owner: Owner::Subgroup,
        write_once: true,
    };
    std::assert_matches!(machine.declare_pool(Pool { block_words: 0, ..pool }), Err(Error::BadPool(_)));
    machine.declare_pool(pool).unwrap();
    let args = [blocks, counters, counters].map(Arg::from);
    machine.launch(&kernel, Grid::linear(8, 8), &args).unwrap();
    assert_finds(machine.expect_full_pools(), Kind::PoolLeak, 0, "bumped");
    machine.write(counters, 0..1).fill(0);
    machine.expect_full_pools().unwrap();
    assert_finds(
        machine.launch(&kernel.variant("overflows", 1), Grid::linear(1, 8), &args),
        Kind::PoolForeignWrite,
        7,
        "past the top",
    );
}

/// Searches 100 seeds, and repeats the failure from its schedule alone.
fn search(allow: &[Kind], work: impl Fn(&mut Machine) -> Result<(), Error> + Sync) -> Error {
    let explorer = Explorer {
        allow: allow.iter().map(|&kind| kind.into()).collect(),
        ..Explorer::new(Search::Seeds(0..100))
    };
    let failure = explorer.run(&work).unwrap_err();
    let mut machine = Machine::new(Options::checked().under(failure.schedule));
    allow.iter().for_each(|&kind| machine.allow(kind));
    assert_eq!(work(&mut machine).unwrap_err().to_string(), failure.error.to_string());
    assert_ne!(failure.schedule, skc_sim::Schedule::InOrder);
    failure.error
}

/// As the original's rasterize: takes several blocks, keeps one and returns the rest.
const TAKE_SPARES: Kernel = pool_kernel!(|sg, args| {
    let takers = sg.when(sg.lane().lt(4));
    let first = sg.broadcast(sg.leader().atomic_add(args.counters, READS, 4), 0);
    let block = takers.load(args.ring, (sg.lane() + first) & 7); // spares taken
    sg.barrier();
    let first = sg.broadcast(sg.leader().atomic_add(args.counters, WRITES, 3), 0);
    takers.when(sg.lane().gt(0)).store(args.ring, (sg.lane() + first - 1) & 7, block);
});

fn take_spares(machine: &mut Machine, groups: u32) -> Result<(), Error> {
    let args = set_up(machine, Owner::Subgroup);
    machine.launch(&TAKE_SPARES, Grid::linear(groups, 8), &args)
}

#[test]
fn the_originals_ring_race() {
    // One run in order finds the race, though it does no harm there.
    let error = take_spares(&mut Machine::new(Options::checked()), 2).unwrap_err();
    assert!(error.to_string().contains("error[data-race]: ring["), "{error}");
    // With two subgroups the pool never runs out, so the harm comes from the race alone.
    let error = search(&[Kind::DataRace], |machine| take_spares(machine, 2));
    assert!(error.to_string().contains("is reserved and not yet loaded"), "{error}");
}

#[test]
fn the_originals_unchecked_exhaustion() {
    // In order, four subgroups need seven blocks at most. Together they need sixteen.
    let harmed = [Kind::DataRace, Kind::PoolDoubleFree];
    let error = search(&harmed, |machine| match take_spares(machine, 4) {
        Err(error) if error.to_string().contains("beyond the free blocks") => Err(error),
        _ => Ok(()),
    });
    assert_finds(Err::<(), _>(error), Kind::PoolOverrun, 0, "spares taken");
}
