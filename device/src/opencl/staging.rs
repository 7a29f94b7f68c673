//! Host memory that a GPU reads directly. From any other, its driver first copies on one thread.
#![allow(unsafe_code, reason = "the runtime hands out the memory as a pointer")]

use std::sync::atomic::{AtomicPtr, Ordering};

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::memory::{CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, ClMem};
use opencl3::types::CL_BLOCKING;

use super::Call;
use super::stream::Memory;
use crate::Result;

/// The most that a queue keeps: 64 MiB.
pub const MOST_WORDS: usize = 1 << 24;
/// Each transfer starts on a cache line.
const LINE_WORDS: usize = 16;

/// A buffer that stays mapped. Transfers take its words in turn.
pub struct Staging {
    memory: Memory,
    start: AtomicPtr<u32>,
    pub words: usize,
    /// The words that transfers in flight may be using, and the last such command's serial.
    pub used: usize,
    pub last_user: u64,
}

impl Staging {
    pub fn new(context: &Context, queue: &CommandQueue, words: usize) -> Result<Self> {
        let mut start = std::ptr::null_mut();
        // SAFETY: no host pointer is given, and the blocking map is of exactly the buffer.
        let memory = unsafe {
            let memory = Memory::create(context, CL_MEM_ALLOC_HOST_PTR, words, std::ptr::null_mut())
                .call("clCreateBuffer")?;
            let bytes = words * size_of::<u32>();
            queue
                .enqueue_map_buffer(&memory, CL_BLOCKING, CL_MAP_WRITE, 0, bytes, &mut start, &[])
                .call("clEnqueueMapBuffer")?;
            start.cast::<u8>().write_bytes(0, bytes);
            memory
        };
        Ok(Self { memory, start: AtomicPtr::new(start.cast()), words, used: 0, last_user: 0 })
    }

    /// The next words, for a transfer of this command. They must fit.
    pub fn take(&mut self, words: usize, serial: u64) -> &mut [u32] {
        assert!(self.used + words <= self.words);
        let start = self.start.load(Ordering::Relaxed).wrapping_add(self.used);
        (self.used, self.last_user) = ((self.used + words).next_multiple_of(LINE_WORDS), serial);
        // SAFETY: the words are mapped, aligned and set, and no transfer is using them.
        unsafe { std::slice::from_raw_parts_mut(start, words) }
    }

    /// Frees it, after all that the queue holds.
    pub fn release(self, queue: &CommandQueue) -> Result<()> {
        // SAFETY: the pointer is the one that mapping this buffer gave, and it is not used again.
        unsafe { queue.enqueue_unmap_mem_object(self.memory.get(), self.start.into_inner().cast(), &[]) }
            .call("clEnqueueUnmapMemObject")
            .map(drop)
    }
}

/// A size with room to spare.
pub fn room_for(words: usize) -> usize {
    (words + words / 2).clamp(1 << 16, MOST_WORDS)
}
