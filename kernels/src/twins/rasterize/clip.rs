//! Clipping lines without changing any winding inside the clip.
//!
//! What lies above or below is dropped. What lies to the left or right is pressed flat against that
//! side, so a line becomes up to three: down one side, across, and down the other.

use skc_sim::{F32, I32, Mask, Mode, Subgroup};

use super::Args;
use super::segments::{Curves, Line};
use crate::layout::*;

/// x0, y0, x1, y1, in whole subpixels.
pub type Edge<M> = [I32<M, 16>; 4];

#[inline(always)]
pub fn load_clip<M: Mode>(sg: Subgroup<M, 16>, args: Args, fill: u32) -> Line<M> {
    let mut clip = [sg.splat(0.0); 4];
    for (at, side) in (0..).zip(&mut clip) {
        let given: f32 = sg.load_uniform(args.fills.cast(), fill + FILL_CLIP + at);
        *side = sg.splat(given).clamp(0.0, (MAX_SIDE as i32 * SUBPIXELS) as f32);
    }
    clip
}

/// Level lines have no effect, wherever they lie.
#[inline(always)]
pub fn is_cut_by<M: Mode>([x0, y0, x1, y1]: Line<M>, [left, top, right, bottom]: Line<M>) -> Mask<M, 16> {
    y0.ne(y1) & (x0.min(x1).lt(left) | y0.min(y1).lt(top) | x0.max(x1).gt(right) | y0.max(y1).gt(bottom))
}

/// The line's `v` where its `u` is `at`, reckoned from the nearer end: the other may be very far away.
#[inline(always)]
fn intercept<M: Mode>([u0, v0, u1, v1]: Line<M>, at: F32<M, 16>) -> F32<M, 16> {
    let from_start = (at - u0).abs().le((at - u1).abs());
    let (u, v) = (from_start.select(u0, u1), from_start.select(v0, v1));
    (v + (at - u) / (u1 - u0) * (v1 - v0)).clamp(v0.min(v1), v0.max(v1))
}

#[inline(always)]
fn rounded<M: Mode>([x0, y0, x1, y1]: Line<M>) -> Edge<M> {
    [x0.rint().cast(), y0.rint().cast(), x1.rint().cast(), y1.rint().cast()]
}

/// The `parts` that a line becomes. With one part, the line must not be cut by the clip.
#[inline(always)]
pub fn clip_line<M: Mode>(
    edges: &mut [Edge<M>; 3],
    line: Line<M>,
    [left, top, right, bottom]: Line<M>,
    parts: usize,
) {
    let [x0, y0, x1, y1] = line;
    let (start_y, end_y) = (y0.clamp(top, bottom), y1.clamp(top, bottom));
    if parts == 1 {
        edges[0] = rounded([x0.clamp(left, right), start_y, x1.clamp(left, right), end_y]);
        return;
    }
    let start_x = start_y.eq(y0).select(x0, intercept([y0, x0, y1, x1], start_y));
    let end_x = end_y.eq(y1).select(x1, intercept([y0, x0, y1, x1], end_y));
    let (enter_x, leave_x) = (start_x.clamp(left, right), end_x.clamp(left, right));
    let (low, high) = (start_y.min(end_y), start_y.max(end_y));
    let enter_y = enter_x.eq(start_x).select(start_y, intercept(line, enter_x).clamp(low, high));
    let leave_y = leave_x.eq(end_x).select(end_y, intercept(line, leave_x).clamp(low, high));
    edges[0] = rounded([enter_x, start_y, enter_x, enter_y]);
    edges[1] = rounded([enter_x, enter_y, leave_x, leave_y]);
    edges[2] = rounded([leave_x, leave_y, leave_x, end_y]);
}

/// Whether a curve lies wholly beyond one side of the clip. Its chord then has the same effect.
#[inline(always)]
pub fn is_beyond<M: Mode>(sg: Subgroup<M, 16>, curves: Curves<M>, clip: Line<M>) -> Mask<M, 16> {
    let [mut left, mut above, mut right, mut below] = [sg.active(); 4];
    for [x, y, w] in curves.controls {
        (left, above) = (left & x.lt(clip[0] * w), above & y.lt(clip[1] * w));
        (right, below) = (right & x.gt(clip[2] * w), below & y.gt(clip[3] * w));
    }
    left | above | right | below
}
