//! The machine for kernels that are loaded at run time.
//!
//! An [`Interpreter`] keeps its own registers and masks. For all else it calls on the machine, one
//! [`Instruction`] at a time, and gets the memory, collectives, schedule and checks that Rust kernels get.

mod atomics;
mod collectives;
mod memory;
mod span;
mod vectors;

use std::fmt;
use std::sync::PoisonError;

pub use atomics::Atomic;
pub use collectives::Scan;
pub use memory::{Reach, Use};
pub use span::Span;
pub use vectors::{Vectors, each_lane, lanes_where};

pub use crate::lanes::taint::{Taint, Tracked};
use crate::run::thread::Thread;
use crate::{Caller, Cause, Event, Fences, Finding, Grid, Kind, Level};

/// Beyond this, `printf` fails as it does when a device's buffer is full.
const MAX_PRINTED_BYTES: usize = 64 << 20;

/// The body of a [`Kernel::interpreted`](crate::Kernel::interpreted).
pub trait Interpreter: Sync + fmt::Debug {
    /// Runs one subgroup to its end.
    fn run(&self, thread: HardwareThread);
}

/// 32 bits in each lane, and which lanes are undefined.
#[derive(Clone, Copy)]
pub struct Register<const N: usize> {
    /// By lane.
    pub words: [u32; N],
    /// Its shadow. The highest of its origins' bits is never set by the machine.
    pub taint: Tracked,
}

/// The subgroup that is running.
#[derive(Clone, Copy)]
pub struct HardwareThread<'a>(pub(crate) &'a Thread<'a>);

impl<'a> HardwareThread<'a> {
    /// Whether undefined values are tracked.
    #[inline]
    pub fn is_checked(self) -> bool {
        self.0.monitor.is_some()
    }

    /// The host's vector instructions.
    #[inline]
    pub fn level(self) -> Level {
        self.0.launch.level
    }

    /// The launch's range.
    #[inline]
    pub fn grid(self) -> &'a Grid {
        &self.0.launch.grid
    }

    /// The work-group's linear index.
    #[inline]
    pub fn group(self) -> u32 {
        self.0.group
    }

    /// The subgroup's number in its work-group.
    #[inline]
    pub fn subgroup(self) -> u32 {
        self.0.subgroup
    }

    /// The lanes that exist, a bit each.
    #[inline]
    pub fn present(self) -> u32 {
        self.0.present
    }

    /// The bits of a scalar parameter.
    #[inline]
    pub fn scalar(self, parameter: usize) -> u32 {
        self.0.launch.bindings[parameter].scalar
    }

    /// Adds to the machine's [printed text](crate::Machine::take_printed). Returns whether there was room.
    pub fn print(self, text: &[u8]) -> bool {
        let mut printed = self.0.launch.printed.lock().unwrap_or_else(PoisonError::into_inner);
        let fits = printed.len() + text.len() <= MAX_PRINTED_BYTES;
        printed.extend(if fits { text } else { &[] });
        fits
    }

    /// An instruction at this site, with these lanes active. There must be at least one.
    #[inline(always)]
    pub fn at(self, active: u32, site: Caller) -> Instruction<'a> {
        Instruction { thread: self.0, active, site }
    }
}

/// One instruction of a subgroup.
#[derive(Clone, Copy)]
pub struct Instruction<'a> {
    thread: &'a Thread<'a>,
    active: u32,
    site: Caller,
}

impl Instruction<'_> {
    /// Counts steps. Every loop must take some, so that an endless one is caught.
    #[inline(always)]
    pub fn steps(self, count: u32) {
        self.thread.steps(count, self.active, self.site);
    }

    /// Reports a value that is undefined in an active lane.
    #[inline(always)]
    pub fn require_defined(self, taint: Tracked, role: &'static str) {
        let undefined = taint.lanes() & self.active;
        if undefined != 0 {
            self.thread.undefined_use(self.active, self.site, role, undefined, taint.origins());
        }
    }

    /// The taint of lanes that become undefined here.
    pub fn undefined(self, lanes: u32, cause: Cause) -> Tracked {
        Taint::new(lanes, self.thread.origin(self.site, lanes, cause))
    }

    /// The taint of what these lanes, if there are any, have loaded out of bounds.
    #[inline(always)]
    pub fn strayed(self, lanes: u32) -> Tracked {
        if lanes == 0 { Taint::none() } else { self.undefined(lanes, Cause::Stray) }
    }

    /// Reports a fault. Fast mode checks only bounds, and ends the launch at such a fault.
    #[cold]
    pub fn report(self, kind: Kind, lanes: u32, message: fmt::Arguments) {
        if kind == Kind::OutOfBounds && self.thread.has_lost_its_way() {
            let at = self.thread.at(self.active, Some(self.site));
            std::panic::resume_unwind(Box::new(Finding::new(kind, &at, lanes, message.to_string())));
        }
        self.thread.emit(self.active, self.site, &Event::Misuse { kind, lanes, message });
    }

    /// `barrier`
    #[inline]
    pub fn group_barrier(self, fences: Fences) {
        self.thread.group_barrier(self.active, self.site, fences);
    }

    /// Lets each active lane make its calls on the device queue.
    pub fn with_queue(self, call: impl FnMut(usize, &mut crate::enqueue::Item)) {
        self.thread.with_queue(self.active, self.site, call);
    }

    /// `mem_fence`
    pub fn fence(self) {
        self.thread.fence(self.active, self.site);
    }
}
