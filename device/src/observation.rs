//! What an observed launch did.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use skc_sim::AtomicOp;

use crate::{Family, Patch, Run};

/// The effects of one launch. Lists by argument describe a buffer that is bound twice at its first place.
#[derive(Clone, Debug, Default)]
pub struct Observation {
    /// By argument: the words written. OpenCL can only tell those that changed.
    pub written: Vec<Patch>,
    /// By argument: the words written without having been read first. Only the model can tell.
    pub fresh: Vec<Vec<Run>>,
    /// The global atomics, each work-item's in the order of its calls. Only the model can tell.
    pub atomics: Option<Vec<AtomicCall>>,
    /// A write just outside a buffer.
    pub trespass: Option<Trespass>,
    /// Whether the atomics returned the recorded values.
    pub pinned: bool,
    /// A work-item whose atomics were not the recorded ones.
    pub unpinned_item: Option<u32>,
    /// What it enqueued. Only the model can tell.
    pub family: Option<Family>,
    /// How long the launch ran.
    pub elapsed: Duration,
}

/// One lane's global atomic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AtomicCall {
    /// The work-item's linear index.
    pub item: u32,
    /// The buffer's position among the arguments.
    pub parameter: u32,
    /// The word in it.
    pub word: u32,
    /// The operation.
    pub op: AtomicOp,
    /// Its operand.
    pub operand: u32,
    /// What it returned.
    pub result: u32,
}

/// A write into the guard band around a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trespass {
    /// The buffer's position among the arguments.
    pub parameter: usize,
    /// The word: negative, or past the end.
    pub word: i64,
    /// What was written.
    pub value: u32,
}
