//! Saving the pixels while a group is painted by itself.

use skc_sim::{Mode, Subgroup};

use super::painter::{Painter, Shelf, clear_pixels, color_of};
use super::{Args, COLUMNS};
use crate::layout::*;

/// A column's first word in the stack's buffer, at the painter's depth.
#[inline(always)]
fn far_word<M: Mode>(sg: Subgroup<M, 16>, args: Args, depth: u32, column: u32) -> u32 {
    (sg.index() * args.stack_levels + depth - NEAR_LEVELS) * STACK_LEVEL_WORDS + 4 * column * TILE_HEIGHT
}

#[inline(always)]
pub fn push<M: Mode>(sg: Subgroup<M, 16>, args: Args, painter: &mut Painter<M>, shelf: &mut Shelf<M>) {
    if let Some(saved) = shelf.saved.get_mut(painter.depth as usize) {
        *saved = Some(painter.pixels);
    } else {
        for (column, pixel) in (0..).zip(&painter.pixels) {
            sg.store_rows(args.stack, far_word(sg, args, painter.depth, column), *pixel);
        }
    }
    painter.pixels = clear_pixels(sg);
    painter.depth += 1;
}

#[inline(always)]
pub fn pop<M: Mode>(
    sg: Subgroup<M, 16>,
    args: Args,
    painter: &mut Painter<M>,
    shelf: &mut Shelf<M>,
    opacity: f32,
) {
    for shade in shelf.shades.insert(painter.pixels) {
        *shade = color_of(*shade);
    }
    painter.cover = [sg.splat(opacity); COLUMNS];
    painter.depth -= 1;
    if let Some(Some(saved)) = shelf.saved.get(painter.depth as usize) {
        painter.pixels = *saved;
    } else {
        for (column, pixel) in (0..).zip(&mut painter.pixels) {
            *pixel = sg.load_rows(args.stack, far_word(sg, args, painter.depth, column));
        }
    }
}
