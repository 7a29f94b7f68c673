//! The machine's kernels as blocks in the reflection data, and a patched CURBE as their launch.

use bytemuck::Pod;

use super::layout::Ptr64;
use super::reflection::{Block, token};
use crate::{Grid, Kernel, ParameterKind};

/// Local buffers start on a multiple of this, which suits every type up to `float16`.
pub const LOCAL_ALIGNMENT: u32 = 64;
/// Ahead of the arguments: the queue's and the event pool's addresses, then these.
const SIZES: [u32; 3] = [token::GLOBAL_WORK_OFFSET, token::GLOBAL_WORK_SIZE, token::ENQUEUED_LOCAL_WORK_SIZE];

pub fn block_of(kernel: &Kernel, queue_and_events: [Ptr64; 2]) -> Block {
    let mut block = Block {
        simd_size: kernel.width,
        group_items: kernel.group_items.unwrap_or(0),
        inline_local_bytes: kernel.local_bytes() as u32,
        template: bytemuck::bytes_of(&queue_and_events).to_vec(),
        ..Block::default()
    };
    for kind in SIZES {
        [0, 4, 8].into_iter().for_each(|axis| _ = block.add(kind, 4, axis));
    }
    block.add(token::WORK_DIMENSIONS, 4, 0);
    block.add(token::PARENT_EVENT, 4, 0);
    for (index, parameter) in (0..).zip(kernel.arguments()) {
        match parameter.kind {
            ParameterKind::Scalar => block.add(token::KERNEL_ARGUMENT, 4, index),
            _ => block.add(token::GLOBAL_POINTER, 8, index),
        };
    }
    (0..kernel.unsized_locals()).for_each(|_| _ = block.add(token::SUM_OF_LOCAL_SIZES, 4, LOCAL_ALIGNMENT));
    block
}

/// The part of a patched CURBE that is still to be read.
pub struct Unread<'a>(&'a [u8]);

impl Unread<'_> {
    pub fn take<T: Pod>(&mut self) -> Option<T> {
        self.0.split_off(..size_of::<T>()).map(bytemuck::pod_read_unaligned)
    }
}

/// A child's range, its parent event, and its arguments: each a scalar's bits or a buffer's address.
#[inline(always)]
pub fn unpack(curbe: &[u8]) -> Option<(Grid, u32, Unread<'_>)> {
    let mut rest = Unread(curbe.get(size_of::<[Ptr64; 2]>()..)?);
    let ([offset, global, local], [dimensions, parent_event]): ([[u32; 3]; 3], [u32; 2]) =
        (rest.take()?, rest.take()?);
    Some((Grid { offset, dimensions: dimensions as u8, ..Grid::new(global, local) }, parent_event, rest))
}
