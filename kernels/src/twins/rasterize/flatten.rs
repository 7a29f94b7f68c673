//! Replacing curves by lines.

use skc_sim::{F32, Mode, Subgroup, U32};

use super::segments::{Control, Curves, Line};
use crate::layout::*;
use crate::twins::expansion::{Expansion, items};

#[inline(always)]
fn norm<M: Mode>(x: F32<M, 16>, y: F32<M, 16>) -> F32<M, 16> {
    (x * x + y * y).sqrt()
}

/// A control point as seen from the curve's start.
#[inline(always)]
fn from_start<M: Mode>([x, y, w]: Control<M>, chord: Line<M>) -> Control<M> {
    [x - chord[0] * w, y - chord[1] * w, w]
}

#[inline(always)]
fn distance_to<M: Mode>([x, y, w]: Control<M>) -> F32<M, 16> {
    norm(x, y) / w
}

/// Bounds the second derivative near three control points, for a curve within `radius` of its start.
#[inline(always)]
fn bend<M: Mode>(a: Control<M>, b: Control<M>, c: Control<M>, radius: F32<M, 16>) -> F32<M, 16> {
    norm(a[0] - b[0] + (c[0] - b[0]), a[1] - b[1] + (c[1] - b[1]))
        + radius * (a[2] - b[2] + (c[2] - b[2])).abs()
}

/// Wang's formula, in Zheng and Sederberg's form for rational curves.
#[inline(always)]
pub fn line_count<M: Mode>(Curves { chord, controls: [c0, c1, c2, c3] }: Curves<M>) -> U32<M, 16> {
    let [c0, c1, c2, c3] =
        [from_start(c0, chord), from_start(c1, chord), from_start(c2, chord), from_start(c3, chord)];
    let radius = distance_to(c1).max(distance_to(c2)).max(distance_to(c3));
    let most_bend = bend(c0, c1, c2, radius).max(bend(c1, c2, c3, radius));
    let least_weight = c0[2].min(c1[2]).min(c2[2].min(c3[2])).max(MIN_WEIGHT);
    let count = (most_bend * 0.75 / (least_weight * FLATNESS)).sqrt().ceil();
    count.min(MAX_CURVE_LINES).max(1.0).cast::<i32>().bitcast()
}

#[inline(always)]
fn point_at<M: Mode>([c0, c1, c2, c3]: [Control<M>; 4], t: F32<M, 16>) -> [F32<M, 16>; 2] {
    let s = 1.0 - t;
    let [b0, b1, b2, b3] = [s * s * s, s * s * t * 3.0, s * t * t * 3.0, t * t * t];
    let mut sum = c0;
    for axis in 0..3 {
        sum[axis] = c0[axis] * b0 + c1[axis] * b1 + (c2[axis] * b2 + c3[axis] * b3);
    }
    let w = sum[2].max(MIN_WEIGHT * MIN_WEIGHT);
    [(sum[0] / w).clamp(-MAX_COORDINATE, MAX_COORDINATE), (sum[1] / w).clamp(-MAX_COORDINATE, MAX_COORDINATE)]
}

/// Sixteen of the batch's lines, from `first` on. Lanes beyond the last get a line of no length.
#[inline(always)]
pub fn flatten<M: Mode>(
    sg: Subgroup<M, 16>,
    mut curves: Curves<M>,
    count: U32<M, 16>,
    lines: Expansion<M, 16>,
    first: u32,
) -> Line<M> {
    let item = items(sg, lines, first);
    let count = sg.shuffle(count, item.source).bitcast::<i32>().cast::<f32>();
    for value in curves.chord.iter_mut().chain(curves.controls.as_flattened_mut()) {
        *value = sg.shuffle(*value, item.source);
    }
    let Curves { chord, controls } = curves;

    let number = item.number.bitcast::<i32>().cast::<f32>();
    let ([x0, y0], [x1, y1]) =
        (point_at(controls, number / count), point_at(controls, (number + 1.0) / count));
    let (is_first, is_last) = (number.eq(0.0), (number + 1.0).eq(count));
    let (x0, y0) = (is_first.select(chord[0], x0), is_first.select(chord[1], y0));
    let (x1, y1) = (is_last.select(chord[2], x1), is_last.select(chord[3], y1));
    [item.valid.select(x0, x1), item.valid.select(y0, y1), x1, y1]
}
