//! Returning paths' blocks to the pool.

use skc_sim::{Kernel, Mode, Subgroup, kernel};

use super::pool::free_blocks;
use super::reclaim::{Args, reserve_ring};
use crate::layout::*;

pub const KERNEL: Kernel = kernel!(paths_reclaim, Args, width = 8, group = 8);

/// The head owns itself, and every other block has one entry or link that owns it.
#[inline(always)]
fn paths_reclaim<M: Mode>(sg: Subgroup<M>, args: Args) {
    let paths = reserve_ring(sg, args, PATH_BLOCKS);
    for path in 0..paths.count {
        let head = sg.broadcast(paths.head, path);
        let (first, blocks) = (sg.broadcast(paths.writes, path), sg.broadcast(paths.blocks, path));
        sg.leader().store(args.bp_ids, first & args.bp_mask, head);

        let (mut node, mut row, mut writes) =
            (head.wrapping_mul(SUBBLOCK_WORDS), PATH_ENTRIES, first.wrapping_add(1));
        while writes.wrapping_sub(first) < blocks {
            let id = ENTRY_ID.get(sg.load_row(args.bp_elems, node + row));
            writes = free_blocks(sg, args.bp_ids, args.bp_mask, writes, id);
            row = (row + SUBBLOCK_WORDS) % BLOCK_WORDS;
            if row == 0 {
                node = ENTRY_ID.get(sg.load_uniform(args.bp_elems, node + PATH_LINK)) * SUBBLOCK_WORDS;
            }
        }
    }
}
