//! One frame: plan, stage, rasterize, compose, render, release.

use rayon::prelude::*;
use usvg::tiny_skia_path::PathStroker;

use super::Drawing;
use super::layers::Layers;
use super::plan::{Fill, Node, plan};
use crate::Result;
use crate::host::{
    Composition, Context, Image, PathBuilder, PoolSize, Raster, RasterBuilder, Rect, Styling, Target,
    Transform, batches,
};

/// The effort that one thread stages at a time. Fixed, so that the pool's layout does not depend on threads.
const TASK_EFFORT: u32 = 4096;
/// What a shape costs beyond its points.
const SHAPE_EFFORT: usize = 16;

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
        let nodes = self.plan(size)?;
        let Layers { styling, fills, placements, .. } = Layers::of(&nodes)?;

        // Each cohort's paths are dropped before the next one's are staged, so their blocks are reused.
        let (mut rasters, cohort) = (Vec::with_capacity(fills.len()), context.config().cohort as usize);
        for cohort in fills
            .chunk_by(|a, b| a.shape.rasterizer == b.shape.rasterizer)
            .flat_map(|alike| alike.chunks(cohort))
        {
            rasters.extend(rasterize(context, cohort)?);
        }
        let mut composition = Composition::new();
        for (fill, layer, tiles) in placements {
            composition.place_within(&rasters[fill], layer, [0, 0], tiles);
        }
        Ok(Scene { composition, styling })
    }

    /// A growing pool that starts near what the drawing needs in this image.
    pub fn pool_estimate(&self, image: &Image) -> PoolSize {
        // A drawing that cannot be planned fails when it is drawn.
        let nodes = self.plan(image.size()).unwrap_or_default();
        let effort: usize =
            Layers::of(&nodes).unwrap_or_default().fills.iter().map(|fill| effort(fill)).sum();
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
    SHAPE_EFFORT + fill.effort
}

fn rasterize(context: &mut Context, cohort: &[&Fill]) -> Result<Vec<Raster>> {
    let tasks = Vec::from_iter(batches(cohort, [TASK_EFFORT], |fill| [effort(fill)]));
    let builders = match tasks[..] {
        [only] => vec![stage(only)?],
        _ => tasks.par_iter().with_max_len(1).map(|task| stage(task)).collect::<Result<_>>()?,
    };
    let (paths, mut builder) = (context.paths(builders)?, RasterBuilder::new());
    for (path, fill) in paths.iter().zip(cohort) {
        builder.use_rasterizer(fill.shape.rasterizer).fill(path, fill.transform, fill.clip)?.end()?;
    }
    context.rasters(&builder)
}

fn stage(fills: &[&Fill]) -> Result<PathBuilder> {
    let (mut builder, mut stroker) = (PathBuilder::new(), PathStroker::new());
    for Fill { shape, transform, .. } in fills {
        shape.outline.stage(&mut builder, &mut stroker, *transform, if shape.is_crisp { 1.0 } else { 0.0 });
        builder.end()?;
    }
    Ok(builder)
}
