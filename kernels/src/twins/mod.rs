//! The kernels. Each `.rs` file lies beside an OpenCL C file of the same name, steps and names.
//!
//! A subgroup is a work-group. Plain Rust integers are uniform, and wrap where the twin's do.

pub mod block_pool_init;
mod expansion;
pub mod fills_expand;
mod meta;
pub mod paths_copy;
pub mod paths_reclaim;
pub mod place;
mod pool;
pub mod prefix;
pub mod rasterize;
pub mod rasters_alloc;
pub mod rasters_reclaim;
mod reclaim;
pub mod render;
pub mod segment_ttck;
pub mod segment_ttrk;
pub mod sort;
mod tts;
mod words;
