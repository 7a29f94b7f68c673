//! Returning paths' blocks to the pool.

use skc_sim::{Kernel, Mode, Subgroup, kernel};

use super::pool::free_blocks;
use super::reclaim::{Args, reserve_ring};
use crate::layout::*;

pub const KERNEL: Kernel = kernel!(paths_reclaim, Args, width = 8, group = 8);

/// Frees the blocks that each head or node lists, and that block itself once it has been read.
#[inline(always)]
fn paths_reclaim<M: Mode>(sg: Subgroup<M>, args: Args) {
    let paths = reserve_ring(sg, args, PATH_BLOCKS);
    for path in 0..paths.count {
        let (mut node, mut header) = (sg.broadcast(paths.head, path), PATH_ENTRIES);
        let (first, blocks) = (sg.broadcast(paths.writes, path), sg.broadcast(paths.blocks, path));
        let mut writes = first;
        while writes.wrapping_sub(first) < blocks {
            let first_word = node.wrapping_mul(SUBBLOCK_WORDS);
            let next = ENTRY_ID.get(sg.load_uniform(args.bp_elems, first_word + PATH_LINK));
            let mut row = header;
            while row < BLOCK_WORDS && writes.wrapping_sub(first) < blocks - 1 {
                let id = ENTRY_ID.get(sg.load_row(args.bp_elems, first_word + row));
                let is_no_entry = (sg.lane() + row).eq(PATH_LINK);
                writes = free_blocks(sg, args.bp_ids, args.bp_mask, writes, is_no_entry.select(NONE, id));
                row += SUBBLOCK_WORDS;
            }
            sg.leader().store(args.bp_ids, writes & args.bp_mask, node);
            (node, header, writes) = (next, 0, writes.wrapping_add(1));
        }
    }
}
