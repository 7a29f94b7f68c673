//! What a lane keeps for its row of pixels. Gen9 has too few registers for the rows, so the twin has
//! them in local memory; as no lane touches another's, here they are plain values.

use skc_sim::{F32, Mode, Subgroup};

use super::COLUMNS;
use crate::layout::*;

/// Premultiplied red, green and blue, then transmittance.
pub type Pixel<M> = [F32<M, 16>; 4];
/// Premultiplied red, green, blue and alpha.
pub type Color<M> = [F32<M, 16>; 4];
pub type Row<T> = [T; COLUMNS];

/// What every layer needs.
pub struct Painter<M: Mode> {
    pub pixels: Row<Pixel<M>>,
    pub cover: Row<F32<M, 16>>,
    /// Premultiplied red, green, blue and alpha, unless the paint is shaded.
    pub paint: [f32; 4],
    /// Whether all columns are still alike.
    pub is_flat: bool,
    pub depth: u32,
    /// The tile's first pixel.
    pub left: u32,
    pub top: u32,
}

/// What only some layers need.
pub struct Shelf<M: Mode> {
    pub accumulator: Row<F32<M, 16>>,
    pub mask: Row<F32<M, 16>>,
    /// The paint, if it is shaded: different from pixel to pixel.
    pub shades: Option<Row<Color<M>>>,
    pub saved: [Option<Row<Pixel<M>>>; NEAR_LEVELS as usize],
}

#[inline(always)]
pub fn splat_color<M: Mode>(sg: Subgroup<M, 16>, [red, green, blue, alpha]: [f32; 4]) -> Color<M> {
    [sg.splat(red), sg.splat(green), sg.splat(blue), sg.splat(alpha)]
}

#[inline(always)]
pub fn clear_pixels<M: Mode>(sg: Subgroup<M, 16>) -> Row<Pixel<M>> {
    [splat_color(sg, [0.0, 0.0, 0.0, 1.0]); COLUMNS]
}

#[inline(always)]
pub fn start_painting<M: Mode>(sg: Subgroup<M, 16>, left: u32, top: u32) -> Painter<M> {
    let cover = [sg.splat(0.0); COLUMNS];
    Painter { pixels: clear_pixels(sg), cover, paint: [0.0; 4], is_flat: true, depth: 0, left, top }
}

#[inline(always)]
pub fn empty_shelf<M: Mode>(sg: Subgroup<M, 16>) -> Shelf<M> {
    let zeros = [sg.splat(0.0); COLUMNS];
    Shelf { accumulator: zeros, mask: zeros, shades: None, saved: [const { None }; _] }
}

/// Puts the paint on the shelf, if it is not there yet.
#[inline(always)]
pub fn shade<'a, M: Mode>(
    sg: Subgroup<M, 16>,
    paint: [f32; 4],
    shades: &'a mut Option<Row<Color<M>>>,
) -> &'a mut Row<Color<M>> {
    match shades {
        Some(shades) => shades,
        None => shades.insert([splat_color(sg, paint); COLUMNS]),
    }
}

/// Adds `amount` of a colour to a pixel.
#[inline(always)]
pub fn added<M: Mode>([red, green, blue, clear]: Pixel<M>, color: Color<M>, amount: F32<M, 16>) -> Pixel<M> {
    [red + amount * color[0], green + amount * color[1], blue + amount * color[2], clear - amount * color[3]]
}

/// Lays `amount` of it behind the pixel.
#[inline(always)]
pub fn behind<M: Mode>(pixel: Pixel<M>, color: Color<M>, amount: F32<M, 16>) -> Pixel<M> {
    added(pixel, color, pixel[3] * amount)
}

#[inline(always)]
pub fn color_of<M: Mode>([red, green, blue, clear]: Pixel<M>) -> Color<M> {
    [red, green, blue, 1.0 - clear]
}
