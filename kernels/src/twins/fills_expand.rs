//! Turning each fill into a rasterize command for every batch of its path.

use skc_sim::{Global, Input, Kernel, Mode, Subgroup, U64, arguments, kernel};

use super::pool::reserve;
use crate::layout::*;

pub const KERNEL: Kernel = kernel!(fills_expand, Args, width = 8, group = 8);

arguments! {
    struct Args {
        blocks: Input<u32>,
        atomics: Global<u32>,
        map: Input<u32>,
        cmds_in: Input<u64>,
        cmds_out: Global<u64>,
    }
}

/// A command is the pool index of a batch's list entry, and the fill's second word.
#[inline(always)]
fn fills_expand<M: Mode>(sg: Subgroup<M>, args: Args) {
    let fill = sg.load_uniform(args.cmds_in, sg.index());
    let mut node = sg.load_uniform(args.map, fill as u32).wrapping_mul(SUBBLOCK_WORDS);
    let header = sg.load_row(args.blocks, node);
    let prims = sg.broadcast(header, PATH_PRIMS);
    let first = reserve(sg, args.atomics, 0, prims);

    let (mut row, mut done) = (PATH_ENTRIES, 0);
    while done < prims {
        let entry = sg.load_row(args.blocks, node + row);
        let is_batch = ENTRY_TAG.get(entry).lt(TAG_NEXT);
        let rank = sg.scan_inclusive_add(is_batch.select(1, 0));
        let command = U64::join(sg.lane() + node + row, sg.splat((fill >> 32) as u32));
        sg.when(is_batch).store(args.cmds_out, rank + first + done - 1, command);
        done += sg.broadcast(rank, 7);

        row = (row + SUBBLOCK_WORDS) % BLOCK_WORDS;
        if row == 0 {
            node = ENTRY_ID.get(sg.load_uniform(args.blocks, node + PATH_LINK)) * SUBBLOCK_WORDS;
        }
    }
}
