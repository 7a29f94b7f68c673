//! A seed fixes every choice.

use std::collections::HashSet;

use skc_sim::{Grid, Kernel, Options};

use crate::harness::try_run;

/// Lists the work-items in the order of their atomics.
const TICKETS: Kernel = test_kernel!(8, |sg, args| {
    sg.store(args.out, sg.atomic_add(args.out, 0, 1) + 1, sg.global_id(0));
});

fn tickets(options: Options) -> Vec<u32> {
    try_run(options, &TICKETS, Grid::linear(4, 16), &[0], 65).unwrap().split_off(1)
}

#[test]
fn in_order_means_lowest_first() {
    assert_eq!(tickets(Options::checked()), Vec::from_iter(0..64));
}

#[test]
fn a_seed_gives_one_order_in_both_modes_and_on_every_host() {
    for seed in 0..20 {
        assert_eq!(tickets(Options::checked().seeded(seed)), tickets(Options::fast().seeded(seed)));
    }
    assert_eq!(tickets(Options::checked().seeded(1))[..10], [19, 22, 20, 18, 17, 16, 23, 21, 14, 15]);
}

#[test]
fn seeds_vary_work_groups_subgroups_and_lanes() {
    let firsts: HashSet<u32> = (0..1000).map(|seed| tickets(Options::fast().seeded(seed))[0]).collect();
    assert_eq!(firsts.len(), 64);
}

#[test]
fn a_waiting_kernel_lets_a_later_work_group_run() {
    let kernel = test_kernel!(8, |sg, args| {
        let turn = 2 - sg.group_id(0);
        while sg.broadcast(sg.leader().atomic_add(args.out, 0, 0), 0) != turn {}
        sg.leader().store(args.out, 1 + turn, sg.group_id(0));
        sg.leader().atomic_add(args.out, 0, 1);
    });
    for options in [Options::fast(), Options::checked(), Options::checked().seeded(5)] {
        assert_eq!(try_run(options, &kernel.waiting(), Grid::linear(3, 8), &[0], 4).unwrap(), [3, 2, 1, 0]);
    }
}
