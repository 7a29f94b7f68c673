//! Painting one tile, from the front layer to the back. A lane has a row of its pixels.

mod area;
mod commands;
mod pixels;

use skc_sim::{Global, Input, Kernel, Local, Mode, Subgroup, arguments, kernel};

use crate::layout::*;
use area::{Keys, gather_area, next_layer, no_area};
use commands::{Painter, run_commands, start_painting};
use pixels::store_pixels;

pub const KERNEL: Kernel = kernel!(render, Args, width = 16, group = 16);

const COLUMNS: usize = TILE_WIDTH as usize;
/// An edge in the last column spills into one more, which nothing reads.
const AREA_WORDS: usize = (COLUMNS + 1) * TILE_HEIGHT as usize;

arguments! {
    struct Args {
        layers: Input<u32>,
        groups: Input<u32>,
        commands: Input<u32>,
        ttcks: Input<u64>,
        key_count: u32,
        tile_starts: Input<u32>,
        bp_elems: Input<u32>,
        stack: Global<f32>,
        stack_levels: u32,
        pixels: Global<u32>,
        width: u32,
        height: u32,
        first_tile: u32,
        edges: Local<i32, AREA_WORDS>,
    }
}

#[inline(always)]
fn group_word<M: Mode>(sg: Subgroup<M, 16>, args: Args, group: u32, word: u32) -> u32 {
    sg.load_uniform(args.groups, group.wrapping_mul(GROUP_WORDS) + word)
}

/// Each turn of the loop leaves a group, enters one or paints a layer, and runs that one's commands.
#[inline(always)]
fn render<M: Mode>(sg: Subgroup<M, 16>, args: Args) {
    let (tile, columns) = (args.first_tile + sg.index(), args.width.div_ceil(TILE_WIDTH).max(1));
    let (x, y) = (tile % columns, tile / columns);
    let mut keys = Keys {
        next: sg.load_uniform(args.tile_starts, tile),
        tile: TTCK_X.put(x) | TTCK_Y.put(y),
        low: 0,
        edges_are_clear: false,
    };
    let mut painter: Painter<M> = start_painting(sg, args);

    let (mut layer, mut group) = (next_layer(sg, args, &mut keys), ROOT_GROUP);
    while group != NONE {
        let mut area = no_area(sg);
        let list;
        if layer == NONE || layer > group_word(sg, args, group, GROUP_LAST) {
            list = group_word(sg, args, group, GROUP_LEAVE);
            group = group_word(sg, args, group, GROUP_PARENT);
        } else {
            let mut inner = sg.load_uniform(args.layers, layer * LAYER_WORDS + LAYER_GROUP);
            if inner == group {
                list = sg.load_uniform(args.layers, layer * LAYER_WORDS + LAYER_COMMANDS);
                area = gather_area(sg, args, &mut keys, &mut layer);
            } else {
                while group_word(sg, args, inner, GROUP_PARENT) != group {
                    inner = group_word(sg, args, inner, GROUP_PARENT);
                }
                list = group_word(sg, args, inner, GROUP_ENTER);
                group = inner;
            }
        }
        if run_commands(sg, args, &mut painter, area, list) {
            layer = NONE;
        }
    }
    store_pixels(sg, args, &painter, x * TILE_WIDTH, y * TILE_HEIGHT);
}
