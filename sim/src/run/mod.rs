//! Running a launch: straight through on one or several host threads, or interleaved.

pub(crate) mod interleaved;
pub(crate) mod monitor;
pub(crate) mod straight;
pub(crate) mod thread;
pub(crate) mod workers;

use fearless_simd::Level;

use crate::kernel::Binding;
use crate::{Grid, Kernel};

/// What all subgroups of a launch share.
pub(crate) struct Launch {
    pub kernel: Kernel,
    pub grid: Grid,
    /// One for each parameter, local arrays included.
    pub bindings: Vec<Binding>,
    pub level: Level,
    pub step_limit: u64,
    pub group_items: u32,
    pub subgroups_per_group: u32,
}

impl Launch {
    /// Whether a subgroup may have to stop until another has run.
    pub fn needs_turns(&self) -> bool {
        self.kernel.waits || self.subgroups_per_group > 1
    }
}
