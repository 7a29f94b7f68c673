//! Running a launch: straight through on one or several host threads, or interleaved.

pub(crate) mod interleaved;
pub(crate) mod monitor;
pub(crate) mod straight;
pub(crate) mod thread;
pub(crate) mod workers;

use std::sync::{Arc, Mutex};

use fearless_simd::Level;

use crate::kernel::Binding;
use crate::{Finding, Grid, Kernel, Kind};

/// What all subgroups of a launch share.
pub(crate) struct Launch {
    pub kernel: Kernel,
    pub grid: Grid,
    /// One for each parameter, local arrays included.
    pub bindings: Vec<Binding>,
    pub level: Level,
    /// The subgroup to stop a debugger on.
    pub break_at: Option<u32>,
    pub step_limit: u64,
    pub group_items: u32,
    pub subgroups_per_group: u32,
    /// The machine's text from `printf`.
    pub printed: Arc<Mutex<Vec<u8>>>,
}

impl Launch {
    /// The work-items of one work-group: fewer at the far edges of a ragged range.
    #[inline]
    pub fn items_in(&self, group: u32) -> u32 {
        if self.grid.missing == [0; 3] { self.group_items } else { self.grid.size_of(group).iter().product() }
    }

    pub fn subgroups_in(&self, group: u32) -> u32 {
        self.items_in(group).div_ceil(self.kernel.width)
    }

    /// Whether a subgroup may have to stop until another has run.
    pub fn needs_turns(&self) -> bool {
        self.kernel.waits || self.subgroups_per_group > 1
    }
}

/// Adds to a hang that the subgroup it waits for may never have got to run.
fn with_unstarted(mut fault: Finding, subgroups: usize) -> Finding {
    if fault.kind == Kind::NoProgress && subgroups > 0 {
        fault.message += &format!(", and {subgroups} more subgroups have not started");
    }
    fault
}
