//! Returning rasters' blocks to the pool.

use skc_sim::{Kernel, Mode, Subgroup, kernel};

use super::pool::free_blocks;
use super::reclaim::{Args, reserve_ring};
use crate::layout::*;

pub const KERNEL: Kernel = kernel!(rasters_reclaim, Args, width = 8, group = 8);

/// Frees the blocks that each head or node lists, and that block itself once it has been read.
#[inline(always)]
fn rasters_reclaim<M: Mode>(sg: Subgroup<M>, args: Args) {
    let rasters = reserve_ring(sg, args, RASTER_BLOCKS);
    for raster in 0..rasters.count {
        let (mut node, mut header) = (sg.broadcast(rasters.head, raster), RASTER_HEADER_SLOTS);
        let (first, blocks) = (sg.broadcast(rasters.writes, raster), sg.broadcast(rasters.blocks, raster));
        let mut writes = first;
        while writes.wrapping_sub(first) < blocks {
            let first_word = node.wrapping_mul(SUBBLOCK_WORDS);
            let next = sg.load_uniform(args.bp_elems, first_word + RASTER_LINK);
            let mut row = 0;
            while row < BLOCK_WORDS && writes.wrapping_sub(first) < blocks - 1 {
                let id = KEY_ID.get(sg.load_row(args.bp_elems, first_word + row));
                let is_no_entry = (sg.lane() + row).eq(RASTER_LINK) | (sg.lane() + row).lt(header);
                writes = free_blocks(sg, args.bp_ids, args.bp_mask, writes, is_no_entry.select(NONE, id));
                row += 2 * SUBBLOCK_WORDS;
            }
            sg.leader().store(args.bp_ids, writes & args.bp_mask, node);
            (node, header, writes) = (next, 0, writes.wrapping_add(1));
        }
    }
}
