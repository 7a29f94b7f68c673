//! What both reclaim kernels share: reserving room in the ring for up to eight objects' blocks.

use skc_sim::{Global, Input, Mode, Subgroup, U32, arguments};

use super::pool::{prefetch_block, reserve};
use crate::layout::*;

arguments! {
    pub struct Args {
        bp_ids: Global<u32>,
        bp_elems: Input<u32>,
        counters: Global<u32>,
        bp_mask: u32,
        map: Input<u32>,
        handles: Input<u32>,
        count: u32,
        each: u32,
    }
}

/// One object in each of the first `count` lanes.
pub struct Objects<M: Mode> {
    pub count: u32,
    pub head: U32<M>,
    /// The ring position for its first block, and how many it has.
    pub writes: U32<M>,
    pub blocks: U32<M>,
}

/// `blocks_word` is where a head says how many blocks its object has.
#[inline(always)]
pub fn reserve_ring<M: Mode>(sg: Subgroup<M>, args: Args, blocks_word: u32) -> Objects<M> {
    let count = args.count.saturating_sub(sg.index() * args.each).min(args.each).min(8);
    let valid = sg.lane().lt(count);
    let own = sg.when(valid);
    let head = own.load(args.map, own.load_row(args.handles, sg.index() * args.each));
    for object in 0..count {
        prefetch_block(sg, args.bp_elems, sg.broadcast(head, object));
    }
    let blocks = valid.select(own.load(args.bp_elems, head * SUBBLOCK_WORDS + blocks_word), 0);
    let up_to = sg.scan_inclusive_add(blocks);
    let first = reserve(sg, args.counters, COUNTER_WRITES, sg.broadcast(up_to, 7));
    Objects { count, head, writes: up_to - blocks + first, blocks }
}
