//! Running a styling's commands on the tile's pixels.

use skc_sim::{F32, I32, Mode, Subgroup};

use super::area::Area;
use super::{Args, COLUMNS};
use crate::layout::*;

/// Premultiplied red, green and blue, then transmittance.
pub type Pixel<M> = [F32<M, 16>; 4];

pub struct Painter<M: Mode> {
    pub pixels: [Pixel<M>; COLUMNS],
    cover: [F32<M, 16>; COLUMNS],
    /// Premultiplied red, green, blue and alpha.
    paint: [f32; 4],
    /// The stack's first word for this tile, and its first free one.
    stack_base: u32,
    stack_top: u32,
}

#[inline(always)]
fn clear_pixel<M: Mode>(sg: Subgroup<M, 16>) -> Pixel<M> {
    [sg.splat(0.0), sg.splat(0.0), sg.splat(0.0), sg.splat(1.0)]
}

#[inline(always)]
pub fn start_painting<M: Mode>(sg: Subgroup<M, 16>, args: Args) -> Painter<M> {
    let stack_base = sg.index().wrapping_mul(args.stack_levels).wrapping_mul(STACK_LEVEL_WORDS);
    let pixels = [clear_pixel(sg); COLUMNS];
    Painter { pixels, cover: [sg.splat(0.0); COLUMNS], paint: [0.0; 4], stack_base, stack_top: stack_base }
}

#[inline(always)]
fn cover_of<M: Mode>(area: I32<M, 16>, even_odd: bool) -> F32<M, 16> {
    let covered = match even_odd {
        true => FULL_AREA - ((area.abs() & (2 * FULL_AREA - 1)) - FULL_AREA).abs(),
        false => area.abs().min(FULL_AREA),
    };
    covered.cast::<f32>() * (1.0 / FULL_AREA as f32)
}

#[inline(always)]
fn take_cover<M: Mode>(
    sg: Subgroup<M, 16>,
    args: Args,
    painter: &mut Painter<M>,
    area: Area<M>,
    even_odd: bool,
) {
    let mut sum = area.entering;
    if area.has_edges {
        let edges: [_; COLUMNS] = sg.load_rows(args.edges, 0);
        for (edges, cover) in edges.iter().zip(&mut painter.cover) {
            sum += *edges;
            *cover = cover_of(sum, even_odd);
        }
    } else {
        painter.cover = [cover_of(sum, even_odd); COLUMNS];
    }
}

/// Lays `amount` of a premultiplied colour behind a pixel.
#[inline(always)]
fn behind<M: Mode>([red, green, blue, clear]: Pixel<M>, color: Pixel<M>, amount: F32<M, 16>) -> Pixel<M> {
    let shown = clear * amount;
    [red + shown * color[0], green + shown * color[1], blue + shown * color[2], clear - shown * color[3]]
}

#[inline(always)]
fn is_opaque<M: Mode>(sg: Subgroup<M, 16>, painter: &Painter<M>) -> bool {
    let mut bits = sg.splat(0);
    for pixel in &painter.pixels {
        bits |= pixel[3].bitcast::<u32>();
    }
    !sg.any(bits.ne(0))
}

#[inline(always)]
fn push<M: Mode>(sg: Subgroup<M, 16>, args: Args, painter: &mut Painter<M>) {
    for (row, channel) in (0..).zip(painter.pixels.as_flattened()) {
        sg.store_row(args.stack, painter.stack_top.wrapping_add(row * TILE_HEIGHT), *channel);
    }
    painter.pixels = [clear_pixel(sg); COLUMNS];
    painter.stack_top = painter.stack_top.wrapping_add(STACK_LEVEL_WORDS);
}

#[inline(always)]
fn pop<M: Mode>(sg: Subgroup<M, 16>, args: Args, painter: &mut Painter<M>, opacity: f32) {
    painter.stack_top = painter.stack_top.wrapping_sub(STACK_LEVEL_WORDS);
    for (column, pixel) in (0..).zip(&mut painter.pixels) {
        let mut saved = *pixel;
        for (row, channel) in (4 * column..).zip(&mut saved) {
            *channel = sg.load_row(args.stack, painter.stack_top.wrapping_add(row * TILE_HEIGHT));
        }
        *pixel = behind(saved, [pixel[0], pixel[1], pixel[2], 1.0 - pixel[3]], sg.splat(opacity));
    }
}

/// Runs the list that starts at `next`. Returns whether no further layer can show.
#[inline(always)]
pub fn run_commands<M: Mode>(
    sg: Subgroup<M, 16>,
    args: Args,
    painter: &mut Painter<M>,
    area: Area<M>,
    mut next: u32,
) -> bool {
    let mut may_hide = false;
    loop {
        let command = sg.load_uniform(args.commands, next);
        next += 1;
        let [red, green, blue, alpha] = painter.paint;
        let paint = [sg.splat(red), sg.splat(green), sg.splat(blue), sg.splat(alpha)];
        match COMMAND_OPCODE.get(command) {
            OP_COVER_NONZERO => take_cover(sg, args, painter, area, false),
            OP_COVER_EVENODD => take_cover(sg, args, painter, area, true),
            OP_COLOR_FILL_SOLID => {
                for channel in &mut painter.paint {
                    *channel = sg.load_uniform(args.commands.cast(), next);
                    next += 1;
                }
            }
            OP_BLEND_OVER => {
                for (pixel, cover) in painter.pixels.iter_mut().zip(&painter.cover) {
                    *pixel = behind(*pixel, paint, *cover);
                }
            }
            OP_BACKGROUND_OVER => {
                for pixel in &mut painter.pixels {
                    *pixel = behind(*pixel, paint, sg.splat(1.0));
                }
            }
            OP_COLOR_ACC_TEST_OPACITY => may_hide = painter.stack_top == painter.stack_base,
            OP_GROUP_PUSH => push(sg, args, painter),
            OP_GROUP_POP => {
                pop(sg, args, painter, sg.load_uniform(args.commands.cast(), next));
                next += 1;
            }
            _ => {}
        }
        if COMMAND_LAST.get(command) != 0 {
            return may_hide && is_opaque(sg, painter);
        }
    }
}
