//! How a machine runs.

use fearless_simd::Level;

use crate::{Schedule, Workers};

/// How a [`Machine`](crate::Machine) runs.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Keep shadow state and run the checkers, on one thread. Fast mode checks only bounds and steps.
    pub checked: bool,
    /// The order of things that OpenCL leaves unordered.
    pub schedule: Schedule,
    /// Host threads in fast mode. With more than one, work-groups race as they do on hardware.
    pub threads: usize,
    /// The global accesses and uniform results that one subgroup may take, beyond 16 for each word of
    /// the launch's buffers, before it counts as hung.
    pub step_limit: u64,
    /// The host's vector instructions. Results do not depend on them.
    pub vectors: Level,
}

impl Options {
    /// Fast mode on every core.
    pub fn fast() -> Self {
        Self { checked: false, threads: Workers::cores(), ..Self::checked() }
    }

    /// Checked mode, in order.
    pub fn checked() -> Self {
        Self {
            checked: true,
            schedule: Schedule::InOrder,
            threads: 1,
            step_limit: 1 << 24,
            vectors: Level::new(),
        }
    }

    /// The same, on one thread under the schedule of this seed.
    #[must_use]
    pub fn seeded(self, seed: u64) -> Self {
        self.under(Schedule::Seeded(seed))
    }

    /// The same, on one thread under this schedule.
    #[must_use]
    pub fn under(self, schedule: Schedule) -> Self {
        Self { schedule, threads: 1, ..self }
    }
}
