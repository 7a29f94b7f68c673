//! Host memory that a GPU reads directly. From any other, its driver first copies on one thread.
#![allow(unsafe_code, reason = "the runtime hands out the memory as a pointer")]

use std::sync::atomic::{AtomicPtr, Ordering};

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::memory::{CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, ClMem};
use opencl3::types::CL_BLOCKING;
use rayon::prelude::*;

use super::Call;
use super::stream::Memory;
use crate::Result;

/// A buffer that stays mapped.
pub struct Staging {
    memory: Memory,
    start: AtomicPtr<u32>,
    pub words: usize,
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
        Ok(Self { memory, start: AtomicPtr::new(start.cast()), words })
    }

    /// Lays the pieces end to end, and returns them as one.
    ///
    /// # Safety
    /// No upload from this memory may be in flight.
    pub unsafe fn gather(&mut self, pieces: Vec<Vec<u32>>) -> &[u32] {
        // SAFETY: the words are mapped, aligned and set, and nothing else uses them.
        let all = unsafe { std::slice::from_raw_parts_mut(self.start.load(Ordering::Relaxed), self.words) };
        let (len, mut rest) = (pieces.iter().map(Vec::len).sum(), &mut *all);
        let places = Vec::from_iter(pieces.iter().filter_map(|piece| rest.split_off_mut(..piece.len())));
        places.into_par_iter().zip(pieces).for_each(|(place, piece)| place.copy_from_slice(&piece));
        &all[..len]
    }

    /// Frees it, after all that the queue holds.
    pub fn release(self, queue: &CommandQueue) -> Result<()> {
        // SAFETY: the pointer is the one that mapping this buffer gave, and it is not used again.
        unsafe { queue.enqueue_unmap_mem_object(self.memory.get(), self.start.into_inner().cast(), &[]) }
            .call("clEnqueueUnmapMemObject")
            .map(drop)
    }
}
