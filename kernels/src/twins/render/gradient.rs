//! Shading the paint: each pixel's centre has a place on a ramp of colours.

use skc_sim::{F32, Mode, Subgroup};

use super::painter::{Color, Painter, Row, Shelf, shade};
use super::{Args, COLUMNS};
use crate::layout::*;
use crate::twins::words::load_words;

type Places<M> = Row<F32<M, 16>>;

/// Brings a place to between 0 and 1. A NaN gives 0.
#[inline(always)]
fn spread_out<M: Mode>(place: F32<M, 16>, spread: u32) -> F32<M, 16> {
    let place = match spread {
        SPREAD_REPEAT => place - place.floor(),
        SPREAD_REFLECT => (place - 2.0 * (place * 0.5).rint()).abs(),
        _ => place,
    };
    place.clamp(0.0, 1.0)
}

#[inline(always)]
fn place_linearly<M: Mode>(
    sg: Subgroup<M, 16>,
    args: Args,
    (x, y): (f32, F32<M, 16>),
    spread: u32,
    operands: u32,
) -> Places<M> {
    let line: [f32; 3] = load_words(sg, args.commands.cast(), operands);
    let mut places = [y; COLUMNS];
    for (column, place) in places.iter_mut().enumerate() {
        *place = spread_out((x + column as f32) * line[0] + (y * line[1] + line[2]), spread);
    }
    places
}

/// Solves `cone * t^2 - 2 * b * t + c = 0` in a way that stays accurate as `cone` nears 0.
#[inline(always)]
fn place_radially<M: Mode>(
    sg: Subgroup<M, 16>,
    args: Args,
    (x, y): (f32, F32<M, 16>),
    spread: u32,
    operands: u32,
) -> Places<M> {
    let [sx, shx, tx, shy, sy, ty, shift, radius, growth, cone]: [f32; 10] =
        load_words(sg, args.commands.cast(), operands);
    let mut places = [y; COLUMNS];
    for (column, out) in places.iter_mut().enumerate() {
        let (u, v) = ((x + column as f32) * sx + (y * shx + tx), (x + column as f32) * shy + (y * sy + ty));
        let (b, c) = (u * shift + radius * growth, u * u + v * v - radius * radius);
        let square = b * b - c * cone;
        let root = square.max(0.0).sqrt();
        let q = b.lt(0.0).select(b - root, b + root);
        let near = c / q;
        let far = if cone == 0.0 { near } else { q * (1.0 / cone) };
        let high = near.max(far);
        let place = (high * growth + radius).ge(0.0).select(high, near.min(far));
        let is_reached = square.ge(0.0) & (place * growth + radius).ge(0.0);
        *out = is_reached.select(spread_out(place, spread), RAMP_OUTSIDE);
    }
    places
}

#[inline(always)]
fn interval_start<M: Mode>(sg: Subgroup<M, 16>, args: Args, ramp: u32, interval: u32) -> f32 {
    sg.load_uniform(args.commands.cast(), ramp + interval * INTERVAL_WORDS + INTERVAL_START)
}

/// Each pixel takes the last interval that starts at or before its place. The twin searches lane by
/// lane; this visits the intervals that the tile spans, which spares the gathers.
#[inline(always)]
fn look_up<M: Mode>(
    sg: Subgroup<M, 16>,
    args: Args,
    places: &Places<M>,
    shades: &mut Row<Color<M>>,
    ramp: u32,
    intervals: u32,
    opacity: f32,
) {
    // Places are never negative, so they order as their bits do.
    let (mut least, mut most) = (sg.splat(u32::MAX), sg.splat(0));
    for place in places {
        (least, most) = (least.min(place.bitcast::<u32>()), most.max(place.bitcast::<u32>()));
    }
    let (least, most) = (f32::from_bits(sg.reduce_min(least)), f32::from_bits(sg.reduce_max(most)));

    let (mut first, mut left) = (0, intervals);
    while left > 1 {
        first += if interval_start(sg, args, ramp, first + left / 2) <= least { left / 2 } else { 0 };
        left -= left / 2;
    }
    for interval in first..intervals {
        let start = interval_start(sg, args, ramp, interval);
        if start > most {
            break;
        }
        let record = ramp + interval * INTERVAL_WORDS;
        let color: [f32; 4] = load_words(sg, args.commands.cast(), record + INTERVAL_COLOR);
        let slope: [f32; 4] = load_words(sg, args.commands.cast(), record + INTERVAL_SLOPE);
        for (&place, shade) in places.iter().zip(&mut *shades) {
            let (along, inside) = (place - start, place.ge(start));
            let alpha = (along * slope[3] + color[3]) * opacity;
            for channel in 0..3 {
                shade[channel] =
                    inside.select((along * slope[channel] + color[channel]) * alpha, shade[channel]);
            }
            shade[3] = inside.select(alpha, shade[3]);
        }
    }
}

#[inline(always)]
pub fn shade_gradient<M: Mode>(
    sg: Subgroup<M, 16>,
    args: Args,
    painter: &mut Painter<M>,
    shelf: &mut Shelf<M>,
    is_radial: bool,
    operands: u32,
) {
    let [spread, ramp, intervals, opacity] = load_words(sg, args.commands, operands);
    let centre = (painter.left as f32 + 0.5, (sg.lane() + painter.top).bitcast::<i32>().cast::<f32>() + 0.5);
    let places = match is_radial {
        true => place_radially(sg, args, centre, spread, operands + 4),
        false => place_linearly(sg, args, centre, spread, operands + 4),
    };
    look_up(
        sg,
        args,
        &places,
        shade(sg, painter.paint, &mut shelf.shades),
        ramp,
        intervals,
        f32::from_bits(opacity),
    );
    painter.is_flat = false;
}
