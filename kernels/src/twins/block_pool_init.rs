//! Setting up the pool, and setting it up again after an overflow.

use skc_sim::{Global, Kernel, Mode, Subgroup, arguments, kernel};

use crate::layout::*;

pub const INIT_IDS: Kernel = kernel!(block_pool_init_ids, IdsArgs, width = 8, group = 8);
pub const INIT_ATOMICS: Kernel = kernel!(block_pool_init_atomics, AtomicsArgs, width = 8, group = 8);

arguments! {
    struct IdsArgs {
        bp_ids: Global<u32>,
        bp_mask: u32,
        writes: u32,
        first_block: u32,
        count: u32,
    }
}

/// Puts `count` new blocks in the ring, from position `writes` on.
#[inline(always)]
fn block_pool_init_ids<M: Mode>(sg: Subgroup<M>, args: IdsArgs) {
    let block = sg.lane() + sg.index() * 8;
    let id = (block + args.first_block) * BLOCK_SUBBLOCKS;
    sg.when(block.lt(args.count)).store(args.bp_ids, (block + args.writes) & args.bp_mask, id);
}

arguments! {
    struct AtomicsArgs {
        counters: Global<u32>,
        reads: u32,
        writes: u32,
    }
}

/// Sets the ring's counters and clears the others.
#[inline(always)]
fn block_pool_init_atomics<M: Mode>(sg: Subgroup<M>, args: AtomicsArgs) {
    let lane = sg.lane();
    let value = lane.eq(COUNTER_READS).select(args.reads, lane.eq(COUNTER_WRITES).select(args.writes, 0));
    sg.when(lane.lt(COUNTER_WORDS)).store(args.counters, lane, value);
}
