//! One frame: plan, stage, rasterize, compose, render, release.

use rayon::prelude::*;
use usvg::tiny_skia_path::PathStroker;

use super::Drawing;
use super::fills::number_fills;
use super::layers::Layers;
use super::plan::{Fill, Node, plan};
use crate::Result;
use crate::host::{
    Composition, Context, Image, PoolSize, Raster, Rect, Shapes, Styling, Target, Transform, batches,
};

/// The effort that one thread stages at a time. Fixed, so that the pool's layout does not depend on threads.
const TASK_EFFORT: u32 = 4096;
/// What a shape costs beyond its points.
const SHAPE_EFFORT: usize = 16;

/// From so many fills on, it pays to wake another thread for their styling.
const STYLED_APART: usize = 512;

/// A drawing whose rasters are on a device, ready to be rendered again and again.
pub struct Scene {
    /// Where its rasters go.
    pub composition: Composition,
    /// How they are painted.
    pub styling: Styling,
}

impl Scene {
    /// Paints every pixel of an image or a surface.
    pub fn render(&self, context: &mut Context, target: &mut impl Target) -> Result<()> {
        context.render(&self.composition, &self.styling, target)
    }
}

impl Drawing {
    /// Draws the page so that it fills an image or a surface, and releases everything that it built.
    pub fn draw(&self, context: &mut Context, target: &mut impl Target) -> Result<()> {
        self.rasterize(context, target.size())?.render(context, target)?;
        context.reclaim()
    }

    /// Builds the rasters of the page scaled to a size. Stroking and staging run on rayon's current
    /// thread pool.
    pub fn rasterize(&self, context: &mut Context, size: [u32; 2]) -> Result<Scene> {
        let mut nodes = self.plan(size)?;
        let fills = number_fills(&mut nodes);
        let (Layers { styling, placements, .. }, rasters) = if fills.len() < STYLED_APART {
            (Layers::of(&nodes)?, rasterize(context, &fills)?)
        } else {
            let mut layers = Ok(Layers::default());
            let rasters = rayon::in_place_scope(|scope| {
                scope.spawn(|_| layers = Layers::of(&nodes));
                rasterize(context, &fills)
            });
            (layers?, rasters?)
        };
        let mut composition = Composition::with_capacity(placements.len());
        for (fill, layer, tiles) in placements {
            composition.place_within(&rasters[fill], layer, [0, 0], tiles);
        }
        Ok(Scene { composition, styling })
    }

    /// A growing pool that starts near what the drawing needs in this image.
    pub fn pool_estimate(&self, image: &Image) -> PoolSize {
        // A drawing that cannot be planned fails when it is drawn.
        let fills = number_fills(&mut self.plan(image.size()).unwrap_or_default());
        let effort: usize = fills.iter().map(effort).sum();
        // Measured on maps, text and illustrations: a block for every few points at 1,600 pixels.
        let blocks = effort * (image.width() + image.height()).max(400) as usize / (5 * 3200);
        PoolSize::Growing(blocks.clamp(256, 1 << 18) as u32)
    }

    fn plan(&self, [width, height]: [u32; 2]) -> Result<Vec<Node<'_>>> {
        let to_pixels =
            Transform::IDENTITY.then_scale(width as f32 / self.size[0], height as f32 / self.size[1]);
        plan(&self.items, to_pixels, Rect::of_size(width, height))
    }
}

fn effort(fill: &Fill) -> usize {
    SHAPE_EFFORT + fill.effort as usize
}

/// Each cohort's paths are dropped before the next one's are staged, so their blocks are reused.
fn rasterize(context: &mut Context, fills: &[Fill]) -> Result<Vec<Raster>> {
    let (mut rasters, cohort) = (Vec::with_capacity(fills.len()), context.best_cohort());
    for cohort in fills.chunk_by(|a, b| a.rasterizer == b.rasterizer).flat_map(|alike| alike.chunks(cohort)) {
        let tasks = Vec::from_iter(batches(cohort, [TASK_EFFORT], |fill| [effort(fill)]));
        let shapes = match tasks[..] {
            [only] => vec![stage(only)?],
            _ => tasks.par_iter().with_max_len(1).map(|task| stage(task)).collect::<Result<_>>()?,
        };
        rasters.extend(context.shapes(shapes, cohort[0].rasterizer)?);
    }
    Ok(rasters)
}

fn stage(fills: &[Fill]) -> Result<Shapes> {
    let (mut shapes, mut stroker) = (Shapes::default(), PathStroker::new());
    for &Fill { shape, transform, clip, .. } in fills {
        shape.outline.stage(
            &mut shapes.outline,
            &mut stroker,
            transform,
            if shape.is_crisp { 1.0 } else { 0.0 },
        );
        shapes.end(transform, clip)?;
    }
    Ok(shapes)
}
