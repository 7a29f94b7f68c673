//! Skia Compute's pipeline on any [`Device`](device::Device), and a cross-check of a real one against
//! the Gen9 model.
//!
//! ```
//! use skc::device::Model;
//! use skc::host::{Config, Context};
//! use skc::{Drawing, sim::Options};
//!
//! let drawing = Drawing::built_in();
//! let mut image = drawing.image(Some(200))?;
//! let mut model = Model::new(Options::fast());
//! drawing.draw(&mut Context::new(&mut model, Config::default())?, &mut image)?;
//! assert_eq!(image.pixel(100, 50)[3], 255);
//! # Ok::<(), skc::Error>(())
//! ```

mod catalog;
pub mod crosscheck;
pub mod drawing;
mod error;
pub mod gen9;
pub mod host;
pub mod inspect;
pub mod launch_file;
mod stand_ins;
pub mod stress;
pub mod svg;
pub mod text;

pub use catalog::catalog;
pub use drawing::Drawing;
pub use error::{Error, Result};
pub use {skc_device as device, skc_kernels as kernels, skc_sim as sim, skc_traces as traces};
