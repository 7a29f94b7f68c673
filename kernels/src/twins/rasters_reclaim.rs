//! Returning rasters' blocks to the pool.

use skc_sim::{Kernel, Mode, Subgroup, kernel};

use super::pool::free_blocks;
use super::reclaim::{Args, reserve_ring};
use crate::layout::*;

pub const KERNEL: Kernel = kernel!(rasters_reclaim, Args, width = 8, group = 8);

/// The head owns itself, and every other block has one key or link that owns it.
#[inline(always)]
fn rasters_reclaim<M: Mode>(sg: Subgroup<M>, args: Args) {
    let rasters = reserve_ring(sg, args, RASTER_BLOCKS);
    for raster in 0..rasters.count {
        let head = sg.broadcast(rasters.head, raster);
        let (first, blocks) = (sg.broadcast(rasters.writes, raster), sg.broadcast(rasters.blocks, raster));
        sg.leader().store(args.bp_ids, first & args.bp_mask, head);

        let (mut node, mut row, mut writes) = (head.wrapping_mul(SUBBLOCK_WORDS), 0, first.wrapping_add(1));
        let mut header_slots = RASTER_HEADER_SLOTS;
        while writes.wrapping_sub(first) < blocks {
            let id =
                sg.lane().lt(header_slots).select(NONE, KEY_ID.get(sg.load_row(args.bp_elems, node + row)));
            writes = free_blocks(sg, args.bp_ids, args.bp_mask, writes, id);
            header_slots = 0;
            row = (row + 2 * SUBBLOCK_WORDS) % BLOCK_WORDS;
            if row == 0 {
                node = sg.load_uniform(args.bp_elems, node + RASTER_LINK).wrapping_mul(SUBBLOCK_WORDS);
            }
        }
    }
}
