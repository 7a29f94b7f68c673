//! Work-groups of one subgroup that never waits: each is a plain call.

use std::ops::Range;

use super::monitor::Monitor;
use super::thread::Thread;
use super::{Launch, with_unstarted};
use crate::Finding;
use crate::memory::storage::Storage;

pub(crate) fn run(
    launch: &Launch,
    monitor: Option<&Monitor>,
    groups: Range<u32>,
) -> Result<(), Box<Finding>> {
    let words = launch.kernel.local_storage_words();
    let mut local = Storage::new(words, monitor.is_some());
    for group in groups.clone() {
        local.undefine(0..words);
        let outcome = Thread::new(launch, monitor, None, local.region(), (group, 0)).run();
        outcome.map_err(|fault| with_unstarted(*fault, (groups.end - group - 1) as usize))?;
    }
    Ok(())
}
