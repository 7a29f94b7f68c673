//! Adding up a layer's keys in the tile to each pixel's signed area.

use skc_sim::{I32, Mode, Subgroup};

use super::{Args, COLUMNS};
use crate::layout::*;
use crate::twins::tts::{tts_dy, tts_row};

/// A place in the tile's sorted keys.
pub struct Keys {
    next: u32,
    /// The pages begun, and the end of the last one's keys.
    pages: u32,
    end: u32,
    /// The tile's word in a page's table, and the table's length.
    table_word: u32,
    table_words: u32,
    /// The tile, as in a key's high word.
    tile: u32,
    /// The next key's low word.
    low: u32,
    edges_are_clear: bool,
}

/// A pixel's area is `entering` plus, if there are edges, its row's `edges` up to its column.
#[derive(Clone, Copy)]
pub struct Area<M: Mode> {
    pub entering: I32<M, 16>,
    pub has_edges: bool,
}

#[inline(always)]
pub fn no_area<M: Mode>(sg: Subgroup<M, 16>) -> Area<M> {
    Area { entering: sg.splat(0), has_edges: false }
}

#[inline(always)]
pub fn first_keys(args: Args, x: u32, y: u32) -> Keys {
    let (columns, rows) = (args.width.div_ceil(TILE_WIDTH), args.height.div_ceil(TILE_HEIGHT));
    let (table_word, table_words, tile) =
        (y * columns + x, rows * columns + 1, TTCK_X.put(x) | TTCK_Y.put(y));
    Keys { next: NONE, pages: 0, end: 0, table_word, table_words, tile, low: 0, edges_are_clear: false }
}

#[inline(always)]
fn layer_of(keys: &Keys, key: u64) -> u32 {
    let in_page =
        TTCK_LAYER_HIGH.get((key >> 32) as u32) << TTCK_LAYER_LOW.bits | TTCK_LAYER_LOW.get(key as u32);
    (keys.pages - 1) * PAGE_LAYERS + in_page
}

/// Fetches one later key's subblock and layer, and a sooner one's commands.
#[inline(always)]
fn prefetch_keys<M: Mode>(sg: Subgroup<M, 16>, args: Args, keys: &Keys) {
    let later = sg.load_uniform(args.ttcks, (keys.next + LOOK_AHEAD).min(keys.end - 1));
    sg.prefetch(args.bp_elems, KEY_ID.get(later as u32) * SUBBLOCK_WORDS);
    sg.prefetch(args.layers, layer_of(keys, later) * LAYER_WORDS);
    let sooner = sg.load_uniform(args.ttcks, (keys.next + LOOK_AHEAD / 2).min(keys.end - 1));
    sg.prefetch(
        args.commands,
        sg.load_uniform(args.layers, layer_of(keys, sooner) * LAYER_WORDS + LAYER_COMMANDS),
    );
}

/// Loads the next key, and returns its layer: `NONE` once the tile has no more.
#[inline(always)]
pub fn next_layer<M: Mode>(sg: Subgroup<M, 16>, args: Args, keys: &mut Keys) -> u32 {
    loop {
        if keys.next < keys.end {
            let key = sg.load_uniform(args.ttcks, keys.next);
            if TTCK_TILE.get((key >> 32) as u32 ^ keys.tile) == 0 {
                prefetch_keys(sg, args, keys);
                keys.low = key as u32;
                return layer_of(keys, key);
            }
        }
        if keys.pages == args.pages {
            return NONE;
        }
        let table = keys.pages * keys.table_words;
        keys.pages += 1;
        keys.next = sg.load_uniform(args.tile_starts, table + keys.table_word);
        keys.end = sg.load_uniform(args.tile_starts, table + keys.table_words - 1);
    }
}

/// Two lanes share a TTS: one adds the area to its right in its own pixel, the other the rest of its
/// height in the next.
#[inline(always)]
fn add_edges<M: Mode>(sg: Subgroup<M, 16>, args: Args, id: u32) {
    // A row that starts at an even subblock lies in one cache line.
    let spill = sg.lane() >> 3;
    let pair = sg.when(spill.eq(id % 2)).load_row(args.bp_elems, (id & !1) * SUBBLOCK_WORDS);
    let tts = sg.shuffle(pair, (sg.lane() & 7) + id % 2 * 8);
    let x = TTS_TX.get(tts);
    let left = (2 * (x & (SUBPIXELS as u32 - 1)) + TTS_SX.get(tts)).bitcast::<i32>();
    let share = spill.eq(0).select(2 * SUBPIXELS - left, left);
    let column = (x >> SUBPIXEL_BITS as u32) + spill;
    sg.when(tts.ne(NONE) & column.lt(TILE_WIDTH)).atomic_add(
        args.edges,
        column * TILE_HEIGHT + tts_row(tts),
        tts_dy(tts) * share,
    );
}

/// Takes all the keys of `layer`, which then becomes the following one.
#[inline(always)]
pub fn gather_area<M: Mode>(sg: Subgroup<M, 16>, args: Args, keys: &mut Keys, layer: &mut u32) -> Area<M> {
    let (mut area, own) = (no_area(sg), *layer);
    if !keys.edges_are_clear {
        sg.store_rows(args.edges, 0, [sg.splat(0); COLUMNS]);
    }
    sg.barrier();
    while *layer == own {
        let id = KEY_ID.get(keys.low);
        if TTCK_PREFIX.get(keys.low) != 0 {
            area.entering +=
                sg.load_row(args.bp_elems, id * SUBBLOCK_WORDS).bitcast::<i32>() * (2 * SUBPIXELS);
        } else {
            add_edges(sg, args, id);
            area.has_edges = true;
        }
        keys.next += 1;
        *layer = next_layer(sg, args, keys);
    }
    sg.barrier();
    keys.edges_are_clear = !area.has_edges;
    area
}
