//! The events of a checked launch. Checkers, counters and recorders all listen to these.

use std::ops::Range;

use crate::run::Launch;
use crate::{Actor, AtomicOp, Buffer, Caller, Findings, Grid, Kernel, Kind, ParameterKind, Place};

/// Listens to checked launches.
pub trait Observer {
    /// Called before each launch. Returns the frequent events that this observer needs in it.
    fn begin(&mut self, _launch: LaunchView) -> Watch {
        Watch::default()
    }

    /// Called for each event that it watches and for every fault, in the order of the schedule.
    fn observe(&mut self, at: &At, event: &Event, findings: &mut Findings);

    /// Called if it watches [`pins`](Watch::pins), between a global atomic and its event. The kernel and
    /// all observers get what it leaves in `results`.
    fn pin(&mut self, _at: &At, _access: &Access, _results: &mut [u32]) {}

    /// Called for `rows` whole rows, one after another from that of `access`. By default each becomes an event.
    fn observe_rows(&mut self, at: &At, access: &Access, rows: u32, findings: &mut Findings) {
        (0..rows).for_each(|row| {
            self.observe(at, &Event::Access(access.row(row, at.launch.kernel().width)), findings)
        });
    }
}

/// Frequent events, which the machine emits only to observers that ask for them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Watch {
    /// [`Event::Access`] on these parameters, a bit each. See [`LaunchView::select`].
    pub parameters: u64,
    /// [`Event::Start`] and [`Event::Fence`].
    pub order: bool,
    /// [`Event::Collective`] when all lanes took part.
    pub collectives: bool,
    /// Calls of [`Observer::pin`].
    pub pins: bool,
}

impl Watch {
    pub(crate) const NOTHING: Self = Self { parameters: 0, order: false, collectives: false, pins: false };
}

/// A launch as observers see it. Parameters go by their position in [`Kernel::parameters`].
#[derive(Clone, Copy)]
pub struct LaunchView<'a>(pub(crate) &'a Launch);

impl<'a> LaunchView<'a> {
    /// The kernel.
    #[inline]
    pub fn kernel(self) -> &'a Kernel {
        &self.0.kernel
    }

    /// Whether another launch enqueued it.
    pub fn is_child(self) -> bool {
        self.0.member.as_ref().is_some_and(|member| member.serial > 0)
    }

    /// The range.
    #[inline]
    pub fn grid(self) -> &'a Grid {
        &self.0.grid
    }

    /// The subgroups in each work-group.
    #[inline]
    pub fn subgroups_per_group(self) -> u32 {
        self.0.subgroups_per_group
    }

    /// The buffer that is bound to a parameter.
    #[inline]
    pub fn buffer(self, parameter: usize) -> Option<Buffer> {
        self.0.bindings[parameter].buffer
    }

    /// The size of a parameter's buffer or local array.
    pub fn bytes(self, parameter: usize) -> usize {
        self.0.bindings[parameter].region.bytes + self.kernel().parameters()[parameter].kind.local_bytes()
    }

    /// A word of a parameter's buffer as it is now, or 0 if there is no such word.
    #[inline]
    pub fn word(self, parameter: usize, word: usize) -> u32 {
        self.0.bindings[parameter].region.word(word)
    }

    /// The first parameter that names the same memory.
    pub fn first_alias(self, parameter: usize) -> usize {
        let is_same =
            |&other: &usize| self.buffer(other).is_some() && self.buffer(other) == self.buffer(parameter);
        (0..parameter).find(is_same).unwrap_or(parameter)
    }

    /// Whether the launch can write a parameter's memory, under that name or another.
    pub fn is_writable(self, parameter: usize) -> bool {
        let writes = |(other, declared): (usize, &crate::Parameter)| match declared.kind {
            ParameterKind::Buffer { writable } => writable && self.buffer(other) == self.buffer(parameter),
            ParameterKind::Local { .. } => other == parameter,
            ParameterKind::Static { writable, .. } => writable && other == parameter,
            ParameterKind::Scalar => false,
        };
        self.kernel().parameters().iter().enumerate().any(writes)
    }

    /// The parameters for which `wanted` holds, a bit each.
    pub fn select(self, wanted: impl Fn(usize) -> bool) -> u64 {
        (0..self.0.bindings.len().min(64))
            .fold(0, |bits, parameter| bits | u64::from(wanted(parameter)) << parameter)
    }
}

/// Who caused an event, and where.
#[derive(Clone, Copy)]
pub struct At<'a> {
    /// The launch.
    pub launch: LaunchView<'a>,
    /// The work-group's linear index.
    pub group: u32,
    /// The subgroup within the work-group.
    pub subgroup: u32,
    /// A small number that no other work-group has while this one is resident.
    pub slot: u32,
    /// The subgroup barriers that it has passed. They are too frequent to be events.
    pub barriers: u32,
    /// The lanes that exist, a bit each: fewer than the width in a short last subgroup.
    pub present: u32,
    /// The lanes that are active.
    pub active: u32,
    /// The kernel's source line, if the event has one.
    pub site: Option<Caller>,
}

impl At<'_> {
    /// The subgroup's number in the whole launch.
    #[inline]
    pub fn index(&self) -> u32 {
        self.group * self.launch.subgroups_per_group() + self.subgroup
    }

    /// A lane's work-item, numbered through the whole launch.
    #[inline]
    pub fn item(&self, lane: usize) -> u32 {
        self.group * self.launch.0.group_items + self.subgroup * self.launch.kernel().width + lane as u32
    }

    /// A parameter's name.
    pub fn name_of(&self, parameter: usize) -> &'static str {
        self.launch.kernel().parameters()[parameter].name
    }

    /// The element that holds a byte of a parameter: of its declared size, or else of that of the access.
    pub fn place(&self, parameter: usize, byte: i64, access_bytes: u32) -> Place {
        let bytes = self.element_bytes(parameter, access_bytes);
        Place {
            word: byte.max(0) as u64 / 4,
            ..Place::new(self.name_of(parameter), byte.div_euclid(bytes.into()), bytes)
        }
    }

    pub(crate) fn element_bytes(&self, parameter: usize, access_bytes: u32) -> u32 {
        self.launch.kernel().parameters()[parameter].element_bytes.map_or(access_bytes, u32::from)
    }
}

/// Something that a subgroup did.
#[derive(Debug)]
#[non_exhaustive]
// Whole-word tags: reading a packed one straight after it is stored stalls the processor.
#[repr(u32)]
pub enum Event<'a> {
    /// The subgroup is about to run for the first time.
    Start,
    /// It passed a memory fence.
    Fence,
    /// The active lanes accessed memory, within bounds. Stores and atomics have already taken effect.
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
        /// The memory whose accesses it orders.
        fences: Fences,
    },
    /// A fault that only the kernel's interpreter can see.
    Misuse {
        /// Its kind.
        kind: Kind,
        /// The lanes, a bit each.
        lanes: u32,
        /// The fault in words.
        message: std::fmt::Arguments<'a>,
    },
}

/// The flags of a work-group barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fences {
    /// `CLK_LOCAL_MEM_FENCE`
    pub local: bool,
    /// `CLK_GLOBAL_MEM_FENCE`
    pub global: bool,
}

impl Fences {
    /// Both.
    pub const ALL: Self = Self { local: true, global: true };
}

/// One load, store or atomic of a subgroup.
#[derive(Clone, Copy, Debug)]
pub struct Access<'a> {
    /// The array's position in [`Kernel::parameters`].
    pub parameter: usize,
    /// What was done.
    pub kind: AccessKind<'a>,
    /// The size of the array's elements.
    pub element_bytes: u32,
    /// The elements concerned.
    pub indices: Indices<'a>,
    /// Lanes that are known to have changed nothing: they stored what was there, or their exchange failed.
    pub unchanged: u32,
}

impl Access<'_> {
    /// The same access, so many rows further on.
    #[inline(always)]
    pub(crate) fn row(mut self, row: u32, width: u32) -> Self {
        if let Indices::Row(first) = &mut self.indices {
            *first = first.wrapping_add(row * width);
        }
        self
    }

    /// The bytes that one lane touched.
    #[inline(always)]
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
#[repr(u32)]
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
        /// For a compare-exchange, what each lane expected.
        expected: &'a [u32],
        /// What each lane got back.
        results: &'a [u32],
    },
}

/// The elements of an [`Access`].
#[derive(Clone, Copy, Debug)]
#[repr(u32)]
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
    /// `load`, `store` or `atomic`, or what else is wrong with it, such as `misaligned block write`.
    pub action: &'static str,
    /// The lanes, a bit each.
    pub lanes: u32,
    /// The first such lane's first byte.
    pub byte: i64,
    /// The size of the elements that were accessed.
    pub element_bytes: u32,
    /// The array's size.
    pub bytes: u32,
}

/// Where a value became undefined.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Origin {
    /// The load or shuffle.
    pub actor: Actor,
    /// Why.
    pub cause: Cause,
}

/// Why a value is undefined.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    /// Nothing had written it: the array's position in [`Kernel::parameters`], the byte and the element's size.
    Unwritten(usize, u32, u32),
    /// Nothing had set the private variable of this name.
    Unset(&'static str),
    /// It was shuffled from a lane that is inactive or does not exist.
    Shuffle,
    /// OpenCL C loaded it out of bounds.
    Stray,
}
