//! The events of a checked launch. Checkers, counters and recorders all listen to these.

use std::ops::Range;
use std::panic::Location;

use crate::{AtomicOp, Findings, Grid, Kernel, Site};

/// Listens to checked launches.
pub trait Observer {
    /// The frequent events that this observer needs. The others always reach it.
    fn watches(&self) -> Watch {
        Watch::default()
    }

    /// Called for each event, in the order of the schedule.
    fn observe(&mut self, at: &At, event: &Event, findings: &mut Findings);
}

/// Frequent events, which the machine emits only if some observer asks for them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Watch {
    /// [`Event::Access`] on buffers that the kernel can only read.
    pub inputs: bool,
    /// [`Event::Access`] on buffers that the kernel can write.
    pub globals: bool,
    /// [`Event::Access`] on local memory.
    pub locals: bool,
    /// [`Event::Collective`] when all lanes took part.
    pub collectives: bool,
}

impl Watch {
    pub(crate) fn or(self, other: Self) -> Self {
        Self {
            inputs: self.inputs || other.inputs,
            globals: self.globals || other.globals,
            locals: self.locals || other.locals,
            collectives: self.collectives || other.collectives,
        }
    }
}

/// Who caused an event, and where.
#[derive(Clone, Copy, Debug)]
pub struct At<'a> {
    /// The kernel.
    pub kernel: &'a Kernel,
    /// The launch's range.
    pub grid: &'a Grid,
    /// The work-group's linear index.
    pub group: u32,
    /// The subgroup within the work-group.
    pub subgroup: u32,
    /// The lanes that exist, a bit each: fewer than the width in a short last subgroup.
    pub present: u32,
    /// The lanes that are active.
    pub active: u32,
    /// The kernel's source line, if the event has one.
    pub site: Option<&'static Location<'static>>,
}

/// Something that a subgroup did.
#[derive(Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// The active lanes accessed memory, within bounds.
    Access(Access<'a>),
    /// Lanes tried to access memory outside an array. Their loads give 0 and their stores are dropped.
    Stray(Stray),
    /// Lanes used an undefined value.
    UndefinedUse {
        /// The lanes, a bit each.
        lanes: u32,
        /// What the value was used as.
        role: &'static str,
        /// Where it became undefined, unless a lane was simply inactive when the value was made.
        origin: Option<Origin>,
    },
    /// An operation that all lanes must reach together.
    Collective {
        /// Its name in OpenCL.
        name: &'static str,
        /// The lanes that it needs, a bit each.
        needs: u32,
    },
    /// A broadcast's index is out of range or, in `lane`, not the first lane's.
    BadLaneIndex {
        /// The lane that gave the index.
        lane: u32,
        /// The index.
        index: u32,
        /// The first lane's index.
        first: u32,
    },
    /// A work-group barrier let this subgroup go on.
    GroupBarrier {
        /// A subgroup that never came, because it ended or waits at another barrier.
        absent: Option<u32>,
    },
}

/// One load, store or atomic of a subgroup.
#[derive(Debug)]
pub struct Access<'a> {
    /// The array's position in [`Kernel::parameters`].
    pub parameter: usize,
    /// What was done.
    pub kind: AccessKind<'a>,
    /// The size of the array's elements.
    pub element_bytes: u32,
    /// The elements concerned.
    pub indices: Indices<'a>,
}

impl Access<'_> {
    /// The bytes that one lane touched.
    #[inline]
    pub fn bytes(&self, lane: usize) -> Range<usize> {
        let (first, count) = match self.indices {
            Indices::Uniform(index) => (index, 1),
            Indices::Row(first) => (first.wrapping_add(lane as u32), 1),
            Indices::Each { first, count } => (first[lane], count),
        };
        let size = self.element_bytes as usize;
        first as usize * size..(first + count) as usize * size
    }
}

/// What an [`Access`] did.
#[derive(Clone, Copy, Debug)]
pub enum AccessKind<'a> {
    /// It read.
    Load,
    /// It wrote.
    Store,
    /// It did both at once.
    Atomic {
        /// The operation.
        op: AtomicOp,
        /// Each lane's operand.
        operands: &'a [u32],
        /// What each lane got back.
        results: &'a [u32],
    },
}

/// The elements of an [`Access`].
#[derive(Clone, Copy, Debug)]
pub enum Indices<'a> {
    /// All lanes used this one.
    Uniform(u32),
    /// Lane `i` used this one plus `i`.
    Row(u32),
    /// Lane `i` used `count` elements from `first[i]` on.
    Each {
        /// Each lane's first element.
        first: &'a [u32],
        /// Elements per lane.
        count: u32,
    },
}

/// An access that an array does not allow.
#[derive(Clone, Copy, Debug)]
pub struct Stray {
    /// The array's position in [`Kernel::parameters`].
    pub parameter: usize,
    /// `load`, `store` or `atomic`, or `misaligned block write`.
    pub action: &'static str,
    /// The lanes, a bit each.
    pub lanes: u32,
    /// The first such lane's element.
    pub index: u32,
    /// The array's length.
    pub len: u32,
}

/// Where a value became undefined.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Origin {
    /// The load or shuffle.
    pub site: Site,
    /// For a load, the array's position in [`Kernel::parameters`] and the first unwritten element.
    pub element: Option<(usize, u32)>,
}
