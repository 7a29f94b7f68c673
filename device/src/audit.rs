//! Invariants that hold across launches, checked by code that knows the kernels' data.

use serde::Serialize;

use crate::{Difference, Outcome, Patch};

/// Every live buffer, by the name that it was created with. A name that none has gives no words.
pub trait Memory {
    /// The words of the newest buffer with this name.
    fn words(&self, name: &str) -> &[u32];
}

/// The state that one launch left.
#[derive(Clone, Copy)]
pub struct Step<'a> {
    /// Its arguments.
    pub outcome: &'a Outcome<'a>,
    /// By argument: the words that it wrote or changed.
    pub written: &'a [Patch],
    /// Whether it overflowed.
    pub abandoned: bool,
    /// All buffers.
    pub memory: &'a dyn Memory,
}

/// A broken invariant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    /// The invariant's name.
    pub invariant: &'static str,
    /// Where it shows.
    pub difference: Difference,
}

/// How much of an invariant was put to the test.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Tally {
    /// The invariant's name.
    pub invariant: &'static str,
    /// The launches that it was checked on. With none it has not been shown to hold.
    pub launches: u64,
    /// What was checked, in words.
    pub summary: String,
}

/// Follows a trace and checks its invariants. Its methods must not panic, whatever memory holds.
pub trait Auditor {
    /// Checks a device's version of the next launch, and counts it. The auditor does not move on.
    fn check(&mut self, step: &Step) -> Result<(), Violation>;

    /// Checks the recorded version of the next launch, and moves on.
    fn advance(&mut self, step: &Step) -> Result<(), Violation>;

    /// Checks everything: at a checkpoint, or with no label at the trace's end.
    fn sweep(&mut self, memory: &dyn Memory, label: Option<&str>) -> Result<(), Violation>;

    /// What a word of a buffer is, as of the last launch that the auditor moved past.
    fn field(&self, outcome: Option<&Outcome>, buffer: &str, word: usize) -> Option<String>;

    /// One for each invariant.
    fn tallies(&self) -> Vec<Tally>;
}
