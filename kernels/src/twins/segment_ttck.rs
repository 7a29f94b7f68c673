//! Finding where each tile's keys start in the composition's sorted TTCKs.

use skc_sim::{Global, Input, Kernel, Mode, Subgroup, arguments, kernel};

use crate::layout::*;

pub const KERNEL: Kernel = kernel!(segment_ttck, Args, width = 8, group = 8);

arguments! {
    struct Args {
        ttcks: Input<u64>,
        count: u32,
        slab: u32,
        tile_starts: Global<u32>,
        columns: u32,
        first_word: u32,
        first_key: u32,
    }
}

/// Covers one slab of a page. Tiles without keys keep the `NONE` that the host put there.
#[inline(always)]
fn segment_ttck<M: Mode>(sg: Subgroup<M>, args: Args) {
    let start = sg.index() * args.slab;
    let end = args.count.min(start + args.slab);
    for first in (start..end).step_by(8) {
        let index = sg.lane() + first;
        let (valid, has_previous) = (index.lt(end), index.lt(end) & index.gt(0));
        let high = sg.when(valid).load_row(args.ttcks, first).high();
        let previous = sg.when(has_previous).load_row(args.ttcks, first.wrapping_sub(1)).high();
        let starts_tile = valid & !(has_previous & TTCK_TILE.get(high ^ previous).eq(0));
        sg.when(starts_tile).store(
            args.tile_starts,
            TTCK_Y.get(high) * args.columns + TTCK_X.get(high) + args.first_word,
            index + args.first_key,
        );
    }
}
