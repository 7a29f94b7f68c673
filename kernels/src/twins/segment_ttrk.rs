//! Counting each raster's blocks and keys in the cohort's sorted TTRKs.

use skc_sim::{Global, Input, Kernel, Mode, Subgroup, U32, U64, arguments, kernel};

use super::meta::meta_of;
use super::pool::is_block;
use crate::layout::*;

pub const KERNEL: Kernel = kernel!(segment_ttrk, Args, width = 8, group = 8);

arguments! {
    struct Args {
        ttrks: Input<u64>,
        count: u32,
        slab: u32,
        metas: Global<u32>,
    }
}

/// The three counts share a word, so that one scan serves them all. A slab cannot overflow them.
const BLOCKS: Field = Field { shift: 0, bits: 10 };
const TTPKS: Field = Field { shift: 10, bits: 10 };
const TTRKS: Field = Field { shift: 20, bits: 10 };

#[inline(always)]
fn raster_of<M: Mode>(key: U64<M>) -> U32<M> {
    TTRK_RASTER_HIGH.get(key.low()) << TTRK_RASTER_LOW.bits | TTRK_RASTER_LOW.get(key.high())
}

/// Adds one slab's share to the meta table, which starts as zeros.
#[inline(always)]
fn segment_ttrk<M: Mode>(sg: Subgroup<M>, args: Args) {
    let start = sg.index() * args.slab;
    let end = args.count.min(start + args.slab);
    let mut carried = 0;
    for first in (start..end).step_by(8) {
        let index = sg.lane() + first;
        let (valid, has_previous, has_next) =
            (index.lt(end), index.lt(end) & index.gt(0), (index + 1).lt(end));
        let key = sg.when(valid).load_row(args.ttrks, first);
        let previous = sg.when(has_previous).load_row(args.ttrks, first.wrapping_sub(1));
        let next = sg.when(has_next).load_row(args.ttrks, first + 1);

        let raster = raster_of(key);
        let continues = has_previous & raster_of(previous).eq(raster);
        let moved = key.high() ^ previous.high();
        let needs_prefix = continues & TTRK_Y.get(moved).eq(0) & TTRK_X.get(moved).ne(0);
        let own = is_block(key.low()).select(BLOCKS.put(1), 0)
            + needs_prefix.select(TTPKS.put(1), 0)
            + TTRKS.put(1);
        let own = valid.select(own, 0);
        let up_to = sg.scan_inclusive_add(own) + carried;
        let counts = up_to - sg.scan_inclusive_max(continues.select(0, up_to - own));
        carried = sg.broadcast(counts, 7);

        let meta = meta_of(raster);
        sg.when(valid & !continues).store(args.metas, meta + META_OFFSET, index);
        let closing = sg.when(valid & !(has_next & raster_of(next).eq(raster)));
        closing.atomic_add(args.metas, meta + META_BLOCKS, BLOCKS.get(counts));
        closing.atomic_add(args.metas, meta + META_NODES, TTPKS.get(counts));
        closing.atomic_add(args.metas, meta + META_KEYS, TTRKS.get(counts));
    }
}
