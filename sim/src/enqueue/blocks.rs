//! The machine's kernels as blocks in the reflection data, and a patched CURBE as their launch.

use super::layout::{Ptr64, read};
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

/// What a child finds in its CURBE.
pub struct Patched {
    pub grid: Grid,
    pub parent_event: u32,
    /// By argument: a scalar's bits or a buffer's address.
    pub arguments: Vec<u64>,
}

pub fn unpack(kernel: &Kernel, curbe: &[u8]) -> Option<Patched> {
    let mut at = size_of::<[Ptr64; 2]>();
    let ([offset, global, local], [dimensions, parent_event]): ([[u32; 3]; 3], [u32; 2]) =
        (read(curbe, at)?, read(curbe, at + 36)?);
    at += 44;
    let argument = |parameter: &crate::Parameter| {
        let is_scalar = parameter.kind == ParameterKind::Scalar;
        let start = at;
        at += if is_scalar { 4 } else { 8 };
        if is_scalar { read::<u32>(curbe, start).map(u64::from) } else { read(curbe, start) }
    };
    let grid = Grid { offset, dimensions: dimensions as u8, ..Grid::new(global, local) };
    Some(Patched { grid, parent_event, arguments: kernel.arguments().map(argument).collect::<Option<_>>()? })
}
