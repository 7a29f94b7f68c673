//! Gradients, and their operands and ramps as `render` takes them.

use std::sync::Arc;

use skc_kernels::layout::*;

use super::color::unit;
use super::{Color, Point, Transform};

/// What a gradient does beyond its ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u32)]
pub enum Spread {
    /// It keeps their colours.
    #[default]
    Pad = SPREAD_PAD,
    /// It starts again.
    Repeat = SPREAD_REPEAT,
    /// It runs back and forth.
    Reflect = SPREAD_REFLECT,
}

/// Where a gradient's offsets 0 and 1 lie.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Course {
    /// At two points. If they are the same, it is the last stop's colour everywhere.
    Linear([Point; 2]),
    /// On two circles, each a centre and a radius. What the cone through them misses stays clear.
    Radial([(Point, f32); 2]),
}

/// Colours that change smoothly over the plane.
#[derive(Clone, Debug, PartialEq)]
pub struct Gradient {
    /// Its geometry.
    pub course: Course,
    /// Any number of offsets from 0 to 1, each with its colour. One that goes back is moved up.
    pub stops: Arc<[(f32, Color)]>,
    /// What lies beyond them.
    pub spread: Spread,
    /// From the course's coordinates to those of what it paints.
    pub transform: Transform,
}

pub(super) type Interval = [f32; INTERVAL_WORDS as usize];

impl Gradient {
    /// Whether all of it hides what lies behind, as far as it reaches.
    pub fn is_opaque(&self) -> bool {
        self.stops.iter().all(|(_, color)| color.is_opaque())
    }

    pub(super) fn ramp(&self) -> Vec<Interval> {
        // Steeper than this, an interval is a step.
        const NARROWEST: f32 = 1e-6;
        let interval = |start, color: [f32; 4], slope: [f32; 4]| {
            let mut record = [start; _];
            record[INTERVAL_COLOR as usize..][..4].copy_from_slice(&color);
            record[INTERVAL_SLOPE as usize..][..4].copy_from_slice(&slope);
            record
        };
        // All that is padded in front has the place 0, so no stop may lie there.
        let (mut ramp, mut start) = (Vec::with_capacity(self.stops.len() + 2), f32::MIN_POSITIVE);
        ramp.push(interval(0.0, self.stops.first().map_or([0.0; 4], |(_, color)| color.0), [0.0; 4]));
        for (at, &(offset, Color(from))) in self.stops.iter().enumerate() {
            start = start.max(unit(offset));
            let (end, Color(to)) = self.stops.get(at + 1).copied().unwrap_or((0.0, Color(from)));
            let width = unit(end) - start;
            let slope =
                [0, 1, 2, 3].map(|at| if width >= NARROWEST { (to[at] - from[at]) / width } else { 0.0 });
            ramp.push(interval(start, from, slope));
        }
        ramp.push(interval(RAMP_OUTSIDE, [0.0; 4], [0.0; 4]));
        ramp
    }

    /// Its opcode and the operands that place it, given an affine transform to pixels.
    pub(super) fn placing(&self, to_pixels: Transform) -> (u32, Vec<f32>) {
        let [sx, shx, tx, shy, sy, ty, ..] = to_pixels.to_array().map(f64::from);
        let determinant = sx * sy - shx * shy;
        let back_x = [sy, -shx, shx * ty - sy * tx].map(|value| value / determinant);
        let back_y = [-shy, sx, shy * tx - sx * ty].map(|value| value / determinant);
        // A pixel's offset from `origin`, in the course's coordinates, dotted with a direction.
        let along = |origin: [f64; 2], [x, y]: [f64; 2]| {
            let [per_x, per_y, constant] = [0, 1, 2].map(|at| back_x[at] * x + back_y[at] * y);
            [per_x, per_y, constant - origin[0] * x - origin[1] * y]
        };
        let (Course::Linear([from, to]) | Course::Radial([(from, _), (to, _)])) = self.course;
        let (from, [x, y]) =
            (from.map(f64::from), [0, 1].map(|axis| f64::from(to[axis]) - f64::from(from[axis])));
        let length = (x * x + y * y).sqrt();

        let (opcode, operands) = match self.course {
            Course::Linear(_) => (
                OP_COLOR_FILL_GRADIENT_LINEAR,
                along(from, [x, y].map(|part| part / (length * length))).to_vec(),
            ),
            Course::Radial([(_, first), (_, last)]) => {
                let [first, last] = [first, last].map(f64::from);
                let size = length.max(first).max(last);
                let [x, y] =
                    if length > 0.0 { [x / length / size, y / length / size] } else { [1.0 / size, 0.0] };
                let (shift, growth) = (length / size, (last - first) / size);
                // A focus on the last circle rarely lies exactly on it.
                let cone =
                    Some(shift * shift - growth * growth).filter(|cone| cone.abs() > 1e-4 * shift * shift);
                let circles = [shift, first / size, growth, cone.unwrap_or(0.0)];
                (
                    OP_COLOR_FILL_GRADIENT_RADIAL,
                    [&along(from, [x, y])[..], &along(from, [-y, x]), &circles].concat(),
                )
            }
        };
        (opcode, operands.into_iter().map(|value| value as f32).collect())
    }
}
