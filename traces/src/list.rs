//! A line about each launch.

use std::io::Read;

use serde::Serialize;
use skc_device::{Branch, Family};

use crate::{Blocks, Cursor, LaunchRecord, Result};

/// What a launch did, in figures.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Summary {
    /// Its number, from 0.
    pub launch: u64,
    /// Its kernel.
    pub kernel: String,
    /// Its work-groups.
    pub work_size: u32,
    /// The work-items in each.
    pub group_size: u32,
    /// The blocks that it took from the pool.
    pub blocks_taken: usize,
    /// The blocks that it returned.
    pub blocks_freed: usize,
    /// The blocks in use afterwards.
    pub blocks_in_use: u32,
    /// The pool's size.
    pub pool_blocks: u32,
    /// The words whose values it changed.
    pub words_changed: usize,
    /// Whether it overflowed, so that the host discarded its work.
    pub overflowed: bool,
    /// What it enqueued, each followed by its own descendants. The figures above include their work.
    pub children: Vec<Branch>,
}

impl Summary {
    /// Of the launch that the cursor and the blocks have just followed.
    pub fn of(cursor: &Cursor<impl Read>, blocks: &Blocks, launch: &LaunchRecord) -> Self {
        let changed = |(at, _): (usize, _)| {
            let (old, new) = (cursor.overwritten()[at].words(), launch.written[at].0.words());
            old.iter().zip(new).filter(|(old, new)| old != new).count()
        };
        Self {
            launch: cursor.launches() - 1,
            kernel: cursor.kernel(launch).name().into(),
            work_size: launch.grid.group_count(),
            group_size: launch.grid.group_items(),
            blocks_taken: blocks.taken.len(),
            blocks_freed: blocks.freed.len(),
            blocks_in_use: blocks.in_use,
            pool_blocks: blocks.size,
            words_changed: launch.buffers().map(changed).sum(),
            overflowed: launch.abandoned,
            children: cursor.family().map(Family::tree).unwrap_or_default(),
        }
    }
}

/// A trace's table of contents.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Listing {
    /// The device that it was recorded on.
    pub device: String,
    /// Whether the recording ran to its end.
    pub complete: bool,
    /// Its launches.
    pub launches: Vec<Summary>,
}

/// Lists a trace's launches.
pub fn list(trace: impl Read) -> Result<Listing> {
    let (mut cursor, mut blocks, mut launches) = (Cursor::new(trace)?, Blocks::default(), Vec::new());
    while let Some(launch) = cursor.next_launch()? {
        blocks.follow(&cursor, &launch);
        launches.push(Summary::of(&cursor, &blocks, &launch));
    }
    Ok(Listing { device: cursor.preamble().device.clone(), complete: cursor.is_complete(), launches })
}
