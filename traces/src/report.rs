//! The result of a replay.

use std::fmt;

use serde::{Deserialize, Serialize};
use skc_device::{Difference, Tally};

use crate::{Mode, Origin};

pub(crate) const NO_RULE: &str = "some launches differ, and have no rule for comparison";
pub(crate) const NOTHING_COMPARED: &str = "no launch was compared";

/// The bottom line. The worse of two verdicts is the greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Everything was compared, and agrees.
    Pass,
    /// Nothing disagrees, but something could not be judged.
    Inconclusive,
    /// Something disagrees.
    Fail,
}

impl Verdict {
    pub(crate) fn of(has_mismatch: bool, has_doubt: bool) -> Self {
        match (has_mismatch, has_doubt) {
            (true, _) => Self::Fail,
            (false, true) => Self::Inconclusive,
            (false, false) => Self::Pass,
        }
    }
}

/// Where a replay first went wrong in some way.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mismatch {
    /// The launch, counted from 0. For a fault found by a sweep, the one before it.
    pub launch: u64,
    /// Its kernel.
    pub kernel: String,
    /// The buffer, by its parameter's name. Empty if the launch as a whole differs.
    pub buffer: String,
    /// The word; outside the buffer for a write into its guard band.
    pub word: i64,
    /// What that word is.
    pub field: String,
    /// What is wrong.
    pub detail: String,
}

impl Mismatch {
    /// A difference in a launch. With no `field`, the word is named by its number.
    pub fn new(launch: u64, kernel: &str, difference: Difference, field: Option<String>) -> Self {
        let Difference { buffer, word, detail } = difference;
        let field = field.unwrap_or_else(|| format!("word {word}"));
        Self { launch, kernel: kernel.into(), buffer, word: word as i64, field, detail }
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { launch, kernel, buffer, word, field, detail } = self;
        if buffer.is_empty() {
            return write!(f, "launch {launch} ({kernel}): {detail}");
        }
        write!(f, "launch {launch} ({kernel}), {buffer}[{word}] ({field}): {detail}")
    }
}

/// How one kernel's launches went.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct KernelReport {
    /// Its name.
    pub kernel: String,
    /// Whose code ran.
    pub origin: Origin,
    /// Launches that gave the recorded bytes.
    pub identical: u64,
    /// Launches that gave other bytes with the same meaning.
    pub equivalent: u64,
    /// Launches that overflowed as recorded, and harmed nothing.
    pub abandoned: u64,
    /// Launches that differed, with no rule to judge them.
    pub not_judged: u64,
    /// Launches that were wrong.
    pub failed: u64,
    /// Launches of a pinned replay that could not be pinned, and were replayed free.
    pub replayed_free: u64,
    /// The device's time for them all.
    pub device_ms: f64,
    /// The first that was wrong.
    pub first_mismatch: Option<Mismatch>,
}

impl KernelReport {
    pub(crate) fn new(kernel: &str, origin: Origin) -> Self {
        Self {
            kernel: kernel.into(),
            origin,
            identical: 0,
            equivalent: 0,
            abandoned: 0,
            not_judged: 0,
            failed: 0,
            replayed_free: 0,
            device_ms: 0.0,
            first_mismatch: None,
        }
    }

    /// The launches that were replayed.
    pub fn launches(&self) -> u64 {
        self.identical + self.equivalent + self.abandoned + self.not_judged + self.failed
    }
}

/// How one invariant fared.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct InvariantReport {
    /// What was checked.
    #[serde(flatten)]
    pub tally: Tally,
    /// Where it first broke.
    pub violation: Option<Mismatch>,
}

/// All that a replay found.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Report {
    /// Free or pinned.
    pub mode: Mode,
    /// Whether floats were allowed to differ.
    pub relaxed: bool,
    /// Each replayed launch's number, kernel and milliseconds on the device.
    #[serde(skip)]
    pub timings: Vec<(u64, String, f64)>,
    /// Whether the trace ran to its index.
    pub complete: bool,
    /// Each kernel that was replayed, in order of first use.
    pub kernels: Vec<KernelReport>,
    /// The auditor's invariants.
    pub invariants: Vec<InvariantReport>,
    /// The first thing that was wrong.
    pub first_mismatch: Option<Mismatch>,
}

impl Report {
    /// Why a replay with no mismatch still is no pass.
    pub fn doubt(&self) -> Option<&'static str> {
        if !self.complete {
            Some("the trace is incomplete")
        } else if self.kernels.iter().any(|kernel| kernel.not_judged > 0) {
            Some(NO_RULE)
        } else if self.kernels.iter().all(|kernel| kernel.launches() == 0) {
            Some(NOTHING_COMPARED)
        } else {
            None
        }
    }

    /// The bottom line.
    pub fn verdict(&self) -> Verdict {
        Verdict::of(self.first_mismatch.is_some(), self.doubt().is_some())
    }
}
