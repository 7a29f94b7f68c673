//! Searching schedules for results that depend on them.

use std::collections::HashSet;
use std::sync::Mutex;

use skc_sim::{Error, Explored, Explorer, Grid, Kernel, Kind, Machine, Schedule, Search};

const APPEND: Kernel = test_kernel!(8, |sg, args| {
    let appenders = sg.when(sg.lane().ge(8 - sg.constant()));
    let place = appenders.atomic_add(args.out, 0, 1); // a place in the list
    appenders.store(args.out, place + 1, sg.global_id(0));
});

fn append(machine: &mut Machine, groups: u32, lanes: u32) -> Result<Vec<u32>, Error> {
    let out = machine.upload(&vec![0u32; 1 + (groups * lanes) as usize]);
    machine.launch(&APPEND.variant("append", lanes), Grid::linear(groups, 8), &[out.into(), out.into()])?;
    Ok(machine.read(out)[1..].to_vec())
}

#[test]
fn a_result_that_depends_on_the_order_of_atomics() {
    let failure = Explorer::new(Search::Seeds(5..50)).run(|machine| append(machine, 4, 3)).unwrap_err();
    let (Error::Findings(found), Schedule::Seeded(5)) = (&failure.error, failure.schedule) else {
        panic!("{failure}")
    };
    crate::harness::assert_at(
        &found[0],
        Kind::OrderDependence,
        5,
        include_str!("exploration.rs"),
        "a place in the list",
    );
    assert!(failure.to_string().contains("Schedule::Seeded(5)"));

    let sorted = |machine: &mut Machine| append(machine, 4, 3).map(HashSet::<u32>::from_iter);
    assert_eq!(
        Explorer::new(Search::Seeds(5..50)).run(sorted).unwrap(),
        Explored { schedules: 45, complete: true }
    );
    let allowing =
        Explorer { allow: vec![Kind::OrderDependence.into()], ..Explorer::new(Search::Seeds(0..4)) };
    allowing.run(|machine| append(machine, 4, 3)).unwrap();
}

#[test]
fn the_reversed_strategy_reverses_work_groups_and_lanes() {
    let mut machine = Machine::new(skc_sim::Options::checked().seeded(2));
    assert_eq!(append(&mut machine, 3, 2).unwrap()[..2], [23, 22]);
}

#[test]
fn an_exhaustive_search_meets_every_outcome_and_says_when_it_cannot() {
    let outcomes = |groups, lanes, limit| {
        let seen = Mutex::new(HashSet::new());
        let work = |machine: &mut Machine| {
            append(machine, groups, lanes).map(|list| _ = seen.lock().unwrap().insert(list))
        };
        (
            Explorer::new(Search::Exhaustive(limit)).run(work).unwrap().complete,
            seen.into_inner().unwrap().len(),
        )
    };
    assert_eq!(outcomes(3, 1, 100_000), (true, 6));
    assert_eq!(outcomes(1, 4, 100_000), (true, 24));
    assert_eq!(outcomes(2, 2, 100_000), (true, 8));
    assert!(!outcomes(3, 2, 10).0 && !outcomes(40, 8, 100_000).0);
}

#[test]
fn an_exhaustive_search_finds_the_one_bad_order_and_it_repeats() {
    let is_rare = |machine: &mut Machine| append(machine, 1, 5).map(|list| list == [6, 3, 7, 5, 4]);
    let schedule = Explorer::new(Search::Exhaustive(1000)).run(is_rare).unwrap_err().schedule;
    assert!(is_rare(&mut Machine::new(skc_sim::Options::checked().under(schedule))).unwrap());
}
