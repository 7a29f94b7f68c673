//! The common case of one raster for each path, in which all the work for a path is one thread's.

use super::raster_builder::Plan;
use super::{Context, PathBuilder, Raster, Rasterizer, Rect, Transform};
use crate::Result;

/// Paths that are filled once each, and then dropped.
#[derive(Default)]
pub(crate) struct Shapes {
    pub outline: PathBuilder,
    plan: Plan,
}

impl Shapes {
    /// Finishes the outline, and makes it a raster.
    pub fn end(&mut self, transform: Transform, clip: Rect) -> Result<()> {
        let path = self.outline.end()?.extents().next_back().expect("a path has just ended");
        self.plan.fill(path, transform, clip).and_then(|()| self.plan.end())
    }
}

impl Context<'_> {
    /// Builds the shapes' rasters, and returns them in order.
    pub(crate) fn shapes(&mut self, shapes: Vec<Shapes>, rasterizer: Rasterizer) -> Result<Vec<Raster>> {
        let (outlines, plans): (_, Vec<_>) = shapes.into_iter().map(|it| (it.outline, it.plan)).unzip();
        let paths = self.path_handles(outlines)?;
        self.build_rasters(&plans, &paths.object.0, rasterizer)
    }
}
