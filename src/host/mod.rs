//! SKC's host side. Paths and rasters live in the device's block pool until they are dropped.
//!
//! ```
//! use skc::device::Model;
//! use skc::host::*;
//!
//! let mut model = Model::new(skc::sim::Options::checked());
//! let mut context = Context::new(&mut model, Config::default())?;
//!
//! let mut outlines = PathBuilder::new();
//! outlines.move_to([2.0, 2.0]).line_to([30.0, 2.0]).quad_to([30.0, 30.0], [2.0, 30.0]).end()?;
//! let paths = context.paths([outlines])?;
//!
//! let mut fills = RasterBuilder::new();
//! fills.fill(&paths[0], Transform::IDENTITY, Rect::of_size(32, 32))?.end()?;
//! let rasters = context.rasters(&fills)?;
//!
//! let (mut styling, mut composition) = (Styling::new(), Composition::new());
//! let layer = styling.layer(FillRule::NonZero, Color::rgba(255, 0, 0, 1.0))?;
//! composition.place(&rasters[0], layer, [0, 0]);
//!
//! let mut image = Image::new(32, 32)?;
//! context.render(&composition, &styling, &mut image)?;
//! assert_eq!(image.pixel(8, 8), [255, 0, 0, 255]);
//! # Ok::<(), skc::Error>(())
//! ```

mod bands;
mod breadth;
mod cohort;
mod color;
mod command;
mod composition;
mod config;
mod context;
mod geometry;
mod gradient;
mod handles;
mod image;
mod path_builder;
mod paths;
mod place;
mod pool;
mod raster_builder;
mod rasters;
mod render;
mod runs;
mod shapes;
mod sort;
mod styling;
mod surface;
mod work;

pub use color::{BlendMode, Color, MaskKind};
pub use command::{Command, FillRule};
pub use composition::Composition;
pub use config::{Config, PoolSize};
pub use context::Context;
pub use geometry::{Point, Rect, Segment, Tiles, Transform};
pub use gradient::{Course, Gradient, Spread};
pub use handles::{Path, Raster};
pub use image::Image;
pub use path_builder::PathBuilder;
pub use pool::PoolUsage;
pub use raster_builder::{RasterBuilder, Rasterizer};
pub use styling::{Layer, MAX_GROUP_DEPTH, Styling};
pub use surface::{Surface, Target};

pub(crate) use config::batches;
pub(crate) use rasters::Rasters;
pub(crate) use shapes::Shapes;
