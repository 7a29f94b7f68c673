//! Describing rasters: which paths fill each, under which transform and clip.

use std::ops::Range;

use skc_kernels::layout::*;

use super::breadth::Turns;
use super::geometry::TILE;
use super::path_builder::Extent;
use super::{Context, Path, Raster, Rasters, Rect, Tiles, Transform};
use crate::{Error, Result};

/// A raster may lie this far from the origin, in pixels; beyond it `f32` cannot place a subpixel.
const FARTHEST: f32 = 1e6;
/// Keeps rounding errors from taking an edge across the box round its path.
const MARGIN: f32 = 1.0 / 16.0;

/// However short they are, a batch's segments make about so many pieces.
const BATCH_WALK: u64 = 8;
/// `place` covers so many tiles in the time that `prefix` takes for a piece.
const TILES_A_PIECE: u64 = 4;

/// Which kernels rasterize. The rasters are the same either way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rasterizer {
    /// `rasterize_all`
    #[default]
    All,
    /// The five kernels for one type of segment each.
    PerType,
}

/// A fill of the raster that has not ended.
struct Open {
    path: u32,
    extent: Extent,
    transform: Transform,
    clip: Rect,
}

pub(super) struct Fill {
    /// Its path's number among those of the plan.
    pub path: u32,
    pub batches: u32,
    /// About how many pieces its longest batch is cut into, and all of them.
    pub most_pieces: u32,
    pieces: u32,
    /// Without the words that depend on the cohort.
    pub record: [u32; FILL_WORDS as usize],
}

impl Open {
    /// The fill in subpixels from its raster's corner.
    fn in_raster(self, corner: [i32; 2]) -> Fill {
        let Self { path, extent, transform, clip: Rect { min, max } } = self;
        let stretch =
            (transform.sx.abs() + transform.shy.abs()).max(transform.shx.abs() + transform.sy.abs());
        let across = SUBBLOCK_WORDS as f32 * (max[0] - min[0] + max[1] - min[1]);
        let most_pieces = (extent.reach * stretch).min(across) as u32;
        let pieces = (extent.length * stretch).min(across * extent.batches as f32) as u32;

        let ([left, top], scale) = ([0, 1].map(|axis| corner[axis] as f32 * TILE[axis]), SUBPIXELS as f32);
        let transform = transform.then_translate(-left, -top).then_scale(scale, scale).to_array();
        let clip = [min, max].map(|[x, y]| [(x - left) * scale, (y - top) * scale]);
        let mut record = [0; _];
        record[FILL_TRANSFORM as usize..][..8].copy_from_slice(bytemuck::cast_slice(&transform));
        record[FILL_CLIP as usize..][..4].copy_from_slice(bytemuck::cast_slice(&clip));
        Fill { path, batches: extent.batches, most_pieces, pieces, record }
    }
}

pub(super) struct Planned {
    pub fills: Range<usize>,
    /// Those that can have a key. The raster's own tiles count from the first.
    pub tiles: Tiles,
    /// What walking its keys costs, in pieces.
    pub walk: u64,
}

/// Rasters whose paths are only numbered, so that any thread can plan them.
#[derive(Default)]
pub(super) struct Plan {
    pub paths: u32,
    open: Vec<Open>,
    pub fills: Vec<Fill>,
    pub rasters: Vec<Planned>,
    /// Of all the rasters.
    pub walk: u64,
    /// The batches and the most pieces of the fills at which subgroups might take turns.
    pub long_fills: Vec<(u32, u32)>,
}

impl Plan {
    /// One with room for so many rasters of one fill.
    pub fn with_capacity(rasters: usize) -> Self {
        Self { fills: Vec::with_capacity(rasters), rasters: Vec::with_capacity(rasters), ..Self::default() }
    }

    /// Fills the next path.
    pub fn fill(&mut self, path: Extent, transform: Transform, clip: Rect) -> Result<()> {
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
        self.open.extend((!clip.is_empty()).then_some(Open {
            path: self.paths,
            extent: path,
            transform,
            clip,
        }));
        self.paths += 1;
        Ok(())
    }

    pub fn end(&mut self) -> Result<()> {
        let (first, mut tiles) = (self.fills.len(), Tiles { min: [0; 2], max: [0; 2] });
        if let Some(area) = self.open.iter().map(|fill| fill.clip).reduce(Rect::union) {
            let corner = [0, 1].map(|axis| (area.min[axis] / TILE[axis]).floor());
            let extent = [0, 1].map(|axis| area.max[axis] - corner[axis] * TILE[axis]);
            if !(0..2).all(|axis| extent[axis] <= MAX_SIDE as f32 && area.min[axis].abs() <= FARTHEST) {
                self.open.clear();
                return Error::invalid(format!(
                    "a raster must be clipped to {MAX_SIDE} pixels a side, within {FARTHEST} of the origin"
                ));
            }
            // An edge on the far side of the clip lies in the next pixel.
            let size = [0, 1].map(|axis| ((extent[axis] + MARGIN) / TILE[axis]) as i32 + 1);
            tiles = Tiles { min: [0; 2], max: size }.shifted(corner.map(|tile| tile as i32));
        }
        self.fills.extend(self.open.drain(..).map(|fill| fill.in_raster(tiles.min)));
        let long = self.fills[first..].iter().filter(|fill| Turns::SHORTEST.at(fill.most_pieces) > 1);
        self.long_fills.extend(long.map(|fill| (fill.batches, fill.most_pieces)));
        let pieces = self.fills[first..]
            .iter()
            .map(|fill| u64::from(fill.pieces) + BATCH_WALK * u64::from(fill.batches));
        let walk = pieces.sum::<u64>() + tiles.count() / TILES_A_PIECE;
        self.rasters.push(Planned { fills: first..self.fills.len(), tiles, walk });
        self.walk += walk;
        Ok(())
    }
}

/// Describes any number of rasters for [`Context::rasters`].
#[derive(Default)]
pub struct RasterBuilder<'p> {
    plan: Plan,
    paths: Vec<&'p Path>,
    rasterizer: Rasterizer,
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
        self.plan.fill(path.extent, transform, clip)?;
        self.paths.push(path);
        Ok(self)
    }

    /// Finishes the raster and starts the next. What its clips leave of it may span 16,384 pixels a
    /// side, from the corner of its first tile; a larger raster is an error, and is discarded.
    pub fn end(&mut self) -> Result<&mut Self> {
        self.plan.end().map(|()| self)
    }
}

impl Context<'_> {
    /// Builds the builder's rasters in the pool, and returns them in order. They no longer need the paths.
    pub fn rasters(&mut self, builder: &RasterBuilder) -> Result<Vec<Raster>> {
        if !builder.plan.open.is_empty() {
            return Error::invalid("a raster was not ended");
        }
        let paths = builder.paths.iter().map(|path| Ok(self.handles.of(&path.lease)?.1));
        let (paths, mut rasters) = (paths.collect::<Result<Vec<_>>>()?, Rasters::new(&self.handles));
        self.build_rasters(std::slice::from_ref(&builder.plan), &paths, builder.rasterizer, &mut rasters)?;
        Ok(rasters.separate(&self.handles))
    }
}
