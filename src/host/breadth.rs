//! Sharing work out. A processor wants few subgroups with much to do, and a GPU thousands with little:
//! there a launch lasts as long as its longest walk.

use skc_kernels::layout::{MAX_SLAB_KEYS, TURN_ROUNDS};

use super::Tiles;

/// A fill's pieces are shared by at most so many subgroups.
const MOST_TURNS: u32 = 32;

/// How many subgroups keep the device busy.
#[derive(Clone, Copy)]
pub(super) struct Breadth(pub u32);

impl Breadth {
    /// The keys that a subgroup sorts. The scan walks all chunks, so they are no more than a chunk's keys.
    pub fn sort_chunk(self, keys: u32) -> u32 {
        keys.div_ceil(self.0).max(keys.isqrt()).clamp(128, 8192).next_multiple_of(16)
    }

    /// The sorted keys that a subgroup divides into rasters or tiles.
    pub fn slab(self, keys: u32) -> u32 {
        keys.div_ceil(self.0).clamp(16, MAX_SLAB_KEYS).next_multiple_of(8)
    }

    /// The commands that a subgroup rasterizes. They differ widely in cost.
    pub fn rasterized(self, commands: u32) -> u32 {
        (commands / self.0.saturating_mul(16)).clamp(1, 16).next_power_of_two()
    }

    /// Whether an upload is worth a queue of its own. On a GPU, waiting between queues takes longer than
    /// most launches.
    pub fn overlaps(self, words: usize) -> bool {
        words >= 4 * (self.0 as usize - 1)
    }

    /// The paths or rasters that a subgroup frees.
    pub fn reclaimed(self, objects: u32) -> u32 {
        objects.div_ceil(self.0).clamp(1, 8)
    }

    /// The most subgroups that gain anything in `render`, whose tiles differ widely in cost.
    pub fn painters(self) -> u32 {
        self.0.saturating_mul(16).max(1 << 13)
    }

    /// The rasters whose paths are best staged at a time. On a processor more would fall out of the cache.
    pub fn cohort(self) -> u32 {
        self.0.saturating_mul(8).max(4096)
    }

    /// The tiles in a band of any of these rasters. One with no more stays whole.
    pub fn band_tiles(self, rasters: impl Iterator<Item = Tiles>) -> u64 {
        (rasters.map(Tiles::count).sum::<u64>() / u64::from(self.0)).max(128)
    }

    /// For fills of so many batches, the longest of so many pieces: how many subgroups take turns at each
    /// batch. Every one of them flattens it all, so the extra ones are limited.
    pub fn turns(self, fills: impl Iterator<Item = (u32, u32)>) -> impl Fn(u32) -> u32 {
        let turns = |pieces: u32, each: u32| (pieces / each).next_power_of_two().min(MOST_TURNS);
        let mut each = 16 * TURN_ROUNDS;
        let long = Vec::from_iter(fills.filter(|&(_, pieces)| turns(pieces, each) > 1));
        let extra = |each| -> u64 {
            long.iter()
                .map(|&(batches, pieces)| u64::from(batches) * u64::from(turns(pieces, each) - 1))
                .sum()
        };
        while extra(each) > 4 * u64::from(self.0 - 1) {
            each *= 2;
        }
        move |pieces| turns(pieces, each)
    }
}
