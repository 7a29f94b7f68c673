//! Cutting edges at pixel borders. Any piece can be computed alone, from its number.
//!
//! An edge is first mirrored so that it runs towards larger `u` and `v`, and faster along `u`.

use skc_sim::{F32, I32, Mask, Mode, Subgroup, U32};

use super::clip::Edge;
use crate::layout::*;
use crate::twins::expansion::Items;

/// The part of an edge within one pixel.
pub struct Piece<M: Mode> {
    pub tts: U32<M, 16>,
    /// Its tile, as in a TTRK's high word.
    pub tile: U32<M, 16>,
    /// Whether it has any height, and so any effect.
    pub counts: Mask<M, 16>,
}

/// One axis of a mirrored edge.
#[derive(Clone, Copy)]
struct Axis<M: Mode> {
    start: I32<M, 16>,
    length: I32<M, 16>,
    /// The pixel borders strictly between the ends.
    borders: I32<M, 16>,
}

#[inline(always)]
fn axis<M: Mode>(from: I32<M, 16>, to: I32<M, 16>) -> Axis<M> {
    let (start, length) = (to.lt(from).select(-from, from), (to - from).abs());
    Axis {
        start,
        length,
        borders: (((start + length - 1) >> SUBPIXEL_BITS) - (start >> SUBPIXEL_BITS)).max(0),
    }
}

/// The start of the pixel that lies `borders` further on.
#[inline(always)]
fn border<M: Mode>(axis: Axis<M>, borders: I32<M, 16>) -> I32<M, 16> {
    ((axis.start >> SUBPIXEL_BITS) + borders) << SUBPIXEL_BITS
}

#[inline(always)]
pub fn piece_count<M: Mode>([x0, y0, x1, y1]: Edge<M>) -> U32<M, 16> {
    y0.eq(y1).select(0, axis(x0, x1).borders + axis(y0, y1).borders + 1).bitcast()
}

/// How many of the first `k` borders lie across `v`. After `k` borders the edge is in a pixel on a
/// known diagonal, and where it meets that diagonal tells which. `share` is at most a half, so the
/// count never rises by two, however it rounds.
#[inline(always)]
fn v_borders_among<M: Mode>(u: Axis<M>, v: Axis<M>, share: F32<M, 16>, k: I32<M, 16>) -> I32<M, 16> {
    let (u_inset, v_inset) = (u.start & (SUBPIXELS - 1), v.start & (SUBPIXELS - 1));
    let to_diagonal = ((k + 1) << SUBPIXEL_BITS) - u_inset - v_inset;
    let along_v = (to_diagonal.cast::<f32>() * share).cast::<i32>();
    ((along_v + v_inset) >> SUBPIXEL_BITS).clamp((k - u.borders).max(0), k.min(v.borders))
}

/// Where the edge crosses its `k`th border, given how many lay across `v` before and after it.
#[inline(always)]
fn crossing<M: Mode>(
    u: Axis<M>,
    v: Axis<M>,
    k: I32<M, 16>,
    before: I32<M, 16>,
    after: I32<M, 16>,
) -> [I32<M, 16>; 2] {
    let (corner_u, corner_v, across_v) = (border(u, k - after), border(v, after), after.gt(before));
    let travelled = across_v.select(corner_v - v.start, corner_u - u.start).cast::<f32>();
    let rise = across_v.select(u.length, v.length).cast::<f32>();
    let run = across_v.select(v.length, u.length).max(1).cast::<f32>();
    let other = (travelled * rise / run).rint().cast::<i32>();
    [
        across_v.select((u.start + other).clamp(corner_u, corner_u + SUBPIXELS), corner_u),
        across_v.select(corner_v, (v.start + other).clamp(corner_v, corner_v + SUBPIXELS)),
    ]
}

#[inline(always)]
pub fn piece_of<M: Mode>(sg: Subgroup<M, 16>, mut edge: Edge<M>, item: Items<M, 16>) -> Piece<M> {
    for coordinate in &mut edge {
        *coordinate = sg.shuffle(*coordinate, item.source);
    }
    let [x0, y0, x1, y1] = edge;
    let steep = (y1 - y0).abs().gt((x1 - x0).abs());
    let u = axis(steep.select(y0, x0), steep.select(y1, x1));
    let v = axis(steep.select(x0, y0), steep.select(x1, y1));
    let share = v.length.cast::<f32>() / (u.length + v.length).cast::<f32>();

    let k = item.number.bitcast::<i32>();
    let previous = v_borders_among(u, v, share, k - 1);
    let current = v_borders_among(u, v, share, k);
    let next = v_borders_among(u, v, share, k + 1);
    let ([start_u, start_v], [end_u, end_v]) =
        (crossing(u, v, k, previous, current), crossing(u, v, k + 1, current, next));
    let (is_first, is_last) = (k.eq(0), k.eq(u.borders + v.borders));
    let (start_u, start_v) = (is_first.select(u.start, start_u), is_first.select(v.start, start_v));
    let (end_u, end_v) =
        (is_last.select(u.start + u.length, end_u), is_last.select(v.start + v.length, end_v));

    // Clipped coordinates are never negative, so the absolute value undoes the mirror.
    let (start_x, start_y) = (steep.select(start_v, start_u).abs(), steep.select(start_u, start_v).abs());
    let (end_x, end_y) = (steep.select(end_v, end_u).abs(), steep.select(end_u, end_v).abs());
    encode([start_x, start_y, end_x, end_y], item.valid)
}

#[inline(always)]
fn encode<M: Mode>([x0, y0, x1, y1]: Edge<M>, valid: Mask<M, 16>) -> Piece<M> {
    const ACROSS: u32 = TILE_WIDTH << SUBPIXEL_BITS;
    const DOWN: u32 = TILE_HEIGHT << SUBPIXEL_BITS;
    let (x, y, dy) = (x0.min(x1).bitcast::<u32>(), y0.min(y1).bitcast::<u32>(), y1 - y0);
    let tts = TTS_TX.put(x & (ACROSS - 1))
        | TTS_SX.put((x1 - x0).abs().bitcast::<u32>())
        | TTS_TY.put(y & (DOWN - 1))
        | TTS_DY.put(dy.gt(0).select(dy - 1, dy).bitcast::<u32>());
    Piece {
        tts,
        tile: TTRK_X.put(x >> ACROSS.ilog2()) | TTRK_Y.put(y >> DOWN.ilog2()),
        counts: valid & dy.ne(0),
    }
}
