//! Turning a batch of segments into subblocks of TTS, each with a key: the segments are flattened to
//! lines, which are clipped, cut at pixel borders and packed by tile. A batch fills only half of the
//! lanes, but its lines and pieces, which are most of the work, fill them all.
//!
//! Where this shuffles curves and edges, the twin passes them through local memory, to spare Gen9's registers.

mod clip;
mod cut;
mod flatten;
mod pack;
mod segments;

use skc_sim::{Global, Input, Kernel, Local, Mode, Subgroup, arguments, kernel};

use super::expansion::{expand, items};
use crate::layout::*;
use clip::{clip_line, is_beyond, is_cut_by, load_clip};
use cut::{piece_count, piece_of};
use flatten::{flatten, line_count};
use pack::{Packer, clear_staged, finish_packing, is_own_turn, pack, start_packing};
use segments::{load_curves, prefetch_batches};

const BODY: Kernel = kernel!(rasterize, Args, width = 16, group = 16);
pub const ALL: Kernel = BODY.variant("rasterize_all", NONE);
pub const LINES: Kernel = BODY.variant("rasterize_lines", TAG_LINE);
pub const QUADS: Kernel = BODY.variant("rasterize_quads", TAG_QUAD);
pub const CUBICS: Kernel = BODY.variant("rasterize_cubics", TAG_CUBIC);
pub const RAT_QUADS: Kernel = BODY.variant("rasterize_rat_quads", TAG_RAT_QUAD);
pub const RAT_CUBICS: Kernel = BODY.variant("rasterize_rat_cubics", TAG_RAT_CUBIC);

arguments! {
    struct Args {
        counters: Global<u32>,
        bp_elems: Global<u32>,
        bp_ids: Input<u32>,
        bp_mask: u32,
        ttrks: Global<u64>,
        capacity: u32,
        fills: Input<u32>,
        cmds: Input<u64>,
        count: u32,
        each: u32,
        staged: Local<u32, 256>,
        tiles: Local<u32, 32>,
    }
}

/// Packs the pieces of one batch.
#[inline(always)]
fn rasterize_batch<M: Mode>(sg: Subgroup<M, 16>, args: Args, packer: &mut Packer, entry: u32, fill: u32) {
    let tag = ENTRY_TAG.get(sg.load_uniform(args.bp_elems, entry));
    if sg.constant() != NONE && sg.constant() != tag {
        return;
    }
    let curves = load_curves(sg, args, tag, entry, fill);
    let clip = load_clip(sg, args, fill);
    let count =
        if tag == TAG_LINE { sg.splat(1) } else { is_beyond(sg, curves, clip).select(1, line_count(curves)) };

    let lines = expand(sg, sg.lane().lt(SUBBLOCK_WORDS).select(count, 0));
    let (mut edges, mut round) = ([[sg.splat(0); 4]; 3], 0);
    for first_line in (0..lines.total).step_by(16) {
        let line = if tag == TAG_LINE { curves.chord } else { flatten(sg, curves, count, lines, first_line) };
        let parts = if sg.any(is_cut_by(line, clip)) { 3 } else { 1 };
        clip_line(&mut edges, line, clip, parts);
        for &edge in &edges[..parts] {
            let pieces = expand(sg, piece_count(edge));
            for first_piece in (0..pieces.total).step_by(16) {
                if is_own_turn(packer, round) {
                    let piece = piece_of(sg, edge, items(sg, pieces, first_piece));
                    pack(sg, args, packer, piece);
                }
                round += 1;
            }
        }
        if packer.hopeless {
            break;
        }
    }
}

/// Commands of one fill whose list entries lie in the same `each` words make a run, and share their blocks.
/// So the blocks that a fill takes do not depend on where its commands lie.
#[inline(always)]
fn run_of<M: Mode>(sg: Subgroup<M, 16>, args: Args, command: u32) -> u64 {
    sg.load_uniform(args.cmds, command) & !u64::from(args.each.wrapping_sub(1))
}

/// Takes the runs that start in its `each` commands. The kernel's constant may name the only type to draw.
#[inline(always)]
fn rasterize<M: Mode>(sg: Subgroup<M, 16>, args: Args) {
    let mut next = sg.index() * args.each;
    let end = args.count.min(next + args.each);
    while (1..end).contains(&next) && run_of(sg, args, next) == run_of(sg, args, next - 1) {
        next += 1;
    }
    clear_staged(sg, args);
    while next < end {
        let run = run_of(sg, args, next);
        let fill = ((run >> 32) as u32).wrapping_mul(FILL_WORDS);
        let mut packer = start_packing(sg, args, fill);
        while next < args.count && run_of(sg, args, next) == run {
            prefetch_batches(sg, args, next);
            rasterize_batch(sg, args, &mut packer, sg.load_uniform(args.cmds, next) as u32, fill);
            next += 1;
        }
        finish_packing(sg, args, &mut packer);
    }
}
