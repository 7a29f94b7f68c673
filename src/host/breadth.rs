//! Sharing work out. A processor wants few subgroups with much to do, and a GPU thousands with little:
//! there a launch lasts as long as its longest walk.

use skc_kernels::layout::{MAX_SLAB_KEYS, TURN_ROUNDS};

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
        words >= 64 * (self.0 as usize - 1)
    }

    /// The paths or rasters that a subgroup frees.
    pub fn reclaimed(self, objects: u32) -> u32 {
        objects.div_ceil(self.0).clamp(1, 8)
    }

    /// The most subgroups that gain anything in `render`, whose tiles differ widely in cost.
    pub fn painters(self) -> u32 {
        self.0.saturating_mul(16).max(1 << 11)
    }

    /// The rasters whose paths are best staged at a time. On a processor more would fall out of the cache.
    pub fn cohort(self) -> u32 {
        self.0.saturating_mul(8).max(4096)
    }

    /// The walk through a band, in pieces, among rasters with so many in all. One with no more stays whole.
    pub fn band_walk(self, walk: u64) -> u64 {
        (walk / u64::from(self.0)).max(256)
    }

    /// How the fills take turns, given the batches and the most pieces of all the long ones.
    pub fn turns(self, long: impl Iterator<Item = (u32, u32)> + Clone) -> Turns {
        let extra = |turns: Turns| -> u64 {
            long.clone().map(|(batches, pieces)| u64::from(batches) * u64::from(turns.at(pieces) - 1)).sum()
        };
        let mut turns = Turns::SHORTEST;
        // Every subgroup that takes turns at a batch flattens it all, so the extra ones are limited.
        while extra(turns) > 4 * u64::from(self.0 - 1) {
            turns.0 *= 2;
        }
        turns
    }
}

/// The pieces of a batch that are worth a subgroup.
#[derive(Clone, Copy)]
pub(super) struct Turns(u32);

impl Turns {
    pub const SHORTEST: Self = Self(16 * TURN_ROUNDS);

    /// How many subgroups take turns at each batch of a fill whose longest has so many pieces.
    pub fn at(self, pieces: u32) -> u32 {
        (pieces >> self.0.ilog2()).next_power_of_two().min(MOST_TURNS)
    }
}
