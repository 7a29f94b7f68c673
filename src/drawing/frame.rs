//! One frame: plan, stage, rasterize, compose, render, release.

use skc_sim::Workers;
use usvg::tiny_skia_path::PathStroker;

use super::Drawing;
use super::fills::{Stretch, number_fills};
use super::layers::Layers;
use super::plan::{Fill, Node, TASK_EFFORT, plan};
use crate::Result;
use crate::host::{
    Composition, Context, Image, PoolSize, Rasters, Rect, Shapes, Styling, Target, Transform, batches,
};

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

    /// Builds the rasters of the page scaled to a size, on the context's [threads](crate::host::Config::threads).
    pub fn rasterize(&self, context: &mut Context, size: [u32; 2]) -> Result<Scene> {
        let workers = context.workers();
        let mut nodes = self.plan(size, workers)?;
        let (nodes, fills) = number_fills(&mut nodes);
        let (mut layers, rasters) = workers.map_beside([nodes], Layers::of, || rasterize(context, &fills));
        let Layers { styling, placements, .. } = layers.remove(0)?;
        Ok(Scene { composition: Composition::of(rasters?, &placements, workers), styling })
    }

    /// A growing pool that starts near what the drawing needs in this image.
    pub fn pool_estimate(&self, image: &Image) -> PoolSize {
        // A drawing that cannot be planned fails when it is drawn.
        let mut nodes = self.plan(image.size(), Workers::of(1)).unwrap_or_default();
        let effort: usize = number_fills(&mut nodes).1.iter().map(|(_, effort)| effort).sum();
        // Measured on maps, text and illustrations: a block for every few points at 1,600 pixels.
        let blocks = effort * (image.width() + image.height()).max(400) as usize / (5 * 3200);
        PoolSize::Growing(blocks.clamp(256, 1 << 18) as u32)
    }

    fn plan(&self, [width, height]: [u32; 2], workers: &'static Workers) -> Result<Vec<Node<'_>>> {
        let to_pixels =
            Transform::IDENTITY.then_scale(width as f32 / self.size[0], height as f32 / self.size[1]);
        plan(&self.items, to_pixels, Rect::of_size(width, height), workers)
    }
}

/// Each cohort's paths are dropped before the next one's reach the pool, so their blocks are reused.
/// Threads that the device leaves idle stage the next cohort meanwhile.
fn rasterize(context: &mut Context, fills: &[Stretch]) -> Result<Rasters> {
    let (workers, most) = (context.workers(), context.best_cohort());
    let rasterizer = |(fills, _): &Stretch| fills[0].rasterizer;
    let mut cohorts = fills
        .chunk_by(|a, b| rasterizer(a) == rasterizer(b))
        .flat_map(|alike| batches(alike, [most], |(fills, _)| [fills.len()]));
    let tasks = |cohort| batches(cohort, [TASK_EFFORT], |&(_, effort): &Stretch| [effort]);

    let (mut rasters, mut cohort) = (context.no_rasters(), cohorts.next().unwrap_or_default());
    let mut staged = workers.map(tasks(cohort), stage);
    while let Some(first) = cohort.first() {
        let shapes = staged.into_iter().collect::<Result<_>>()?;
        let build = || context.shapes(shapes, rasterizer(first), &mut rasters);
        cohort = cohorts.next().unwrap_or_default();
        let built;
        (staged, built) = workers.map_beside(tasks(cohort), stage, build);
        built?;
    }
    Ok(rasters)
}

fn stage(stretches: &[Stretch]) -> Result<Shapes> {
    let (count, effort) =
        stretches.iter().fold((0, 0), |sum, (fills, effort)| (sum.0 + fills.len(), sum.1 + effort));
    let (mut shapes, mut stroker) = (Shapes::with_capacity(count, effort), PathStroker::new());
    for &Fill { shape, transform, clip, .. } in stretches.iter().flat_map(|(fills, _)| *fills) {
        let least_width = if shape.is_crisp { 1.0 } else { 0.0 };
        shape.outline.stage(&mut shapes.outline, &mut stroker, transform, least_width);
        shapes.end(transform, clip)?;
    }
    Ok(shapes)
}
