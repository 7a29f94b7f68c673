//! Skia Compute's kernels, each a Rust port beside its OpenCL C twin; the [`layout`] of their data;
//! and the invariants that a [`Ledger`] checks after each.
//!
//! A path is staged by the host and copied into the block pool. Fills of paths are expanded to
//! batches of segments, rasterized to subblocks of edge pieces, sorted, and built into rasters by
//! `prefix`. Placed rasters become keys that are sorted by tile and layer, and rendered.

mod invariants;
pub mod layout;
mod meaning;
mod programs;
mod twins;

use std::sync::{Arc, LazyLock};

use skc_device::{Descriptor, Meaning, Shaper, SharedProgram};

pub use invariants::*;
pub use meaning::colour_distance;
pub use programs::{headers, port_source};

use layout::COUNTER_STATUS;
use twins::*;

/// The version of the layouts. A trace made with another can only replay its own source.
pub const LAYOUT_VERSION: u32 = 3;

/// A kernel's descriptor, made on first use.
pub type Kernel = LazyLock<Arc<Descriptor>>;

macro_rules! kernels {
    ($($(#[$doc:meta])* $name:ident: $port:expr, $program:ident, $shaper:expr, $meaning:expr $(, $status:literal)?;)*) => {
        $(
            $(#[$doc])*
            pub static $name: Kernel = LazyLock::new(|| {
                let program = SharedProgram::Lazy(&programs::$program);
                let descriptor = Descriptor::new($port, program, $shaper).with_meaning($meaning);
                Arc::new(descriptor $(.with_status($status, COUNTER_STATUS))?)
            });
        )*

        /// Every kernel, in the order of a frame.
        pub fn all() -> Vec<Arc<Descriptor>> {
            vec![$(Arc::clone(&$name)),*]
        }
    };
}

use Shaper::{PerLane, PerSubgroup};
const EXACT: Meaning = Meaning::EXACT;

kernels! {
    /// Puts new blocks in the ring. A unit of work is a block.
    BLOCK_POOL_INIT_IDS: block_pool_init::INIT_IDS, BLOCK_POOL_INIT, PerLane, EXACT;
    /// Sets the pool's counters. One unit.
    BLOCK_POOL_INIT_ATOMICS: block_pool_init::INIT_ATOMICS, BLOCK_POOL_INIT, PerSubgroup, EXACT;
    /// Takes blocks for staged paths. One unit.
    PATHS_ALLOC: paths_copy::ALLOC, PATHS_COPY, PerSubgroup, EXACT, "counters";
    /// Copies staged paths into the pool. A unit is a block.
    PATHS_COPY: paths_copy::COPY, PATHS_COPY, PerSubgroup, EXACT;
    /// Makes a rasterize command for each batch of each fill. A unit is a fill.
    FILLS_EXPAND: fills_expand::KERNEL, FILLS_EXPAND, PerSubgroup, meaning::FILLS_EXPAND;
    /// Rasterizes batches of any type. A unit is `each` commands, a power of two.
    RASTERIZE_ALL: rasterize::ALL, RASTERIZE, PerSubgroup, meaning::RASTERIZE, "counters";
    /// Rasterizes the batches of lines, and skips the rest.
    RASTERIZE_LINES: rasterize::LINES, RASTERIZE, PerSubgroup, meaning::RASTERIZE, "counters";
    /// Rasterizes the batches of quadratic curves.
    RASTERIZE_QUADS: rasterize::QUADS, RASTERIZE, PerSubgroup, meaning::RASTERIZE, "counters";
    /// Rasterizes the batches of cubic curves.
    RASTERIZE_CUBICS: rasterize::CUBICS, RASTERIZE, PerSubgroup, meaning::RASTERIZE, "counters";
    /// Rasterizes the batches of rational quadratic curves.
    RASTERIZE_RAT_QUADS: rasterize::RAT_QUADS, RASTERIZE, PerSubgroup, meaning::RASTERIZE, "counters";
    /// Rasterizes the batches of rational cubic curves.
    RASTERIZE_RAT_CUBICS: rasterize::RAT_CUBICS, RASTERIZE, PerSubgroup, meaning::RASTERIZE, "counters";
    /// Counts the digits of a sorting pass. A unit is a chunk of keys.
    SORT_COUNT: sort::COUNT, SORT, PerSubgroup, EXACT;
    /// Sums those counts. A unit is a digit.
    SORT_SCAN: sort::SCAN, SORT, PerLane, EXACT;
    /// Moves the keys of a sorting pass. A unit is a chunk of keys.
    SORT_SCATTER: sort::SCATTER, SORT, PerSubgroup, EXACT;
    /// Counts each raster's blocks and keys. A unit is a slab of keys.
    SEGMENT_TTRK: segment_ttrk::KERNEL, SEGMENT_TTRK, PerSubgroup, EXACT;
    /// Takes the blocks for rasters' heads, nodes and prefixes. A unit is a raster.
    RASTERS_ALLOC: rasters_alloc::KERNEL, RASTERS_ALLOC, PerLane, meaning::RASTERS_ALLOC, "counters";
    /// Builds rasters. A unit is a raster.
    PREFIX: prefix::KERNEL, PREFIX, PerSubgroup, EXACT;
    /// Makes a composition's keys. A unit is a placed raster.
    PLACE: place::KERNEL, PLACE, PerSubgroup, meaning::PLACE, "counters";
    /// Finds each tile's first key. A unit is a slab of keys.
    SEGMENT_TTCK: segment_ttck::KERNEL, SEGMENT_TTCK, PerSubgroup, EXACT;
    /// Paints tiles. A unit is a run of them.
    RENDER: render::KERNEL, RENDER, PerSubgroup, meaning::RENDER;
    /// Frees paths. A unit is up to eight of them.
    PATHS_RECLAIM: paths_reclaim::KERNEL, PATHS_RECLAIM, PerSubgroup, meaning::RECLAIM;
    /// Frees rasters. A unit is up to eight of them.
    RASTERS_RECLAIM: rasters_reclaim::KERNEL, RASTERS_RECLAIM, PerSubgroup, meaning::RECLAIM;
}

/// The kernel with this short name.
pub fn find(name: &str) -> Option<Arc<Descriptor>> {
    all().into_iter().find(|kernel| kernel.name() == name)
}
