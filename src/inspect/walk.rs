//! A cursor that also knows who holds each block.

use std::io::Read;

use skc_device::{Auditor, Step};
use skc_kernels::{LAYOUT_VERSION, Ledger};
use skc_traces::{Blocks, Cursor, LaunchRecord};

use crate::Result;

pub struct Walk<R: Read> {
    pub cursor: Cursor<R>,
    pub blocks: Blocks,
    pub ledger: Ledger,
    /// The recording broke an invariant, so the ledger stays as it was before that.
    pub lost_track: bool,
}

impl<R: Read> Walk<R> {
    pub fn new(trace: R) -> Result<Self> {
        Ok(Self {
            cursor: Cursor::new(trace)?,
            blocks: Blocks::default(),
            ledger: Ledger::default(),
            lost_track: false,
        })
    }

    pub fn has_our_layouts(&self) -> bool {
        self.cursor.preamble().layout_version == LAYOUT_VERSION
    }

    /// Takes account of the launch that the cursor has just passed.
    pub fn follow(&mut self, launch: &LaunchRecord) {
        self.blocks.follow(&self.cursor, launch);
        let (outcome, memory) = (&self.cursor.outcome(launch), self.cursor.memory());
        let step = Step { outcome, written: launch.patches(), abandoned: launch.abandoned, memory };
        self.lost_track = self.lost_track || !self.has_our_layouts() || self.ledger.advance(&step).is_err();
    }

    /// A block's role and owner, in words.
    pub fn holder(&self, block: u32) -> Option<String> {
        let (role, handle) = self.ledger.holder(block).filter(|_| !self.lost_track)?;
        Some(handle.map_or(role.name().into(), |handle| format!("{} of handle {handle}", role.name())))
    }
}
