//! One frame: stage, rasterize, compose, render, release.

use rayon::prelude::*;
use usvg::tiny_skia_path::PathStroker;

use super::{Drawing, Item, Shape};
use crate::Result;
use crate::host::{
    Composition, Context, Image, Layer, PathBuilder, PoolSize, Raster, RasterBuilder, Rect, Styling,
    Transform,
};

/// The effort that one thread stages at a time. Fixed, so that the pool's layout does not depend on threads.
const TASK_EFFORT: usize = 4096;
/// What a shape costs beyond its points.
const SHAPE_EFFORT: usize = 16;

impl Drawing {
    /// Draws the page so that it fills the image, and releases everything that it built.
    /// Stroking and staging run on rayon's current thread pool.
    pub fn draw(&self, context: &mut Context, image: &mut Image) -> Result<()> {
        let (mut styling, mut shapes, mut layers) = (Styling::new(), Vec::new(), Vec::new());
        style(&self.items, &mut styling, &mut shapes, &mut layers)?;
        let page = Page {
            scale: [image.width() as f32 / self.size[0], image.height() as f32 / self.size[1]],
            clip: Rect::of_size(image.width(), image.height()),
        };

        // Each cohort's paths are dropped before the next one's are staged, so their blocks are reused.
        let (mut rasters, cohort) = (Vec::with_capacity(shapes.len()), context.config().cohort as usize);
        for cohort in
            shapes.chunk_by(|a, b| a.rasterizer == b.rasterizer).flat_map(|alike| alike.chunks(cohort))
        {
            rasters.extend(page.rasterize(context, cohort)?);
        }
        let mut composition = Composition::new();
        for (raster, layer) in rasters.iter().zip(layers) {
            composition.place(raster, layer, [0, 0]);
        }
        context.render(&composition, &styling, image)?;
        drop(rasters);
        context.reclaim()
    }

    /// A growing pool that starts near what the drawing needs in this image.
    pub fn pool_estimate(&self, image: &Image) -> PoolSize {
        fn effort(items: &[Item]) -> usize {
            let of_item = |item: &Item| match item {
                Item::Shape(shape) => SHAPE_EFFORT + shape.outline.effort(),
                Item::Group(_, items) => effort(items),
            };
            items.iter().map(of_item).sum()
        }
        // Measured on maps, text and illustrations: a block for every few points at 1,600 pixels.
        let blocks = effort(&self.items) * (image.width() + image.height()).max(400) as usize / (5 * 3200);
        PoolSize::Growing(blocks.clamp(256, 1 << 18) as u32)
    }
}

/// Lists the shapes from front to back, each with its layer.
fn style<'a>(
    items: &'a [Item],
    styling: &mut Styling,
    shapes: &mut Vec<&'a Shape>,
    layers: &mut Vec<Layer>,
) -> Result<()> {
    for item in items.iter().rev() {
        match item {
            Item::Shape(shape) => {
                shapes.push(shape);
                layers.push(styling.layer(shape.rule, shape.color)?);
            }
            Item::Group(opacity, items) => {
                style(items, styling.begin_group(*opacity)?, shapes, layers)?;
                styling.end_group()?;
            }
        }
    }
    Ok(())
}

struct Page {
    scale: [f32; 2],
    clip: Rect,
}

impl Page {
    fn transform(&self, shape: &Shape) -> Transform {
        shape.transform.then_scale(self.scale[0], self.scale[1])
    }

    fn rasterize(&self, context: &mut Context, cohort: &[&Shape]) -> Result<Vec<Raster>> {
        let mut effort = 0;
        let ends_task = |shape: &&Shape| {
            effort += SHAPE_EFFORT + shape.outline.effort();
            effort >= TASK_EFFORT && std::mem::take(&mut effort) > 0
        };
        let tasks: Vec<&[&Shape]> = cohort.split_inclusive(ends_task).collect();
        let builders = match tasks[..] {
            [only] => vec![self.stage(only)?],
            _ => tasks.par_iter().with_max_len(1).map(|task| self.stage(task)).collect::<Result<_>>()?,
        };
        let paths = context.paths(builders)?;

        let mut builder = RasterBuilder::new();
        for (path, shape) in paths.iter().zip(cohort) {
            builder.use_rasterizer(shape.rasterizer).fill(path, self.transform(shape), self.clip)?.end()?;
        }
        context.rasters(&builder)
    }

    fn stage(&self, shapes: &[&Shape]) -> Result<PathBuilder> {
        let (mut builder, mut stroker) = (PathBuilder::new(), PathStroker::new());
        for shape in shapes {
            shape.outline.stage(&mut builder, &mut stroker, self.transform(shape));
            builder.end()?;
        }
        Ok(builder)
    }
}
