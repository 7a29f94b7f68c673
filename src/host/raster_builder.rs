//! Describing rasters: which paths fill each, under which transform and clip.

use std::ops::Range;

use skc_kernels::layout::*;

use super::geometry::TILE;
use super::{Path, Rect, Tiles, Transform};
use crate::{Error, Result};

/// A raster may lie this far from the origin, in pixels; beyond it `f32` cannot place a subpixel.
const FARTHEST: f32 = 1e6;
/// Keeps rounding errors from taking an edge across the box round its path.
const MARGIN: f32 = 1.0 / 16.0;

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
    /// Those that can have a key. The raster's own tiles count from the first.
    pub tiles: Tiles,
}

/// Describes any number of rasters for [`Context::rasters`](super::Context::rasters).
#[derive(Default)]
pub struct RasterBuilder<'p> {
    pub(super) fills: Vec<Fill<'p>>,
    /// The paths of fills that lie outside their clips.
    pub(super) culled: Vec<&'p Path>,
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

    /// Adds a path's winding to the raster, within a clip in pixels. A path outside it costs nothing.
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
        if !(0..2).all(|axis| clip.min[axis] <= clip.max[axis]) {
            return Error::invalid("a clip is upside down or NaN");
        }
        let bounds = path.bounds.map_or(Rect::NOTHING, |bounds| transform.bounds(bounds).outset(MARGIN));
        let clip = clip.intersection(bounds);
        if clip.is_empty() {
            self.culled.push(path);
        } else {
            self.fills.push(Fill { path, transform, clip });
        }
        Ok(self)
    }

    /// Finishes the raster and starts the next. What its clips leave of it may span 16,384 pixels a
    /// side, from the corner of its first tile; a larger raster is an error, and is discarded.
    pub fn end(&mut self) -> Result<&mut Self> {
        let fills = self.ended_fills()..self.fills.len();
        let mut tiles = Tiles { min: [0; 2], max: [0; 2] };
        if let Some(area) = self.fills[fills.clone()].iter().map(|fill| fill.clip).reduce(Rect::union) {
            let corner = [0, 1].map(|axis| (area.min[axis] / TILE[axis]).floor());
            let extent = [0, 1].map(|axis| area.max[axis] - corner[axis] * TILE[axis]);
            if !(0..2).all(|axis| extent[axis] <= MAX_SIDE as f32 && area.min[axis].abs() <= FARTHEST) {
                self.fills.truncate(fills.start);
                return Error::invalid(format!(
                    "a raster must be clipped to {MAX_SIDE} pixels a side, within {FARTHEST} of the origin"
                ));
            }
            // An edge on the far side of the clip lies in the next pixel.
            let size = [0, 1].map(|axis| ((extent[axis] + MARGIN) / TILE[axis]) as i32 + 1);
            tiles = Tiles { min: [0; 2], max: size }.shifted(corner.map(|tile| tile as i32));
        }
        self.rasters.push(Planned { fills, tiles });
        Ok(self)
    }

    pub(super) fn ended_fills(&self) -> usize {
        self.rasters.last().map_or(0, |raster| raster.fills.end)
    }
}
