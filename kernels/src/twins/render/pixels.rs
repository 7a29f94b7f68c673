//! Writing the tile as RGBA8 with straight alpha.

use skc_sim::{F32, Mode, Subgroup, U32};

use super::painter::{Painter, Pixel};
use super::{Args, COLUMNS};
use crate::layout::*;

/// Adding 2^23 leaves the nearest whole number in a float's low bits.
#[inline(always)]
fn to_byte<M: Mode>(value: F32<M, 16>) -> U32<M, 16> {
    (value.clamp(0.0, 255.0) + 8_388_608.0).bitcast::<u32>() & 0xFF
}

#[inline(always)]
fn to_rgba<M: Mode>([red, green, blue, clear]: Pixel<M>) -> U32<M, 16> {
    let alpha = 1.0 - clear;
    let (alpha_byte, scale) = (to_byte(alpha * 255.0), 255.0 / alpha.max(0.001));
    let rgba =
        to_byte(red * scale) | to_byte(green * scale) << 8 | to_byte(blue * scale) << 16 | alpha_byte << 24;
    alpha_byte.eq(0).select(0, rgba)
}

#[inline(always)]
pub fn store_pixels<M: Mode>(sg: Subgroup<M, 16>, args: Args, painter: &Painter<M>) {
    let mut rgba = [to_rgba(painter.pixels[0]); COLUMNS];
    if !painter.is_flat {
        for (rgba, pixel) in rgba.iter_mut().zip(&painter.pixels).skip(1) {
            *rgba = to_rgba(*pixel);
        }
    }
    let (left, y) = (painter.left, sg.lane() + painter.top);
    let (inside, first) = (sg.when(y.lt(args.height)), (y - args.first_row) * args.width + left);
    if left + TILE_WIDTH <= args.width {
        inside.store_vector(args.pixels, first, rgba);
    } else {
        for (column, rgba) in (0..args.width.saturating_sub(left)).zip(rgba) {
            inside.store(args.pixels, first + column, rgba);
        }
    }
}
