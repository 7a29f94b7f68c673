//! Races and lockstep dependence, found whether or not they did harm.

use skc_sim::{Allow, Finding, Grid, Kernel, Kind, Machine, Options};

use crate::harness::{assert_clean, finding};

const ONE: Grid = Grid::linear(1, 8);

/// In order, where these faults do no harm.
#[track_caller]
fn assert_finds(kernel: &Kernel, grid: Grid, kind: Kind, lane: u32, marker: &str) -> Finding {
    let found = finding(Options::checked(), kernel, grid);
    crate::harness::assert_at(&found, kind, lane, include_str!("races.rs"), marker);
    (0..8).for_each(|seed| {
        assert!(crate::harness::try_run(Options::checked().seeded(seed), kernel, grid, &[0; 64], 64).is_err())
    });
    found
}

#[test]
fn work_groups_that_write_one_word() {
    let kernel = test_kernel!(8, |sg, args| {
        sg.store_row(args.out, sg.index() * (8 - sg.constant()), sg.lane()); // overlapping rows
    });
    let found =
        assert_finds(&kernel.variant("racy", 1), Grid::linear(3, 8), Kind::DataRace, 0, "overlapping rows");
    let other = found.related[0].actor;
    assert_eq!((found.at.work_group[0], other.work_group[0], other.lane, found.count), (1, 0, 7, 2));
    assert_eq!(found.place.unwrap().to_string(), "out[7]");
    assert_clean(&kernel, Grid::linear(3, 8));
}

#[test]
fn subgroups_that_pass_data_with_only_a_subgroup_barrier() {
    let kernel = test_kernel!(8, |sg, args| {
        if sg.id() == 0 {
            sg.store_row(args.out, 0, 1);
        }
        if sg.constant() == 0 {
            sg.group_barrier()
        } else {
            sg.barrier()
        }
        if sg.id() == 1 {
            sg.store_row(args.out, 8, sg.load(args.out, 7 - sg.lane())); // across subgroups
        }
    });
    let found =
        assert_finds(&kernel.variant("racy", 1), Grid::linear(1, 16), Kind::DataRace, 0, "across subgroups");
    assert_eq!((found.related[0].actor.subgroup, found.related[0].actor.lane), (0, 7));
    assert_clean(&kernel, Grid::linear(1, 16));
}

#[test]
fn a_write_after_its_own_read_still_races_with_another_reader() {
    let kernel = test_kernel!(8, |sg, args| {
        let value = sg.load_uniform(args.out, 0);
        sg.group_barrier();
        if sg.index() == 5 {
            sg.leader().store(args.out, 0, value + 1); // after many readers
        }
    });
    assert_finds(&kernel, Grid::linear(2, 24), Kind::DataRace, 0, "after many readers");
    assert_clean(&kernel, Grid::linear(1, 48));
}

#[test]
fn lanes_that_pass_data_through_local_memory_without_a_barrier() {
    let kernel = test_kernel!(8, |sg, args| {
        sg.store_row(args.shared, 0, sg.lane());
        if sg.constant() == 0 {
            sg.barrier();
        }
        sg.store_row(args.out, sg.index() * 8, sg.load(args.shared, sg.lane() & 6)); // local lockstep
    });
    assert_finds(
        &kernel.variant("trusting", 1),
        Grid::linear(3, 8),
        Kind::LockstepDependence,
        1,
        "local lockstep",
    );
    assert_clean(&kernel, Grid::linear(3, 8));
}

#[test]
fn lanes_that_pass_data_through_global_memory_without_a_barrier() {
    let kernel = test_kernel!(16, |sg, args| {
        let value = sg.load_row(args.out, 1);
        if sg.constant() == 0 {
            sg.barrier();
        }
        sg.store_row(args.out, 0, value); // global lockstep
    });
    assert_finds(
        &kernel.variant("trusting", 1),
        Grid::linear(1, 16),
        Kind::LockstepDependence,
        1,
        "global lockstep",
    );
    assert_clean(&kernel, Grid::linear(1, 16));
}

#[test]
fn zeroing_adding_and_reading_local_sums_as_the_original_prefix_does() {
    let kernel = test_kernel!(8, |sg, args| {
        sg.store_rows(args.shared, 0, [sg.splat(0); 2]);
        sg.barrier();
        sg.atomic_add(args.shared, sg.splat(11), 1);
        if sg.constant() == 0 {
            sg.barrier();
        }
        let sums: [_; 2] = sg.load_rows(args.shared, 0); // sums read too soon
        sg.store_rows(args.out, 0, sums);
    });
    assert_finds(&kernel.variant("trusting", 1), ONE, Kind::LockstepDependence, 3, "sums read too soon");
    assert_clean(&kernel, ONE);
}

#[test]
fn lanes_may_store_in_one_place_only_if_they_store_one_value() {
    let kernel = test_kernel!(8, |sg, args| {
        sg.store(args.shared, 0, 5);
        sg.store_row(args.out, 0, sg.load_uniform(args.shared, 0) + sg.splat(1));
    });
    assert_clean(&kernel, ONE);
    let election = test_kernel!(8, |sg, args| {
        sg.store(args.shared, 0, sg.lane()); // a racing election
    });
    assert_finds(&election, ONE, Kind::LockstepDependence, 1, "a racing election");
}

#[test]
fn scattered_local_stores_conflict_only_where_they_meet() {
    let kernel = test_kernel!(8, |sg, args| {
        sg.store(args.shared, sg.lane() * 2, sg.lane());
        sg.store(args.shared, (sg.lane() ^ 1) * 2 + sg.lane().eq(5).select(1 - sg.constant(), 1), 9); // they meet
    });
    assert_clean(&kernel, ONE);
    assert_finds(&kernel.variant("meeting", 1), ONE, Kind::LockstepDependence, 5, "they meet");
    let read_back = test_kernel!(8, |sg, args| {
        sg.store(args.shared, sg.lane() ^ 1, sg.lane());
        sg.store_row(args.out, 0, sg.load(args.shared, sg.lane() ^ 2)); // read after a scatter
    });
    assert_finds(&read_back, ONE, Kind::LockstepDependence, 0, "read after a scatter");
}

#[test]
fn bytes_of_one_word_are_different_elements() {
    let kernel = test_kernel!(8, |sg, args| {
        if sg.index() == 0 {
            sg.leader().store(args.out, 4 - sg.constant(), 1);
        }
        sg.store(args.out.cast::<u8>(), sg.lane() * 2 + sg.index(), 7); // bytes
    });
    assert_clean(&kernel, Grid::linear(2, 8));
    let mut machine = Machine::new(Options::checked());
    machine.allow(Kind::LockstepDependence);
    let out = machine.create(8).into();
    let Err(skc_sim::Error::Findings(found)) =
        machine.launch(&kernel.variant("wide", 1), Grid::linear(2, 8), &[out, out])
    else {
        panic!()
    };
    assert_eq!(
        (found[0].kind, found[0].at.lane, found[0].place.as_ref().unwrap().index),
        (Kind::DataRace, 6, 13)
    );
}

#[test]
fn a_buffer_bound_twice_races_with_itself() {
    let kernel = test_kernel!(8, |sg, args| {
        sg.store_row(args.out, 8 * sg.index(), sg.load_row(args.input, 8 - 8 * sg.index()));
    });
    assert_clean(&kernel, Grid::linear(2, 8));
    let mut machine = Machine::new(Options::checked());
    let both = machine.upload(&[0u32; 16]).into();
    assert!(
        machine
            .launch(&kernel, Grid::linear(2, 8), &[both, both])
            .unwrap_err()
            .to_string()
            .contains("data-race")
    );
}

const WRITER_FENCES: u32 = 1;
const READER_FENCES: u32 = 2;

const HAND_OVER: Kernel = test_kernel!(8, |sg, args| {
    if sg.index() == 0 {
        sg.store_row(args.out, 8, 42);
        sg.barrier();
        if sg.constant() & WRITER_FENCES != 0 {
            sg.fence();
        }
        sg.leader().atomic_xchg(args.out, 0, 1);
    } else {
        while sg.broadcast(sg.leader().atomic_add(args.out, 0, 0), 0) == 0 {}
        if sg.constant() & READER_FENCES != 0 {
            sg.fence();
        }
        sg.store_row(args.out, 16, sg.load_row(args.out, 8)); // handed over
    }
})
.waiting();

#[test]
fn data_handed_over_through_a_flag_needs_a_fence_on_each_side() {
    for fences in [0, WRITER_FENCES, READER_FENCES] {
        assert_finds(
            &HAND_OVER.variant("unfenced", fences),
            Grid::linear(2, 8),
            Kind::DataRace,
            0,
            "handed over",
        );
    }
    assert_clean(&HAND_OVER.variant("fenced", WRITER_FENCES | READER_FENCES), Grid::linear(2, 8));
}

#[test]
fn the_last_work_group_to_finish_may_read_what_all_the_others_wrote() {
    let kernel = test_kernel!(8, |sg, args| {
        sg.leader().store(args.out, 8 + sg.index(), 1);
        sg.group_barrier();
        sg.fence();
        if sg.id() == 0 && sg.broadcast(sg.leader().atomic_add(args.out, 0, 1), 0) == 3 {
            sg.fence();
            sg.barrier();
            sg.leader().store(args.out, 1, sg.reduce_add(sg.load_row(args.out, 8)));
        }
    });
    assert_clean(&kernel, Grid::linear(4, 16));
}

#[test]
fn a_plain_load_feeding_a_compare_exchange_loop() {
    let kernel = test_kernel!(8, |sg, args| {
        let mut own = sg.leader();
        let mut seen = match sg.constant() {
            0 => own.atomic_add(args.out, 0, 0),
            _ => own.load(args.out, 0), // stale
        };
        while own.is_active() {
            let found = own.atomic_cmpxchg(args.out, 0, seen, seen * 3 + 1);
            (own, seen) = (own.when(found.ne(seen)), found);
        }
    });
    assert_clean(&kernel, Grid::linear(4, 8));
    let Err(skc_sim::Error::Findings(found)) =
        crate::harness::try_run(Options::checked(), &kernel.variant("plain", 1), Grid::linear(2, 8), &[0], 1)
    else {
        panic!()
    };
    crate::harness::assert_at(&found[0], Kind::DataRace, 0, include_str!("races.rs"), "stale");
}

/// Two work-groups of two subgroups make two accesses each, with a work-group barrier between.
#[test]
fn random_accesses_are_reported_exactly_when_two_of_them_conflict() {
    let kernel = test_kernel!(8, |sg, args| {
        for step in 0..2 {
            let access = sg.load_uniform(args.input, 2 * sg.index() + step);
            let (first, spaced) = (access >> 3, sg.lane() * 3 + (access >> 3));
            match access & 7 {
                0 => _ = sg.load_row(args.out, first),
                1 => _ = sg.load_rows::<_, _, 2>(args.out, first),
                2 => _ = sg.load(args.out, spaced),
                3 => _ = sg.atomic_add(args.out, spaced, 1),
                4 => sg.store(args.out, spaced, sg.lane()),
                _ => sg.store_row(args.out, first, sg.lane()),
            }
            sg.group_barrier();
        }
    });
    let words = |access: u32| {
        let (count, stride) = [(8, 1), (16, 1), (8, 3), (8, 3), (8, 3), (8, 1)][access as usize & 7];
        (0..count).map(move |at| (access >> 3) + at * stride)
    };
    let class = |access: u32| ["load", "load", "load", "atomic", "store", "store"][access as usize & 7];
    let (mut random, mut racy) = (fastrand::Rng::with_seed(1), 0);
    for seed in 0..400 {
        let accesses = [(); 8].map(|()| random.u32(..130) << 3 | [0, 1, 2, 2, 3, 4, 5][random.usize(..7)]);
        let conflict = |a: usize, b: usize| {
            let is_ordered = a / 4 == b / 4 && a % 2 != b % 2;
            let [a, b] = [accesses[a], accesses[b]];
            !is_ordered
                && (class(a) != class(b) || class(a) == "store")
                && words(a).any(|it| words(b).any(|word| word == it))
        };
        let expected = (0..8).any(|a| (0..a).any(|b| conflict(a, b)));
        let ran = crate::harness::try_run(
            Options::checked().seeded(seed),
            &kernel,
            Grid::linear(2, 16),
            &accesses,
            160,
        );
        assert_eq!(ran.is_err(), expected, "{accesses:?}");
        racy += u32::from(expected);
    }
    assert!((40..360).contains(&racy), "{racy} of 400 are racy");
}

#[test]
fn a_kind_or_one_site_can_be_allowed() {
    let kernel = test_kernel!(8, |sg, args| {
        sg.store(args.out, 0, sg.lane()); // allowed
        sg.store(args.out, 1, sg.lane());
    });
    let remaining = |allow: &str| {
        let mut machine = Machine::new(Options::checked());
        machine.allow(allow.parse::<Allow>().unwrap());
        let out = machine.create(2).into();
        machine
            .launch(&kernel, ONE, &[out, out])
            .map_or_else(|error| error.to_string().matches("error[").count(), |()| 0)
    };
    let line = include_str!("races.rs").lines().position(|line| line.ends_with("// allowed")).unwrap() + 1;
    let first = format!("lockstep-dependence@machine/races.rs:{line}");
    assert_eq!(["data-race", &first, "lockstep-dependence"].map(remaining), [2, 1, 0]);
    assert!("race".parse::<Allow>().unwrap_err().contains("data-race"));
}

#[test]
fn a_report_shows_both_lines_of_source() {
    let text = finding(Options::checked(), &HAND_OVER, Grid::linear(2, 8)).to_string();
    for part in [
        "error[data-race]: out[8] is read",
        "sg.load_row(args.out, 8)",
        "sg.store_row(args.out, 8, 42)",
        "active mask 0xff",
    ] {
        assert!(text.contains(part), "{text}");
    }
}
