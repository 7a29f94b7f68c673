//! Loading a batch: every type of segment becomes a rational cubic curve, in subpixels.

use skc_sim::{F32, Mode, Subgroup};

use super::Args;
use crate::layout::*;
use crate::twins::pool::prefetch_block;
use crate::twins::words::load_words;

/// x0, y0, x1, y1
pub type Line<M> = [F32<M, 16>; 4];
/// x and y, each times the weight; then the weight.
pub type Control<M> = [F32<M, 16>; 3];

#[derive(Clone, Copy)]
pub struct Curves<M: Mode> {
    /// The ends. Neighbours compute a shared end alike, which keeps outlines watertight.
    pub chord: Line<M>,
    pub controls: [Control<M>; 4],
}

/// Walks a batch's subblocks.
struct Cursor {
    entry: u32,
    id: u32,
    in_block: bool,
}

#[inline(always)]
fn next_subblock<M: Mode>(sg: Subgroup<M, 16>, args: Args, cursor: &mut Cursor) -> F32<M, 16> {
    if !cursor.in_block {
        if cursor.entry % BLOCK_WORDS == PATH_LINK {
            cursor.entry = ENTRY_ID.get(sg.load_uniform(args.bp_elems, cursor.entry)) * SUBBLOCK_WORDS;
        }
        cursor.id = ENTRY_ID.get(sg.load_uniform(args.bp_elems, cursor.entry));
        cursor.entry += 1;
    }
    let has_segment = sg.lane().lt(SUBBLOCK_WORDS);
    let values =
        has_segment.select(sg.when(has_segment).load_row(args.bp_elems, cursor.id * SUBBLOCK_WORDS), 0);
    cursor.id += 1;
    cursor.in_block = !cursor.id.is_multiple_of(BLOCK_SUBBLOCKS);
    values.bitcast()
}

/// The next control point on the surface: x, y, and the perspective divisor.
#[inline(always)]
fn next_point<M: Mode>(
    sg: Subgroup<M, 16>,
    args: Args,
    cursor: &mut Cursor,
    transform: [f32; 8],
) -> [F32<M, 16>; 3] {
    let [sx, shx, tx, shy, sy, ty, w0, w1] = transform;
    let x = next_subblock(sg, args, cursor);
    let y = next_subblock(sg, args, cursor);
    let w = (x * w0 + y * w1 + 1.0).clamp(MIN_WEIGHT, MAX_WEIGHT);
    [
        ((x * sx + y * shx + tx) / w).clamp(-MAX_COORDINATE, MAX_COORDINATE),
        ((x * shy + y * sy + ty) / w).clamp(-MAX_COORDINATE, MAX_COORDINATE),
        w,
    ]
}

/// Unused lanes hold 0, and count as plain curves.
#[inline(always)]
fn next_weight<M: Mode>(sg: Subgroup<M, 16>, args: Args, cursor: &mut Cursor) -> F32<M, 16> {
    let weight = next_subblock(sg, args, cursor);
    weight.gt(0.0).select(weight.clamp(MIN_WEIGHT, MAX_WEIGHT), 1.0)
}

#[inline(always)]
fn weighted<M: Mode>([x, y, w]: [F32<M, 16>; 3]) -> Control<M> {
    [x * w, y * w, w]
}

#[inline(always)]
fn two_thirds_towards<M: Mode>(a: Control<M>, b: Control<M>) -> Control<M> {
    const TWO_THIRDS: f32 = 0.666_666_7;
    [a[0] + (b[0] - a[0]) * TWO_THIRDS, a[1] + (b[1] - a[1]) * TWO_THIRDS, a[2] + (b[2] - a[2]) * TWO_THIRDS]
}

#[inline(always)]
pub fn load_curves<M: Mode>(sg: Subgroup<M, 16>, args: Args, tag: u32, entry: u32, fill: u32) -> Curves<M> {
    let is_quad = tag == TAG_QUAD || tag == TAG_RAT_QUAD;
    let transform = load_words(sg, args.fills.cast(), fill + FILL_TRANSFORM);
    let cursor = &mut Cursor { entry, id: 0, in_block: false };

    let p0 = next_point(sg, args, cursor, transform);
    let mut p1 = next_point(sg, args, cursor, transform);
    let mut p2 = if tag == TAG_LINE || is_quad { p1 } else { next_point(sg, args, cursor, transform) };
    let p3 = if tag == TAG_LINE { p1 } else { next_point(sg, args, cursor, transform) };
    if tag >= TAG_RAT_QUAD {
        p1[2] *= next_weight(sg, args, cursor);
    }
    if tag == TAG_RAT_CUBIC {
        p2[2] *= next_weight(sg, args, cursor);
    }

    let [c0, mut c1, mut c2, c3] = [weighted(p0), weighted(p1), weighted(p2), weighted(p3)];
    if is_quad {
        c2 = two_thirds_towards(c3, c1);
        c1 = two_thirds_towards(c0, c1);
    }
    Curves { chord: [p0[0], p0[1], p3[0], p3[1]], controls: [c0, c1, c2, c3] }
}

/// Fetches one later command's list entry, and a sooner one's segments.
#[inline(always)]
pub fn prefetch_batches<M: Mode>(sg: Subgroup<M, 16>, args: Args, command: u32) {
    if command + 2 < args.count {
        sg.prefetch(args.bp_elems, sg.load_uniform(args.cmds, command + 2) as u32);
        let id = ENTRY_ID.get(sg.load_uniform(args.bp_elems, sg.load_uniform(args.cmds, command + 1) as u32));
        prefetch_block(sg, args.bp_elems, id);
    }
}
