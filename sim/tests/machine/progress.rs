//! Hangs, and kernels that assume too much about counts and widths.

use skc_sim::{Finding, Grid, HARDWARE_THREADS, Kind, Options};

use crate::harness::{assert_clean, finding, try_run};

fn impatient(options: Options) -> Options {
    Options { step_limit: 100_000, ..options }
}

#[track_caller]
fn assert_at(finding: &Finding, kind: Kind, lane: u32, marker: &str) {
    crate::harness::assert_at(finding, kind, lane, include_str!("progress.rs"), marker);
}

#[test]
fn spinning_on_a_work_group_that_cannot_start() {
    let kernel = test_kernel!(8, |sg, args| {
        let leader = sg.leader();
        leader.atomic_add(args.out, 0, 1);
        loop {
            let arrived = leader.atomic_add(args.out, 0, 0); // waits for all
            if leader.when(arrived.eq(sg.grid().groups[0])).is_active() {
                break;
            }
        }
    });
    let too_many = Grid::linear(HARDWARE_THREADS as u32 + 1, 8);
    for (kernel, grid) in [(kernel, Grid::linear(2, 8)), (kernel.waiting(), too_many)] {
        for options in [Options::checked(), Options { threads: 1, ..Options::fast() }] {
            let found = finding(Options { step_limit: 100_002, ..options }, &kernel, grid);
            let line = include_str!("progress.rs")
                .lines()
                .position(|line| line.ends_with("// waits for all"))
                .unwrap() as u32
                + 1;
            assert_eq!((found.kind, found.at.lane), (Kind::NoProgress, 0));
            assert!(
                (line..=line + 1).contains(&found.at.site.unwrap().line)
                    && found.message.contains("1 more subgroups have not started"),
                "{found}"
            );
        }
    }
    // No priority may starve the group that the others wait for.
    for seed in 0..8 {
        try_run(impatient(Options::checked().seeded(seed)), &kernel.waiting(), Grid::linear(40, 8), &[0], 1)
            .unwrap();
    }
}

#[test]
fn a_lock_contended_by_the_lanes_of_one_subgroup() {
    let kernel = test_kernel!(8, |sg, args| {
        let mut waiting = sg;
        while waiting.is_active() {
            let has_it = waiting.atomic_cmpxchg(args.out, 0, 0, 1).eq(0); // the lock
            if sg.constant() == 0 {
                waiting.when(has_it).atomic_xchg(args.out, 0, 0);
            }
            waiting = waiting.when(!has_it);
        }
    });
    assert_at(
        &finding(impatient(Options::checked()), &kernel.variant("after_the_loop", 1), Grid::linear(1, 8)),
        Kind::NoProgress,
        1,
        "the lock",
    );
    assert_clean(&kernel, Grid::linear(2, 8));
}

#[test]
fn a_hang_names_who_waits_where() {
    let kernel = test_kernel!(8, |sg, args| {
        while sg.id() == 1 && sg.load_uniform(args.out, 0) == 0 {} // spinner
        sg.group_barrier();
    });
    let found = finding(impatient(Options::checked()), &kernel, Grid::linear(1, 16));
    assert_at(&found, Kind::NoProgress, 0, "spinner");
    let other = &found.related[0];
    assert_eq!(
        (other.role, other.actor.subgroup, other.actor.site.unwrap().line),
        ("waiting at a barrier", 0, found.at.site.unwrap().line + 1)
    );
}

#[test]
fn counts_of_one_less_than_the_width_the_width_and_one_more() {
    let kernel = test_kernel!(8, |sg, args| {
        let valid = sg.global_id(0).lt(args.input.len());
        let value = valid.select(sg.when(valid).load(args.input, sg.global_id(0)), 0);
        let adders = if sg.constant() == 0 { sg } else { sg.when(valid) };
        let sum = adders.reduce_add(value); // only the valid lanes
        sg.leader().atomic_add(args.out, 0, sum);
    });
    for (count, missing_lane) in [(7u32, Some(7)), (8, None), (9, Some(1))] {
        let run = |kernel| {
            try_run(
                Options::checked(),
                kernel,
                Grid::linear(count.div_ceil(8), 8),
                &vec![1; count as usize],
                1,
            )
        };
        assert_eq!(run(&kernel).unwrap(), [count]);
        match (run(&kernel.variant("early_return", 1)), missing_lane) {
            (Err(skc_sim::Error::Findings(found)), Some(lane)) => {
                assert_at(&found[0], Kind::DivergentCollective, lane, "only the valid lanes")
            }
            (result, _) => assert!(result.is_ok() && missing_lane.is_none()),
        }
    }
}

#[test]
fn code_that_assumed_another_width() {
    macro_rules! butterfly {
        ($width:literal) => {
            test_kernel!($width, |sg, args| {
                let sum = [8, 4, 2, 1]
                    .into_iter()
                    .fold(sg.load_row(args.input, 0), |sum, bit| sum + sg.shuffle_xor(sum, bit));
                sg.leader().store(args.out, 0, sum);
            })
        };
    }
    let found = finding(Options::checked(), &butterfly!(8), Grid::linear(1, 8));
    assert!(
        found.kind == Kind::Uninitialized && found.at.lane == 0 && found.message.contains("missing lane"),
        "{found}"
    );
    assert_clean(&butterfly!(16), Grid::linear(1, 16));
}
