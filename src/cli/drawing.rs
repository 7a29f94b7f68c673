//! Loading a drawing.

use std::path::Path;

use skc::Drawing;
use skc::host::{Config, Image, PoolSize, Rasterizer};

use crate::failure::{Ended, Failure};
use crate::files;
use crate::progress::note;

#[derive(clap::Args)]
pub struct DrawingOptions {
    /// Scale the drawing to this many pixels across
    #[arg(long, value_name = "N")]
    width: Option<u32>,
    /// Use a pool of exactly this many blocks [default: one that grows to fit]
    #[arg(long, value_name = "N")]
    pool_blocks: Option<u32>,
    /// Rasters built together [default: 256 in traces, so that the original kernels can stand in]
    #[arg(long, value_name = "N")]
    cohort: Option<u32>,
    /// Share the work among this many subgroups [default: as suits the device; 1 in traces]
    #[arg(long, value_name = "N")]
    breadth: Option<u32>,
    /// Launch the five per-type rasterize kernels instead of rasterize_all
    #[arg(long)]
    per_type: bool,
    /// Leave out filters, patterns and images, with a warning, instead of refusing the drawing
    #[arg(long)]
    skip_unsupported: bool,
}

impl DrawingOptions {
    fn read(&self, path: &Path) -> Ended<Drawing> {
        let (drawing, skipped) = files::read(path, skc::svg::read_skipping)?;
        if !self.skip_unsupported && !skipped.is_empty() {
            let reasons = Vec::from_iter(skipped.iter().map(ToString::to_string)).join("; ");
            return Err(Failure::about(
                path,
                skc::Error::Invalid(format!("{reasons}. --skip-unsupported draws the rest")),
            ));
        }
        skipped.iter().for_each(|error| note(&format!("{}: skipped: {error}", path.display())));
        Ok(drawing)
    }

    pub fn load(&self, svg: Option<&Path>, default_cohort: u32) -> Ended<(Drawing, Image, Config)> {
        let mut drawing = svg.map_or_else(|| Ok(Drawing::built_in()), |path| self.read(path))?;
        if self.per_type {
            drawing.use_rasterizer(Rasterizer::PerType);
        }
        let image = drawing.image(self.width)?;
        // The built-in drawing starts small, so that it exercises overflow and growth too.
        let growing = if svg.is_some() { drawing.pool_estimate(&image) } else { Config::default().pool };
        let pool = self.pool_blocks.map_or(growing, PoolSize::Fixed);
        Ok((
            drawing,
            image,
            Config {
                pool,
                cohort: self.cohort.unwrap_or(default_cohort),
                breadth: self.breadth,
                ..Config::default()
            },
        ))
    }
}
