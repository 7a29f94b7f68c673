//! A fast launch on several host threads.
#![allow(unsafe_code, reason = "a launch's buffers are lent to other threads")]

use std::cell::RefCell;
use std::sync::OnceLock;

use super::{Launch, interleaved, straight};
use crate::{Finding, Schedule, Scheduler, Workers};

struct Lent<'a>(&'a Launch);

// SAFETY: a fast launch reaches its buffers only through cells, which are made to be raced for.
unsafe impl Sync for Lent<'_> {}

/// Returns the fault that ended it early.
pub(crate) fn run(launch: &Launch, workers: &Workers) -> Option<Finding> {
    let (lent, fault) = (&Lent(launch), OnceLock::new());
    workers.share(launch.grid.group_count(), &|groups| {
        let Lent(launch) = { lent };
        let outcome = match launch.needs_turns() {
            _ if fault.get().is_some() => Ok(()),
            true => interleaved::run(launch, None, &RefCell::new(Scheduler::new(Schedule::InOrder)), groups),
            false => straight::run(launch, None, groups),
        };
        if let Err(found) = outcome {
            _ = fault.set(*found);
        }
    });
    fault.into_inner()
}
