//! Each fault gives its kind, lane and line, and a correct look-alike stays clean.

use skc_sim::{Error, Finding, Grid, Kind, Machine, Options};

use crate::harness::{assert_clean, finding};

const ONE: Grid = Grid::linear(1, 8);

#[track_caller]
fn assert_at(finding: &Finding, kind: Kind, lane: u32, marker: &str) {
    crate::harness::assert_at(finding, kind, lane, include_str!("findings.rs"), marker);
}

#[test]
fn a_global_access_past_the_end() {
    let load = test_kernel!(8, |sg, args| {
        sg.store_row(args.out, 0, sg.load_row(args.input, 59)); // load past the end
    });
    let store = test_kernel!(8, |sg, args| {
        sg.store(args.out, sg.lane() * 10, 1); // store past the end
    });
    for options in [Options::fast(), Options::checked()] {
        let found = finding(options, &load, ONE);
        assert_at(&found, Kind::OutOfBounds, 5, "load past the end");
        assert_eq!(found.place.unwrap().to_string(), "input[64]");
        assert_at(&finding(options, &store, ONE), Kind::OutOfBounds, 7, "store past the end");
    }
    assert_clean(
        &test_kernel!(8, |sg, args| { sg.store(args.out, sg.lane() * 9, sg.load_row(args.input, 56)) }),
        ONE,
    );
}

#[test]
fn a_local_access_past_the_end() {
    let kernel = test_kernel!(8, |sg, args| {
        sg.store_row(args.shared, 57, 0); // local past the end
    });
    for options in [Options::fast(), Options::checked()] {
        assert_at(&finding(options, &kernel, ONE), Kind::OutOfBounds, 7, "local past the end");
    }
    assert_clean(&test_kernel!(8, |sg, args| { sg.store_row(args.shared, 56, 0) }), ONE);
}

#[test]
fn a_misaligned_block_write() {
    let kernel = test_kernel!(8, |sg, args| {
        sg.block_write(args.out, 2, sg.lane()); // misaligned
    });
    assert_at(&finding(Options::checked(), &kernel, ONE), Kind::OutOfBounds, 0, "misaligned");
}

#[test]
fn unwritten_local_memory_counts_where_it_is_used() {
    let kernel = test_kernel!(8, |sg, args| {
        sg.when(sg.lane().ne(3)).store_row(args.shared, 0, 1);
        let value = sg.load_row(args.shared, 0) + 1;
        sg.store_row(args.out, 8 * sg.index(), value); // unwritten local
    });
    let found = finding(Options::checked(), &kernel, Grid::linear(5, 8));
    assert_at(&found, Kind::Uninitialized, 3, "unwritten local");
    assert_eq!((found.place.unwrap().to_string(), found.count), ("shared[3]".into(), 5));
    assert_eq!(found.related[0].actor.site.unwrap().line + 1, found.at.site.unwrap().line);

    let unused = test_kernel!(8, |sg, args| {
        sg.when(sg.lane().ne(3)).store_row(args.shared, 0, 1);
        let value = sg.load_row(args.shared, 0) + 1;
        sg.when(sg.lane().ne(3) & value.gt(0)).store_row(args.out, 0, value);
        sg.store_row(args.out, 8, sg.lane().eq(3).select(0, value));
    });
    assert_clean(&unused, ONE);
}

#[test]
fn unwritten_global_memory_deciding_a_branch() {
    let kernel = test_kernel!(8, |sg, args| {
        sg.when(sg.load_row(args.input, 0).gt(4)).store_row(args.out, 0, 1); // unwritten global
    });
    let mut machine = Machine::new(Options::checked());
    let (input, out) = (machine.create(8), machine.create(8));
    machine.write(input, 0..6).fill(1);
    let Err(Error::Findings(found)) = machine.launch(&kernel, ONE, &[input.into(), out.into()]) else {
        panic!("no finding")
    };
    assert_at(&found[0], Kind::Uninitialized, 6, "unwritten global");
    machine.write(input, 6..8).fill(1);
    machine.launch(&kernel, ONE, &[input.into(), out.into()]).unwrap();
}

#[test]
fn a_bad_shuffle_is_a_fault_only_when_its_value_is_used() {
    let kernel = test_kernel!(8, |sg, args| {
        sg.store_row(args.out, 0, sg.shuffle(sg.lane(), sg.lane() + 1)); // shuffled from nowhere
    });
    assert_at(&finding(Options::checked(), &kernel, ONE), Kind::Uninitialized, 7, "shuffled from nowhere");
    let kernel = test_kernel!(8, |sg, args| {
        let even = sg.when((sg.lane() & 1).eq(0));
        even.store_row(args.out, 0, even.shuffle(sg.lane(), sg.lane().eq(4).select(1, 0))); // shuffled from idle
    });
    assert_at(&finding(Options::checked(), &kernel, ONE), Kind::Uninitialized, 4, "shuffled from idle");
    let unused = test_kernel!(8, |sg, args| {
        let next = sg.shuffle(sg.lane(), sg.lane() + 1);
        sg.when(sg.lane().lt(7)).store_row(args.out, 0, next);
    });
    assert_clean(&unused, ONE);
}

#[test]
fn collectives_under_divergence() {
    let broadcast = test_kernel!(8, |sg, _args| {
        sg.when(sg.lane().lt(4)).broadcast(sg.lane(), 0); // divergent broadcast
    });
    let scan = test_kernel!(8, |sg, _args| {
        sg.when(sg.lane().ne(2)).scan_inclusive_add(sg.lane()); // divergent scan
    });
    let barrier = test_kernel!(8, |sg, _args| {
        sg.when(sg.lane().gt(0)).barrier(); // divergent barrier
    });
    for (kernel, lane, marker) in [
        (broadcast, 4, "divergent broadcast"),
        (scan, 2, "divergent scan"),
        (barrier, 0, "divergent barrier"),
    ] {
        assert_at(&finding(Options::checked(), &kernel, ONE), Kind::DivergentCollective, lane, marker);
    }
    let all_or_none = test_kernel!(8, |sg, _args| {
        let branch = sg.when(sg.splat(sg.index()).eq(0));
        branch.barrier();
        branch.broadcast(branch.scan_inclusive_add(sg.lane()), 0);
    });
    assert_clean(&all_or_none, Grid::linear(2, 5));
}

#[test]
fn a_broadcast_index_that_varies_or_is_out_of_range() {
    let varies = test_kernel!(8, |sg, _args| {
        sg.broadcast(sg.lane(), sg.lane() >> 2); // index varies
    });
    assert_at(&finding(Options::checked(), &varies, ONE), Kind::BadLaneIndex, 4, "index varies");
    let last = test_kernel!(8, |sg, _args| {
        sg.broadcast(sg.lane(), 7); // index out of range
    });
    assert_at(
        &finding(Options::checked(), &last, Grid::linear(1, 12)),
        Kind::BadLaneIndex,
        0,
        "index out of range",
    );
    assert_clean(&last, Grid::linear(1, 16));
}

#[test]
fn a_work_group_barrier_that_some_items_miss() {
    let lane_left = test_kernel!(8, |sg, _args| {
        sg.when(sg.local_id(0).ne(11)).group_barrier(); // lane left
    });
    let found = finding(Options::checked(), &lane_left, Grid::linear(1, 16));
    assert_at(&found, Kind::BarrierDivergence, 3, "lane left");
    assert_eq!(found.at.subgroup, 1);
    assert_clean(&lane_left, Grid::linear(1, 11));
    let subgroup_left = test_kernel!(8, |sg, _args| {
        if sg.id() == 0 {
            sg.group_barrier(); // subgroup left
        }
    });
    assert_at(
        &finding(Options::checked(), &subgroup_left, Grid::linear(1, 16)),
        Kind::BarrierDivergence,
        0,
        "subgroup left",
    );
}

#[test]
fn an_endless_loop_ends_in_both_modes() {
    let kernel = test_kernel!(8, |sg, args| {
        while sg.load_uniform(args.input, 1) == 1 {} // spins
    });
    for options in [Options::fast(), Options::checked(), Options::checked().seeded(1)] {
        let options = Options { step_limit: 10_000, ..options };
        assert_at(&finding(options, &kernel, Grid::linear(4, 8)), Kind::NoProgress, 0, "spins");
    }
}

#[test]
fn a_panic_names_its_work_group() {
    let kernel = test_kernel!(8, |sg, _args| {
        sg.group_barrier();
        assert!(sg.index() != 5, "five is unlucky");
    });
    for options in [Options::fast(), Options::checked().seeded(1)] {
        let found = finding(options, &kernel, Grid::linear(4, 16));
        assert_eq!((found.kind, found.at.work_group, found.at.subgroup), (Kind::Panic, [2, 0, 0], 1));
        assert!(found.message.contains("five is unlucky"));
    }
}
