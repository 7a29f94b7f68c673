//! Describing rasters: which paths fill each, under which transform and clip.

use std::ops::Range;

use skc_kernels::layout::*;

use super::{Path, Rect, Transform};
use crate::{Error, Result};

/// A clip may lie this far from the origin, in pixels; beyond it `f32` cannot place a subpixel.
const FARTHEST_CLIP: f32 = 1e6;
const TILE: [f32; 2] = [TILE_WIDTH as f32, TILE_HEIGHT as f32];

/// Which kernels rasterize. The rasters are the same either way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rasterizer {
    /// `rasterize_all`
    #[default]
    All,
    /// The five kernels for one type of segment each.
    PerType,
}

pub(super) struct Fill<'p> {
    pub path: &'p Path,
    transform: Transform,
    clip: Rect,
}

impl Fill<'_> {
    /// The fill's record, in subpixels from its raster's corner.
    pub fn record(&self, corner: [i32; 2], raster: u32) -> [u32; FILL_WORDS as usize] {
        let ([left, top], scale) = ([0, 1].map(|axis| corner[axis] as f32 * TILE[axis]), SUBPIXELS as f32);
        let transform = self.transform.then_translate(-left, -top).then_scale(scale, scale).to_array();
        let clip = [self.clip.min, self.clip.max].map(|[x, y]| [(x - left) * scale, (y - top) * scale]);
        let mut record = [raster; _];
        record[FILL_TRANSFORM as usize..][..8].copy_from_slice(bytemuck::cast_slice(&transform));
        record[FILL_CLIP as usize..][..4].copy_from_slice(bytemuck::cast_slice(&clip));
        record
    }
}

pub(super) struct Planned {
    pub fills: Range<usize>,
    /// The tile that the raster's own tiles count from, and the last one that can have a key.
    pub corner: [i32; 2],
    pub last_tile: [u32; 2],
}

/// Describes any number of rasters for [`Context::rasters`](super::Context::rasters).
#[derive(Default)]
pub struct RasterBuilder<'p> {
    pub(super) fills: Vec<Fill<'p>>,
    pub(super) rasters: Vec<Planned>,
    pub(super) rasterizer: Rasterizer,
}

impl<'p> RasterBuilder<'p> {
    /// A builder with no rasters.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses the kernels for all its rasters.
    pub fn use_rasterizer(&mut self, rasterizer: Rasterizer) -> &mut Self {
        self.rasterizer = rasterizer;
        self
    }

    /// Adds a path's winding to the raster, within a clip in pixels.
    pub fn fill(&mut self, path: &'p Path, transform: Transform, clip: Rect) -> Result<&mut Self> {
        if !transform
            .then_scale(SUBPIXELS as f32, SUBPIXELS as f32)
            .to_array()
            .iter()
            .all(|value| value.is_finite())
        {
            return Error::invalid("a transform is infinite or NaN");
        }
        let in_front = |[x, y]: [f32; 2]| {
            (MIN_WEIGHT..=MAX_WEIGHT).contains(&(transform.w0 * x + transform.w1 * y + 1.0))
        };
        if !path.bounds.is_none_or(|bounds| bounds.corners().into_iter().all(in_front)) {
            return Error::invalid("a perspective transform takes part of a path to or beyond the horizon");
        }
        if !(0..2).all(|axis| [-FARTHEST_CLIP, clip.min[axis], clip.max[axis], FARTHEST_CLIP].is_sorted()) {
            return Error::invalid(format!(
                "a clip must be upright and within {FARTHEST_CLIP} pixels of the origin"
            ));
        }
        self.fills.push(Fill { path, transform, clip });
        Ok(self)
    }

    /// Finishes the raster and starts the next. Its clips together may span 16,384 pixels a side, from
    /// the corner of their first tile; a larger raster is an error, and is discarded.
    pub fn end(&mut self) -> Result<&mut Self> {
        let fills = self.ended_fills()..self.fills.len();
        let mut area = if fills.is_empty() { Rect::of_size(0, 0) } else { Rect::NOTHING };
        self.fills[fills.clone()]
            .iter()
            .flat_map(|fill| [fill.clip.min, fill.clip.max])
            .for_each(|point| area.include(point));
        let corner = [0, 1].map(|axis| (area.min[axis] / TILE[axis]).floor());
        let extent = [0, 1].map(|axis| area.max[axis] - corner[axis] * TILE[axis]);
        if extent.iter().any(|&side| side > MAX_SIDE as f32) {
            self.fills.truncate(fills.start);
            return Error::invalid(format!("a raster's clips span more than {MAX_SIDE} pixels"));
        }
        let last_tile = [0, 1].map(|axis| (extent[axis].ceil() / TILE[axis]) as u32);
        self.rasters.push(Planned { fills, corner: corner.map(|tile| tile as i32), last_tile });
        Ok(self)
    }

    pub(super) fn ended_fills(&self) -> usize {
        self.rasters.last().map_or(0, |raster| raster.fills.end)
    }
}
