//! Running a styling's commands on the tile's pixels.

use skc_sim::{F32, I32, Mode, Subgroup};

use super::area::Area;
use super::gradient::shade_gradient;
use super::mix::{in_front, mask_of};
use super::painter::{Painter, Shelf, added, behind, clear_pixels, shade, splat_color};
use super::stack::{pop, push};
use super::{Args, COLUMNS};
use crate::layout::*;
use crate::twins::words::load_words;

macro_rules! each_column {
    ($column:ident, $step:expr) => {
        for $column in 0..COLUMNS {
            $step;
        }
    };
}

/// What the tile does after a list.
pub enum Next {
    GoOn,
    LeaveGroups,
    Finish,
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
        painter.is_flat = false;
    } else {
        painter.cover = [cover_of(sum, even_odd); COLUMNS];
    }
}

#[inline(always)]
fn blend_over<M: Mode>(sg: Subgroup<M, 16>, painter: &mut Painter<M>, shelf: &Shelf<M>) {
    if let Some(shades) = &shelf.shades {
        each_column!(at, painter.pixels[at] = behind(painter.pixels[at], shades[at], painter.cover[at]));
    } else {
        let paint = splat_color(sg, painter.paint);
        each_column!(at, painter.pixels[at] = behind(painter.pixels[at], paint, painter.cover[at]));
    }
}

/// The rarer commands that use the paint.
#[inline(always)]
fn use_paint<M: Mode>(
    sg: Subgroup<M, 16>,
    painter: &mut Painter<M>,
    shelf: &mut Shelf<M>,
    opcode: u32,
    choice: u32,
) {
    let shades = shade(sg, painter.paint, &mut shelf.shades);
    for (at, pixel) in painter.pixels.iter_mut().enumerate() {
        let (color, cover) = (shades[at], painter.cover[at]);
        match opcode {
            OP_BLEND_PLUS => *pixel = added(*pixel, color, cover.min(pixel[3])),
            OP_BLEND_MULTIPLY => {
                for channel in 0..3 {
                    pixel[channel] *= 1.0 - cover * (color[3] - color[channel]);
                }
            }
            OP_BLEND_KNOCKOUT => {
                let fresh = (1.0 - shelf.accumulator[at]) * cover;
                shelf.accumulator[at] += fresh;
                *pixel = added(*pixel, color, fresh);
            }
            OP_BLEND_MIX => *pixel = in_front(*pixel, color, cover, choice),
            _ => shelf.mask[at] = mask_of(color, choice) * cover,
        }
    }
}

#[inline(always)]
fn is_opaque<M: Mode>(sg: Subgroup<M, 16>, painter: &Painter<M>) -> bool {
    let mut bits = sg.splat(0);
    each_column!(at, bits |= painter.pixels[at][3].bitcast::<u32>());
    !sg.any(bits.ne(0))
}

/// Runs the list that starts at `next`.
#[inline(always)]
pub fn run_commands<M: Mode>(
    sg: Subgroup<M, 16>,
    args: Args,
    painter: &mut Painter<M>,
    shelf: &mut Shelf<M>,
    area: Area<M>,
    mut next: u32,
) -> Next {
    let (mut may_hide, mut finishes) = (false, false);
    loop {
        let command = sg.load_uniform(args.commands, next);
        let (opcode, operands, count) =
            (COMMAND_OPCODE.get(command), next + 1, COMMAND_OPERANDS.get(command));
        next = operands + count;
        let (cover, accumulator, mask) = (&mut painter.cover, &mut shelf.accumulator, &mut shelf.mask);
        match opcode {
            OP_COVER_NONZERO => take_cover(sg, args, painter, area, false),
            OP_COVER_EVENODD => take_cover(sg, args, painter, area, true),
            OP_COVER_CRISP => each_column!(at, cover[at] = cover[at].ge(0.5).select(1.0, 0.0)),
            OP_COVER_ACCUMULATE => each_column!(at, accumulator[at] += (1.0 - accumulator[at]) * cover[at]),
            OP_COVER_MASK => each_column!(at, cover[at] *= mask[at]),
            OP_COVER_WIP_ZERO => *cover = [sg.splat(0.0); COLUMNS],
            OP_COVER_ACC_ZERO => *accumulator = [sg.splat(0.0); COLUMNS],
            OP_COVER_MASK_ZERO => *mask = [sg.splat(0.0); COLUMNS],
            OP_COVER_MASK_ONE => *mask = [sg.splat(1.0); COLUMNS],
            OP_COVER_MASK_INVERT => each_column!(at, mask[at] = 1.0 - mask[at]),
            OP_COVER_WIP_MOVE_TO_MASK => *mask = *cover,
            OP_COVER_ACC_MOVE_TO_MASK => *mask = *accumulator,
            OP_COLOR_FILL_SOLID => {
                painter.paint = load_words(sg, args.commands.cast(), operands);
                shelf.shades = None;
            }
            OP_COLOR_FILL_GRADIENT_LINEAR | OP_COLOR_FILL_GRADIENT_RADIAL => {
                shade_gradient(sg, args, painter, shelf, opcode == OP_COLOR_FILL_GRADIENT_RADIAL, operands);
            }
            OP_COLOR_WIP_ZERO => {
                painter.paint = [0.0; 4];
                shelf.shades = None;
            }
            OP_COLOR_ACC_ZERO => painter.pixels = clear_pixels(sg),
            OP_BLEND_OVER => blend_over(sg, painter, shelf),
            OP_BLEND_PLUS
            | OP_BLEND_MULTIPLY
            | OP_BLEND_KNOCKOUT
            | OP_BLEND_MIX
            | OP_COLOR_WIP_MOVE_TO_MASK => {
                let choice = if count > 0 { sg.load_uniform(args.commands, operands) } else { 0 };
                use_paint(sg, painter, shelf, opcode, choice);
            }
            OP_BACKGROUND_OVER => {
                let color = splat_color(sg, load_words(sg, args.commands.cast(), operands));
                each_column!(at, painter.pixels[at] = behind(painter.pixels[at], color, sg.splat(1.0)));
            }
            OP_SURFACE_COMPOSITE => finishes = true,
            OP_COLOR_ACC_TEST_OPACITY => may_hide = painter.depth == 0,
            OP_GROUP_PUSH => push(sg, args, painter, shelf),
            OP_GROUP_POP => pop(sg, args, painter, shelf, sg.load_uniform(args.commands.cast(), operands)),
            _ => {}
        }
        if COMMAND_LAST.get(command) != 0 {
            break;
        }
    }
    match may_hide && is_opaque(sg, painter) {
        _ if finishes => Next::Finish,
        true => Next::LeaveGroups,
        false => Next::GoOn,
    }
}
