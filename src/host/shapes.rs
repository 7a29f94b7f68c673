//! The common case of one raster for each path, in which all the work for a path is one thread's.

use super::raster_builder::Plan;
use super::{Context, PathBuilder, Rasterizer, Rasters, Rect, Transform};
use crate::Result;

/// Paths that are filled once each, and then dropped.
pub(crate) struct Shapes {
    pub outline: PathBuilder,
    plan: Plan,
}

impl Shapes {
    /// With room for about so many shapes and points.
    pub fn with_capacity(shapes: usize, points: usize) -> Self {
        Self { outline: PathBuilder::with_capacity(shapes, points), plan: Plan::with_capacity(shapes) }
    }

    /// Finishes the outline, and makes it a raster.
    pub fn end(&mut self, transform: Transform, clip: Rect) -> Result<()> {
        let path = self.outline.end()?.extents().next_back().expect("a path has just ended");
        self.plan.fill(path, transform, clip).and_then(|()| self.plan.end())
    }
}

impl Context<'_> {
    pub(crate) fn no_rasters(&self) -> Rasters {
        Rasters::new(&self.handles)
    }

    /// Builds the shapes' rasters, and adds them to others in order.
    pub(crate) fn shapes(
        &mut self,
        shapes: Vec<Shapes>,
        rasterizer: Rasterizer,
        rasters: &mut Rasters,
    ) -> Result<()> {
        let mut plans = Vec::with_capacity(shapes.len());
        let paths = self.path_handles(shapes.into_iter().map(|Shapes { outline, plan }| {
            plans.push(plan);
            outline
        }))?;
        self.build_rasters(&plans, &paths.object.1, rasterizer, rasters)
    }
}
