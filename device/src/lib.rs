//! One interface to a compute device, with two back ends: the Gen9 [`Model`] and [`OpenCl`].
//!
//! A kernel is known by its [`Descriptor`], which joins its Rust port, its OpenCL twin and the rule
//! by which two of its results are compared.

mod array;
mod audit;
mod build_options;
mod cache;
mod command;
mod descriptor;
mod error;
mod family;
mod includes;
mod meaning;
mod model;
mod observation;
pub mod opencl;
mod patch;
mod program;
pub mod self_test;
pub mod wrapper;

use std::time::Duration;

pub use array::{Agreement, Array, Element, Permits};
pub use audit::{Auditor, Memory, Step, Tally, Violation};
pub use build_options::BuildOptions;
pub use cache::{Cache, CacheEntry};
pub use command::{Arg, Buffer, Command, Event, Launch, Queue};
pub use descriptor::{Descriptor, Parameter, ParameterKind, Shaper, Signature, StatusWord};
pub use error::{Error, Result};
pub use family::{Branch, Child, Family, Fields};
pub use includes::Header;
pub use meaning::{Comparison, Difference, Meaning, Outcome, Rule, Value};
pub use model::{Model, Porter};
pub use observation::{AtomicCall, Observation, Trespass};
pub use opencl::OpenCl;
pub use patch::{Patch, Run};
pub use program::{Compiled, Program, SharedProgram};
pub use skc_sim::{Allocator, Grid, MAX_BUFFER_WORDS, Owner, Pool, UNWRITTEN};

/// Buffers of 32-bit words, and in-order queues of commands.
///
/// Commands on different queues run in any order that their wait lists allow. A command's failure
/// may surface in any later call.
pub trait Device {
    /// The name for reports.
    fn name(&self) -> &str;

    /// Whether a kernel can do no more than change its buffers, so that a stranger's may run.
    fn is_sandbox(&self) -> bool {
        false
    }

    /// About how many subgroups it takes to keep the device busy.
    fn breadth(&self) -> u32 {
        1
    }

    /// A buffer of at least one word. Its words are undefined, and read as [`UNWRITTEN`].
    fn create_buffer(&mut self, name: &str, words: u32) -> Result<Buffer>;

    /// Frees a buffer once the commands that use it have run.
    fn release_buffer(&mut self, buffer: Buffer) -> Result<()>;

    /// A new queue.
    fn create_queue(&mut self) -> Result<Queue>;

    /// A new queue whose commands need not be timed, which is faster on some devices.
    fn create_untimed_queue(&mut self) -> Result<Queue> {
        self.create_queue()
    }

    /// Hands a queue back, once it is empty, for [`create_queue`](Self::create_queue) to issue again.
    fn release_queue(&mut self, _queue: Queue) -> Result<()> {
        Ok(())
    }

    /// Queues a command to run after the `waits`. A launch of no work-groups is skipped, but its
    /// event still follows them.
    #[track_caller]
    fn enqueue(&mut self, queue: Queue, command: Command, waits: &[Event]) -> Result<Event>;

    /// Uploads so many words to a buffer's start. `write` must set them all, and is called once, at once,
    /// with the memory that the device takes them from soonest.
    #[track_caller]
    fn upload_with(
        &mut self,
        queue: Queue,
        buffer: Buffer,
        words: usize,
        write: &mut dyn FnMut(&mut [u32]),
        waits: &[Event],
    ) -> Result<Event> {
        self.enqueue(queue, Command::upload_with(buffer, words, write)?, waits)
    }

    /// Blocks until a command has run. Returns how long it took, or zero if it was waited for before.
    fn wait(&mut self, event: Event) -> Result<Duration>;

    /// Blocks until the queue is empty, then copies words from `offset` on.
    #[track_caller]
    fn read(&mut self, queue: Queue, buffer: Buffer, offset: u32, into: &mut [u32]) -> Result<()>;

    /// Runs a launch after all queued commands, and returns what it did.
    ///
    /// With `pins`, each global atomic is performed but returns the recorded value, if the device and
    /// the program allow it; [`Observation::pinned`] tells.
    fn observe(&mut self, launch: &Launch, pins: Option<&[AtomicCall]>) -> Result<Observation>;

    /// Tells the checked model about a pool, from the commands queued after this on.
    fn declare_pool(&mut self, _pool: Pool<Buffer>) -> Result<()> {
        Ok(())
    }

    /// Has the checked model finish all commands, and report any block that is still in use.
    fn expect_full_pools(&mut self) -> Result<()> {
        Ok(())
    }

    /// Marks a point in the work, for a recorder.
    fn checkpoint(&mut self, _label: &str) -> Result<()> {
        Ok(())
    }
}
