//! Sharing the host's threads.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use skc_sim::Workers;

/// A team whose helpers have started. Each test has its own size, and so its own team.
fn started(threads: usize) -> &'static Workers {
    let workers = Workers::of(threads);
    workers.map(0..40, |_| std::thread::sleep(Duration::from_micros(100)));
    workers
}

#[test]
fn results_come_in_order_from_tasks_within_tasks() {
    for workers in [Workers::of(1), started(3)] {
        let table = workers.map(0..50, |row| workers.map(0..row, |column| 100 * row + column));
        assert_eq!(table, Vec::from_iter((0..50).map(|row| Vec::from_iter(100 * row..101 * row))));
    }
}

#[test]
fn every_helper_takes_a_task_while_the_caller_does_its_own() {
    let all = Barrier::new(5);
    let (leaders, own) = started(5).map_beside(0..4, |_| all.wait().is_leader(), || all.wait().is_leader());
    assert_eq!(leaders.into_iter().chain([own]).filter(|&is_leader| is_leader).count(), 1);
}

#[test]
fn a_panic_reaches_the_caller_once_no_task_is_running() {
    let (workers, done) = (started(6), AtomicUsize::new(0));
    let task = |number| {
        assert!(number != 7, "unlucky");
        done.fetch_add(1, Ordering::Relaxed);
    };
    let in_a_task = catch_unwind(AssertUnwindSafe(|| workers.map(0..100, task))).unwrap_err();
    assert_eq!((in_a_task.downcast_ref(), done.swap(0, Ordering::Relaxed)), (Some(&"unlucky"), 99));

    let own = catch_unwind(AssertUnwindSafe(|| workers.map_beside(10..100, task, || panic!("own"))));
    assert_eq!((own.unwrap_err().downcast_ref(), done.into_inner()), (Some(&"own"), 90));
    assert_eq!(workers.map(1..4, |number| number * number), [1, 4, 9]);
}
