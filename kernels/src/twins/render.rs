//! Painting tiles, from the front layer to the back. A lane has a row of a tile's pixels.

mod area;
mod commands;
mod gradient;
mod mix;
mod painter;
mod pixels;
mod stack;

use skc_sim::{Global, Input, Kernel, Local, Mode, Subgroup, arguments, kernel};

use crate::layout::*;
use area::{first_keys, gather_area, next_layer, no_area};
use commands::{Next, run_commands};
use painter::{empty_shelf, start_painting};
use pixels::store_pixels;

pub const KERNEL: Kernel = kernel!(render, Args, width = 16, group = 16);

const COLUMNS: usize = TILE_WIDTH as usize;
const TILE_PIXELS: usize = COLUMNS * TILE_HEIGHT as usize;

arguments! {
    struct Args {
        layers: Input<u32>,
        groups: Input<u32>,
        commands: Input<u32>,
        ttcks: Input<u64>,
        tile_starts: Input<u32>,
        pages: u32,
        bp_elems: Input<u32>,
        stack: Global<f32>,
        stack_levels: u32,
        pixels: Global<u32>,
        width: u32,
        height: u32,
        first_row: u32,
        left: u32,
        top: u32,
        columns: u32,
        tiles: u32,
        run: u32,
        edges: Local<i32, TILE_PIXELS>,
    }
}

#[inline(always)]
fn group_word<M: Mode>(sg: Subgroup<M, 16>, args: Args, group: u32, word: u32) -> u32 {
    sg.load_uniform(args.groups, group.wrapping_mul(GROUP_WORDS) + word)
}

/// Each turn of the loop leaves a group, enters one or paints a layer, and runs that one's commands.
#[inline(always)]
fn render_tile<M: Mode>(sg: Subgroup<M, 16>, args: Args, x: u32, y: u32) {
    let mut keys = first_keys(args, x, y);
    let mut painter = start_painting(sg, x * TILE_WIDTH, y * TILE_HEIGHT);
    let mut shelf = empty_shelf(sg);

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
                    let jump = group_word(sg, args, inner, GROUP_JUMP);
                    inner = if jump > group { jump } else { group_word(sg, args, inner, GROUP_PARENT) };
                }
                list = group_word(sg, args, inner, GROUP_ENTER);
                group = inner;
            }
        }
        match run_commands(sg, args, &mut painter, &mut shelf, area, list) {
            Next::GoOn => {}
            Next::LeaveGroups => layer = NONE,
            Next::Finish => group = NONE,
        }
    }
    store_pixels(sg, args, &painter);
}

/// The launch paints `tiles`, in rows of `columns` from (`left`, `top`); each subgroup a `run` of them.
#[inline(always)]
fn render<M: Mode>(sg: Subgroup<M, 16>, args: Args) {
    let (first, columns) = (sg.index() * args.run, args.columns.max(1));
    for tile in first..args.tiles.min(first + args.run) {
        render_tile(sg, args, args.left + tile % columns, args.top + tile / columns);
    }
}
