//! Taking the blocks that `prefix` will need: each raster's head, nodes and TTPBs.

use skc_sim::{Global, Input, Kernel, Mode, Subgroup, arguments, kernel};

use super::meta::{meta_of, meta_reads_of};
use super::pool::take_blocks;
use crate::layout::*;

pub const KERNEL: Kernel = kernel!(rasters_alloc, Args, width = 16, group = 16);

arguments! {
    struct Args {
        counters: Global<u32>,
        bp_ids: Input<u32>,
        bp_mask: u32,
        map: Global<u32>,
        metas: Global<u32>,
        raster_ids: Input<u32>,
        count: u32,
    }
}

/// One raster in each lane.
#[inline(always)]
fn rasters_alloc<M: Mode>(sg: Subgroup<M, 16>, args: Args) {
    const BLOCK_TTPBS: u32 = BLOCK_SUBBLOCKS / TTPB_SUBBLOCKS;
    let raster = sg.lane() + sg.index() * 16;
    let (valid, meta) = (raster.lt(args.count), meta_of(raster));
    let own = sg.when(valid);
    let ttpks = own.load(args.metas, meta + META_NODES);
    let keys = own.load(args.metas, meta + META_KEYS) + ttpks;
    let nodes = (keys + RASTER_HEADER_SLOTS - 1) / RASTER_LINK_SLOT;
    let extra = valid.select(1 + nodes + (ttpks + BLOCK_TTPBS - 1) / BLOCK_TTPBS, 0);

    let up_to = sg.scan_inclusive_add(extra);
    let Some(first) = take_blocks(sg, args.counters, sg.broadcast(up_to, 15)) else { return };
    let reads = up_to - extra + first;
    own.store(args.metas, meta + META_BLOCKS, own.load(args.metas, meta + META_BLOCKS) + extra);
    own.store(args.metas, meta + META_NODES, nodes);
    own.store(args.metas, meta + META_KEYS, keys);
    own.store(args.metas, meta_reads_of(raster), reads);
    own.store(args.map, own.load(args.raster_ids, raster), own.load(args.bp_ids, reads & args.bp_mask));
}
