//! Building a raster from its sorted TTRKs: a TTSK for each, and before each further tile of a row a
//! TTPK whose TTPB holds the sum of dy to its left.

use skc_sim::{Global, I32, Input, Kernel, Mode, Subgroup, U32, arguments, kernel};

use super::meta::{meta_of, meta_reads_of};
use super::tts::{tts_dy, tts_row};
use crate::layout::*;

pub const KERNEL: Kernel = kernel!(prefix, Args, width = 8, group = 8);

// These are the original's arguments, of which it too leaves three unused.
arguments! {
    #[allow(dead_code)]
    struct Args {
        bp_atomics: Input<u32>,
        bp_ids: Input<u32>,
        bp_elems: Global<u32>,
        bp_mask: u32,
        rks: Input<u64>,
        map: Input<u32>,
        metas: Input<u32>,
        count: u32,
    }
}

/// The raster's chain of nodes. Lanes hold the row of eight slots that is being filled.
struct Chain<M: Mode> {
    /// The ring position of the next reserved block.
    reads: u32,
    node: u32,
    slot: u32,
    low: U32<M>,
    high: U32<M>,
    keys_left: u32,
}

#[inline(always)]
fn next_block<M: Mode>(sg: Subgroup<M>, args: Args, reads: &mut u32) -> u32 {
    let id = sg.load_uniform(args.bp_ids, *reads & args.bp_mask);
    *reads = reads.wrapping_add(1);
    id
}

/// Stores the row of slots that ends before `chain.slot`, and starts an empty one.
#[inline(always)]
fn store_slots<M: Mode>(sg: Subgroup<M>, args: Args, chain: &mut Chain<M>) {
    let row = chain.node.wrapping_mul(SUBBLOCK_WORDS) + 2 * (chain.slot - 8);
    sg.store_rows(args.bp_elems, row, [chain.low, chain.high]);
    (chain.low, chain.high) = (sg.splat(NONE), sg.splat(NONE));
}

#[inline(always)]
fn append<M: Mode>(sg: Subgroup<M>, args: Args, chain: &mut Chain<M>, low: u32, high: u32) {
    let here = sg.lane().eq(chain.slot % 8);
    (chain.low, chain.high) = (here.select(low, chain.low), here.select(high, chain.high));
    chain.slot += 1;
    chain.keys_left = chain.keys_left.saturating_sub(1);
    if chain.slot == RASTER_LINK_SLOT && chain.keys_left > 0 {
        let next = next_block(sg, args, &mut chain.reads);
        chain.low = sg.lane().eq(7).select(next, chain.low);
        chain.slot += 1;
        store_slots(sg, args, chain);
        (chain.node, chain.slot) = (next, 0);
    } else if chain.slot.is_multiple_of(8) {
        store_slots(sg, args, chain);
    }
}

/// Adds a subblock's dy to the lane's two rows, 8 apart. On the way the two share a word.
#[inline(always)]
fn add_rows<M: Mode>(sg: Subgroup<M>, sums: &mut [I32<M>; 2], tts: U32<M>) {
    let (row, dy) = (tts_row(tts), tts.eq(NONE).select(0, tts_dy(tts)));
    let (owner, shifted) = (row & 7, dy << ((row & 8) * 2).bitcast::<i32>());
    let mut both = sg.splat(0);
    for piece in 0..SUBBLOCK_WORDS {
        both += sg.shuffle(owner, piece).eq(sg.lane()).select(sg.shuffle(shifted, piece), 0);
    }
    let upper = both << 16 >> 16;
    *sums = [sums[0] + upper, sums[1] + ((both - upper) >> 16)];
}

#[inline(always)]
fn prefix<M: Mode>(sg: Subgroup<M>, args: Args) {
    let meta = meta_of(sg.index());
    let [blocks, mut next_key, nodes, keys] = [
        sg.load_uniform(args.metas, meta + META_BLOCKS),
        sg.load_uniform(args.metas, meta + META_OFFSET),
        sg.load_uniform(args.metas, meta + META_NODES),
        sg.load_uniform(args.metas, meta + META_KEYS),
    ];
    let mut reads = sg.load_uniform(args.metas, meta_reads_of(sg.index()));
    let head = next_block(sg, args, &mut reads);
    let low = sg.lane().eq(0).select(blocks, sg.lane().eq(1).select(nodes, NONE));
    let high = sg.lane().eq(0).select(next_key, sg.lane().eq(1).select(keys, NONE));
    let mut chain = Chain { reads, node: head, slot: RASTER_HEADER_SLOTS, low, high, keys_left: keys };

    let (mut previous, mut ttpb, mut sums) = (NONE, 0, [sg.splat(0); 2]);
    while chain.keys_left > 0 {
        let key = sg.load_uniform(args.rks, next_key);
        // At least half of the keys left are TTRKs, so this one is the raster's own.
        let ahead = sg.load_uniform(args.rks, next_key + LOOK_AHEAD.min((chain.keys_left - 1) / 2));
        sg.prefetch(args.bp_elems, KEY_ID.get(ahead as u32) * SUBBLOCK_WORDS);
        next_key += 1;
        let (id, tile) = (KEY_ID.get(key as u32), ((key >> 32) as u32) << TTXK_X.shift);
        let tts = sg.load_row(args.bp_elems, id * SUBBLOCK_WORDS);

        if previous == NONE || TTXK_Y.get(tile) != TTXK_Y.get(previous) {
            sums = [sg.splat(0); 2];
        } else if tile != previous {
            if ttpb % BLOCK_SUBBLOCKS == 0 {
                ttpb = next_block(sg, args, &mut chain.reads);
            }
            sg.store_rows(args.bp_elems.cast(), ttpb.wrapping_mul(SUBBLOCK_WORDS), sums);
            let start = previous.wrapping_add(TTXK_X.put(1));
            let span = TTXK_X.get(tile.wrapping_sub(start));
            let low = ttpb | TTXK_PREFIX.put(1) | TTPK_SPAN_LOW.put(span);
            append(sg, args, &mut chain, low, start | TTPK_SPAN_HIGH.put(span >> TTPK_SPAN_LOW.bits));
            ttpb += TTPB_SUBBLOCKS;
        }
        append(sg, args, &mut chain, id, tile);
        previous = tile;
        add_rows(sg, &mut sums, tts);
    }
    while chain.slot < RASTER_LINK_SLOT + 1 {
        chain.slot = chain.slot / 8 * 8 + 8;
        store_slots(sg, args, &mut chain);
    }
}
