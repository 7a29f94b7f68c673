//! Gen9's device-side enqueue: kernels that launch kernels.
//!
//! A kernel that is declared [`enqueuing`](crate::Kernel::enqueuing) writes commands into the machine's
//! [`DeviceQueue`] with [`Subgroup::enqueue`](crate::Subgroup::enqueue). Its launch ends when the scheduler
//! has run all of them, and all of theirs. Queue, events and [`reflection`] data are bytes in the
//! machine's memory, in Intel's [`layout`], and those bytes are what the scheduler reads.
//!
//! ```
//! use skc_sim::enqueue::{Flag, NdRange};
//! use skc_sim::{Global, Grid, Kernel, Machine, Mode, Options, Subgroup, arguments, kernel};
//!
//! arguments! {
//!     struct Args {
//!         out: Global<u32>,
//!         first: u32,
//!     }
//! }
//!
//! fn count<M: Mode>(sg: Subgroup<M>, args: Args) {
//!     sg.store(args.out, sg.global_id(0), sg.global_id(0) + args.first);
//! }
//! const COUNT: Kernel = kernel!(count, Args, width = 8);
//!
//! fn parent<M: Mode>(sg: Subgroup<M>, args: Args) {
//!     let child = sg.leader().enqueue(&COUNT, Flag::WaitKernel, NdRange::new([args.out.len()]));
//!     child.buffer(args.out).scalar(args.first + 100).launch();
//! }
//!
//! let mut machine = Machine::new(Options::checked());
//! let out = machine.create(3);
//! machine.launch(&kernel!(parent, Args, width = 8).enqueuing(), Grid::linear(1, 8), &[out.into(), 5.into()])?;
//! assert_eq!(machine.read(out), [105, 106, 107]);
//! # Ok::<(), skc_sim::Error>(())
//! ```

mod blocks;
mod calls;
mod command;
mod early;
mod event_calls;
mod events;
mod family;
mod job;
pub mod layout;
mod memory;
mod order;
mod pass;
mod races;
mod range;
pub mod reflection;

use std::fmt;
use std::ops::Range;

pub use calls::{Capture, Item, Request};
pub use command::{Command, Payload};
pub(crate) use family::{Family, Member};
pub use layout::NdRange;
pub use memory::{
    DeviceQueue, MAX_EVENTS, MAX_QUEUE_BYTES, MAX_QUEUES, PREFERRED_QUEUE_BYTES, QueueOptions, TICK,
};
pub use pass::WALKERS_PER_PASS;
pub(crate) use races::Races;
pub use range::walkers;

pub use crate::subgroup::enqueue::{Enqueue, Enqueued, Ranges};
use crate::{Actor, Buffer};

/// A command's lists are short, and there are many commands.
pub(crate) type List<T> = smallvec::SmallVec<T, 8>;

/// When a child may start. Gen9 always waits for the parent's end; a schedule may use what the flag allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Flag {
    /// At once.
    NoWait = 0,
    /// After all of the parent's work-items.
    WaitKernel = 1,
    /// After the work-group that enqueued it.
    WaitWorkGroup = 2,
}

impl Flag {
    /// By their values.
    pub const ALL: [Self; 3] = [Self::NoWait, Self::WaitKernel, Self::WaitWorkGroup];
}

/// Why an enqueue failed, with OpenCL's values. Success is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    /// The child needs too much local memory, or the reflection data is full.
    OutOfResources = -5,
    /// A local size is 0.
    InvalidArgSize = -51,
    /// The wait list has an event that no kernel holds, or a marker's is empty.
    InvalidEventWaitList = -57,
    /// All events are in use.
    EventAllocationFailure = -100,
    /// Any other failure, and every failure of OpenCL C that was built without `-g`.
    EnqueueFailure = -101,
    /// The queue is null, or its canary is damaged.
    InvalidQueue = -102,
    /// The range is empty, or its local size does not fit it or the kernel.
    InvalidNdRange = -160,
    /// The queue has no room until the next pass.
    DeviceQueueFull = -161,
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::OutOfResources => "CLK_OUT_OF_RESOURCES",
            Self::InvalidArgSize => "CLK_INVALID_ARG_SIZE",
            Self::InvalidEventWaitList => "CLK_INVALID_EVENT_WAIT_LIST",
            Self::EventAllocationFailure => "CLK_EVENT_ALLOCATION_FAILURE",
            Self::EnqueueFailure => "CLK_ENQUEUE_FAILURE",
            Self::InvalidQueue => "CLK_INVALID_QUEUE",
            Self::InvalidNdRange => "CLK_INVALID_NDRANGE",
            Self::DeviceQueueFull => "CLK_DEVICE_QUEUE_FULL",
        })
    }
}

/// What a parent launch set off.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// The parent's status: 0, or negative if a command never ran.
    pub status: i32,
    /// The kernels and markers that were enqueued.
    pub commands: u64,
    /// The scheduler's passes.
    pub passes: u32,
    /// In checked mode, each command. The one with serial `n` is at `n - 1`.
    pub children: Vec<Child>,
    /// In checked mode, the words to which the scheduler wrote times.
    pub profiled: Vec<(Buffer, Range<u32>)>,
}

/// One command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Child {
    /// The serial of the command that enqueued it, or 0 for the parent launch.
    pub parent: u32,
    /// Its kernel; nothing for a marker.
    pub kernel: Option<&'static str>,
    /// The work-item and line that enqueued it.
    pub by: Actor,
    /// Its words in the queue, for [`Command::read`].
    pub command: Vec<u32>,
    /// Nothing if it never ran.
    pub start: Option<Start>,
}

/// When a command ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Start {
    /// The latest pass, counted from 1.
    pub pass: u32,
    /// Whether it did not wait for a pass of its own.
    pub early: bool,
}
