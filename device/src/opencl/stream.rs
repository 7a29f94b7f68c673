//! One command queue, with the commands that are still in flight on it.
#![allow(unsafe_code, reason = "OpenCL cannot check arguments, or how long host memory lives")]

use std::collections::VecDeque;
use std::ops::Range;
use std::time::{Duration, Instant};

use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::error_codes::ClError;
use opencl3::event::{CL_COMPLETE, Event};
use opencl3::kernel::{Kernel, set_kernel_arg};
use opencl3::memory::{Buffer, CL_MEM_COPY_HOST_PTR, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING, cl_event};

use super::Call;
use super::staging::{MOST_WORDS, Staging, room_for};
use crate::{Error, Result};

pub type Memory = Buffer<u32>;
const WORD: usize = size_of::<u32>();
/// A read of so many words is queued behind the commands, which spares a round trip to the device.
const QUEUED_READS: Range<usize> = 1..1 << 10;

pub fn allocate(context: &Context, words: usize) -> Result<Memory> {
    // SAFETY: no host pointer is given.
    unsafe { Memory::create(context, CL_MEM_READ_WRITE, words, std::ptr::null_mut()) }.call("clCreateBuffer")
}

pub fn allocate_with(context: &Context, words: &[u32]) -> Result<Memory> {
    let flags = CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR;
    // SAFETY: the runtime only reads the words, and is done with them when the call returns.
    unsafe { Memory::create(context, flags, words.len(), words.as_ptr().cast_mut().cast()) }
        .call("clCreateBuffer")
}

pub fn part_of(memory: &Memory, offset: usize, words: usize) -> Result<Memory> {
    // SAFETY: the runtime checks the range, and keeps the parent alive.
    unsafe { memory.create_sub_buffer(CL_MEM_READ_WRITE, offset, words) }.call("clCreateSubBuffer")
}

pub enum Argument<'a> {
    Memory(&'a Memory),
    Scalar(u32),
    /// A value's words, and its size in bytes.
    Value(Vec<u32>, usize),
    Local(usize),
    Null,
}

/// Global offset, global size, local size and dimensions.
pub struct NdRange(pub [usize; 3], pub [usize; 3], pub [usize; 3], pub u8);

impl NdRange {
    /// At least `items`, in whole groups of one size, so that a runtime compiles the kernel once.
    pub fn at_least(items: usize) -> Self {
        Self([0; 3], [items.next_multiple_of(64), 1, 1], [64, 1, 1], 1)
    }
}

struct InFlight {
    serial: u64,
    name: String,
    event: Event,
    /// An upload's words, which the runtime may read until the event completes.
    _words: Vec<u32>,
}

pub struct Stream {
    queue: CommandQueue,
    in_flight: VecDeque<InFlight>,
    timeout: Duration,
    pub is_timed: bool,
    staging: Option<Staging>,
    /// The device command that the next calls belong to.
    pub serial: u64,
}

impl Stream {
    pub fn new(context: &Context, timeout: Duration, is_timed: bool) -> Result<Self> {
        let properties = if is_timed { CL_QUEUE_PROFILING_ENABLE } else { 0 };
        #[allow(deprecated, reason = "OpenCL 1.2 has no other way to make a queue")]
        let queue = CommandQueue::create_default(context, properties).call("clCreateCommandQueue")?;
        Ok(Self { queue, in_flight: VecDeque::new(), timeout, is_timed, staging: None, serial: 0 })
    }

    fn track(&mut self, name: &str, event: opencl3::Result<Event>, words: Vec<u32>) -> Result<()> {
        self.in_flight.push_back(InFlight {
            serial: self.serial,
            name: name.into(),
            event: event.call(name)?,
            _words: words,
        });
        Ok(())
    }

    /// An event that another queue can wait on, or none if the command is known to be done.
    pub fn export(&self, serial: u64) -> Result<Option<cl_event>> {
        self.queue.flush().call("clFlush")?;
        Ok(self.in_flight.iter().rfind(|command| command.serial <= serial).map(|command| command.event.get()))
    }

    pub fn wait_for(&mut self, events: &[cl_event]) -> Result<()> {
        // SAFETY: the events are alive in their own streams.
        let event = unsafe { self.queue.enqueue_barrier_with_wait_list(events) };
        self.track("clEnqueueBarrierWithWaitList", event, Vec::new())
    }

    pub fn write(&mut self, memory: &mut Memory, offset: usize, words: Vec<u32>) -> Result<()> {
        // SAFETY: the words are kept until the event completes.
        let event =
            unsafe { self.queue.enqueue_write_buffer(memory, CL_NON_BLOCKING, offset * WORD, &words, &[]) };
        self.track("clEnqueueWriteBuffer", event, words)
    }

    /// Has `write` set the words in staging memory, and uploads them from there.
    pub fn write_with(
        &mut self,
        context: &Context,
        memory: &mut Memory,
        words: usize,
        write: &mut dyn FnMut(&mut [u32]),
    ) -> Result<()> {
        self.make_room(context, words)?;
        let words = self.staging.as_mut().expect("room was made").take(words, self.serial);
        write(words);
        // SAFETY: the words are neither issued again nor released until the event completes.
        let event = unsafe { self.queue.enqueue_write_buffer(memory, CL_NON_BLOCKING, 0, words, &[]) };
        self.track("clEnqueueWriteBuffer", event, Vec::new())
    }

    /// Staging memory that runs out grows, so that the host need not wait for it again.
    fn make_room(&mut self, context: &Context, words: usize) -> Result<()> {
        let &Staging { used, last_user, words: size, .. } = match &self.staging {
            Some(staging) => staging,
            None => self.staging.insert(Staging::new(context, &self.queue, room_for(words))?),
        };
        let needed = used + words;
        if needed > size {
            self.wait(last_user)?;
            if let Some(outgrown) = self.staging.take_if(|_| size < MOST_WORDS) {
                outgrown.release(&self.queue)?;
                self.staging = Some(Staging::new(context, &self.queue, room_for(needed))?);
            }
        }
        Ok(())
    }

    pub fn fill(&mut self, memory: &mut Memory, offset: usize, len: usize, value: u32) -> Result<()> {
        // SAFETY: the runtime copies the pattern and checks the range.
        let event =
            unsafe { self.queue.enqueue_fill_buffer(memory, &[value], offset * WORD, len * WORD, &[]) };
        self.track("clEnqueueFillBuffer", event, Vec::new())
    }

    pub fn copy(&mut self, from: (&Memory, usize), to: (&mut Memory, usize), len: usize) -> Result<()> {
        // SAFETY: the runtime checks both ranges.
        let event = unsafe {
            self.queue.enqueue_copy_buffer(from.0, to.0, from.1 * WORD, to.1 * WORD, len * WORD, &[])
        };
        self.track("clEnqueueCopyBuffer", event, Vec::new())
    }

    pub fn launch(&mut self, name: &str, kernel: &Kernel, args: &[Argument], range: NdRange) -> Result<()> {
        for (at, arg) in (0..).zip(args) {
            // SAFETY: the runtime copies the value, and refuses one of the wrong size.
            unsafe {
                match arg {
                    Argument::Memory(memory) => kernel.set_arg(at, &memory.get()),
                    Argument::Scalar(value) => kernel.set_arg(at, value),
                    Argument::Value(words, bytes) => set_kernel_arg(
                        kernel.get(),
                        at,
                        (*bytes).min(WORD * words.len()),
                        words.as_ptr().cast(),
                    )
                    .map_err(ClError),
                    Argument::Local(bytes) => kernel.set_arg_local_buffer(at, *bytes),
                    Argument::Null => kernel.set_arg(at, &std::ptr::null::<u8>()),
                }
            }
            .call(format_args!("setting argument {at} of {name}"))?;
        }
        let [offset, global, local] = [&range.0, &range.1, &range.2].map(|sizes| sizes.as_ptr());
        // SAFETY: each array has three entries. What the kernel then does is its author's to answer for.
        let event = unsafe {
            self.queue.enqueue_nd_range_kernel(
                kernel.get(),
                range.3.clamp(1, 3).into(),
                offset,
                global,
                local,
                &[],
            )
        };
        let event = event.call(format_args!("clEnqueueNDRangeKernel of {name}"))?;
        self.track(&format!("the launch of {name}"), Ok(event), Vec::new())
    }

    pub fn read(&mut self, memory: &Memory, offset: usize, into: &mut [u32]) -> Result<()> {
        let fits = |staging: &&mut Staging| staging.used + into.len() <= staging.words;
        if let Some(staging) =
            self.staging.as_mut().filter(fits).filter(|_| QUEUED_READS.contains(&into.len()))
        {
            let words: *mut [u32] = staging.take(into.len(), self.serial);
            // SAFETY: the words are neither issued again nor released until the event completes.
            let event = unsafe {
                self.queue.enqueue_read_buffer(memory, CL_NON_BLOCKING, offset * WORD, &mut *words, &[])
            };
            self.track("clEnqueueReadBuffer", event, Vec::new())?;
            // SAFETY: it has completed, and they have not been issued since.
            return self.wait(u64::MAX).map(|_| into.copy_from_slice(unsafe { &*words }));
        }
        self.wait(u64::MAX)?;
        if !into.is_empty() {
            // SAFETY: the call blocks until the words are there.
            unsafe { self.queue.enqueue_read_buffer(memory, CL_BLOCKING, offset * WORD, into, &[]) }
                .call("clEnqueueReadBuffer")?;
        }
        Ok(())
    }

    /// Waits for the commands up to `serial`, and returns how long that one ran.
    pub fn wait(&mut self, serial: u64) -> Result<Duration> {
        self.queue.flush().call("clFlush")?;
        let (mut nanoseconds, mut last) = (0, None);
        while let Some(command) = self.in_flight.front().filter(|command| command.serial <= serial) {
            if let Err(error) = self.await_completion(command) {
                // The queue is beyond use, so no later call should wait for it again.
                self.timeout = Duration::ZERO;
                return Err(error);
            }
            if command.serial == serial && self.is_timed {
                let (start, end) =
                    (command.event.profiling_command_start(), command.event.profiling_command_end());
                nanoseconds += end.unwrap_or(0).saturating_sub(start.unwrap_or(u64::MAX));
            }
            last = self.in_flight.pop_front();
        }
        let oldest = self.in_flight.front().map_or(u64::MAX, |command| command.serial);
        self.staging.iter_mut().filter(|staging| staging.last_user < oldest).for_each(|idle| idle.used = 0);
        // Asking is no synchronisation point: only a wait shows the results to other queues.
        last.map_or(Ok(()), |command| command.event.wait()).call("clWaitForEvents")?;
        Ok(Duration::from_nanos(nanoseconds))
    }

    /// Polls: a blocking wait has no timeout, and NVIDIA's callbacks come milliseconds late.
    fn await_completion(&self, command: &InFlight) -> Result<()> {
        let start = Instant::now();
        loop {
            match (command.event.command_execution_status().call("clGetEventInfo")?.0, start.elapsed()) {
                (CL_COMPLETE, _) => return Ok(()),
                (error @ ..CL_COMPLETE, _) => return Err(ClError(error)).call(&command.name),
                (_, waited) if waited >= self.timeout => {
                    return Err(Error::Hung { command: command.name.clone(), timeout: self.timeout });
                }
                (_, waited) if waited < Duration::from_millis(2) => std::thread::yield_now(),
                (_, waited) => std::thread::sleep(waited / 32),
            }
        }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if self.wait(u64::MAX).is_err() {
            // The runtime may still read the uploads.
            std::mem::forget((std::mem::take(&mut self.in_flight), self.staging.take()));
        }
        // Nobody is left to hear of a failure.
        let _ = self.staging.take().map(|staging| staging.release(&self.queue));
    }
}
