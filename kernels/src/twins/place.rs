//! Putting a raster on the surface: a TTCK for each tile that one of its keys covers there.

use skc_sim::{Global, Input, Kernel, Mode, Subgroup, U32, U64, arguments, kernel, lanes_of};

use super::expansion::{expand, items};
use super::pool::{keys_fit, prefetch_block, reserve};
use super::words::load_words;
use crate::layout::*;

pub const KERNEL: Kernel = kernel!(place, Args, width = 16, group = 16);

arguments! {
    struct Args {
        bp_elems: Input<u32>,
        counters: Global<u32>,
        ttcks: Global<u64>,
        capacity: u32,
        cmds: Input<u32>,
        map: Input<u32>,
        count: u32,
    }
}

/// Of the `candidates`, the lanes whose TTPB is not all zeros. The inside of a stroked outline is.
/// In the twin each lane reads its own, which here would take sixteen gathers.
#[inline(always)]
fn winding_lanes<M: Mode>(sg: Subgroup<M, 16>, args: Args, id: U32<M, 16>, candidates: u32) -> u32 {
    let mut winding = 0;
    for lane in lanes_of(candidates) {
        let sums = sg.load_row(args.bp_elems, sg.broadcast(id, lane as u32) * SUBBLOCK_WORDS);
        winding |= u32::from(sg.any(sums.ne(0))) << lane;
    }
    winding
}

#[inline(always)]
fn head_of<M: Mode>(sg: Subgroup<M, 16>, args: Args, command: u32) -> u32 {
    sg.load_uniform(args.map, sg.load_uniform(args.cmds, command * PLACE_WORDS + PLACE_RASTER))
}

/// Takes the raster's slots sixteen at a time: half a node.
#[inline(always)]
fn place<M: Mode>(sg: Subgroup<M, 16>, args: Args) {
    let command = sg.index() * PLACE_WORDS;
    let layer = sg.load_uniform(args.cmds, command + PLACE_LAYER);
    let offset_x = sg.load_uniform(args.cmds, command + PLACE_X) as i32;
    let offset_y = sg.load_uniform(args.cmds, command + PLACE_Y) as i32;
    let clip: [i32; 4] = load_words(sg, args.cmds.cast(), command + PLACE_CLIP);
    let mut node = head_of(sg, args, sg.index());
    // Rasters lie all over the pool, and most are so small that waiting for them is most of the work.
    if sg.index() + LOOK_AHEAD < args.count {
        prefetch_block(sg, args.bp_elems, head_of(sg, args, sg.index() + LOOK_AHEAD));
        let sooner = head_of(sg, args, sg.index() + LOOK_AHEAD / 2).wrapping_mul(SUBBLOCK_WORDS);
        let second_key = sg.load_uniform(args.bp_elems, sooner + RASTER_HEADER_SLOTS + 1);
        prefetch_block(sg, args.bp_elems, second_key);
    }
    let mut keys_left = sg.load_uniform(args.bp_elems, node.wrapping_mul(SUBBLOCK_WORDS) + RASTER_KEYS);

    let (mut first_slot, mut part) = (RASTER_HEADER_SLOTS, 0);
    while keys_left > 0 {
        if part == 0 && keys_left > RASTER_LINK_SLOT {
            prefetch_block(
                sg,
                args.bp_elems,
                sg.load_uniform(args.bp_elems, node.wrapping_mul(SUBBLOCK_WORDS) + RASTER_LINK),
            );
        }
        let slot = sg.lane() + 16 * part;
        let [first, second] = sg.load_rows(args.bp_elems, node.wrapping_mul(SUBBLOCK_WORDS) + 32 * part);
        let is_first = sg.lane().lt(8);
        let low = is_first.select(first, sg.shuffle_xor(second, 8));
        let high = is_first.select(sg.shuffle_xor(first, 8), second);
        let end_slot = (first_slot + keys_left.min(16)).min(16 * part + 16).min(RASTER_LINK_SLOT);
        let (id, is_prefix) = (KEY_ID.get(low), TTXK_PREFIX.get(low));

        let span = TTPK_SPAN_HIGH.get(high) << TTPK_SPAN_LOW.bits | TTPK_SPAN_LOW.get(low);
        let (x, y) =
            (TTXK_X.get(high).bitcast::<i32>() + offset_x, TTXK_Y.get(high).bitcast::<i32>() + offset_y);
        let (left, right) = (x.max(clip[0]), (x + span.bitcast::<i32>() + 1).min(clip[2]));
        let shows = slot.ge(first_slot) & slot.lt(end_slot) & left.lt(right) & y.ge(clip[1]) & y.lt(clip[3]);
        let winding = winding_lanes(sg, args, id, sg.ballot(shows & is_prefix.ne(0)));
        let matters = shows & (is_prefix.eq(0) | (sg.splat(winding) >> sg.lane() & 1).ne(0));

        let low = id | TTCK_PREFIX.put(is_prefix) | TTCK_LAYER_LOW.put(layer);
        let high = TTCK_X.put(left.bitcast::<u32>())
            | TTCK_Y.put(y.bitcast::<u32>())
            | TTCK_LAYER_HIGH.put(layer >> TTCK_LAYER_LOW.bits);
        let tiles = expand(sg, matters.select(right - left, 0).bitcast());
        let first_key = reserve(sg, args.counters, COUNTER_KEYS, tiles.total);
        let to_write =
            if keys_fit(sg, args.counters, first_key, tiles.total, args.capacity) { tiles.total } else { 0 };
        for first in (0..to_write).step_by(16) {
            let item = items(sg, tiles, first);
            let key = U64::join(
                sg.shuffle(low, item.source),
                sg.shuffle(high, item.source) + TTCK_X.put(item.number),
            );
            sg.when(item.valid).store_row(args.ttcks, first_key + first, key);
        }

        keys_left -= end_slot - first_slot;
        part ^= 1;
        first_slot = 16 * part;
        if part == 0 {
            node = sg.load_uniform(args.bp_elems, node.wrapping_mul(SUBBLOCK_WORDS) + RASTER_LINK);
        }
    }
}
