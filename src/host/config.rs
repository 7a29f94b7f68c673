//! A context's settings.

use std::ops::RangeInclusive;

use skc_kernels::layout::{MAX_BLOCKS, MAX_COHORT, MAX_SIDE, MAX_TTRKS};
use skc_sim::Workers;

use crate::{Error, Result};

/// The most keys in a buffer: 2 GiB.
pub(super) const MAX_KEYS: u32 = 1 << 28;

/// The block pool's size, in blocks of 256 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PoolSize {
    /// It starts at this size, and at least doubles whenever it overflows, up to 512 MiB.
    Growing(u32),
    /// Work that does not fit is an error.
    Fixed(u32),
}

/// How a [`Context`](super::Context) works. No setting changes the pixels.
///
/// Work beyond a batch's size is split. What cannot be split, such as one path or one raster, makes a
/// batch of its own, and the buffers grow to hold it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Config {
    /// The block pool's size.
    pub pool: PoolSize,
    /// The ring's first position. The default makes its 32-bit counters wrap early in every run.
    pub first_position: u32,
    /// Queues for uploads and read-backs, beside the one that launches share. With none, nothing overlaps.
    pub transfer_queues: u32,
    /// The most staged blocks that one `paths_copy` moves.
    pub staging_blocks: u32,
    /// The most rasters that are built together. Up to 256 gives the original's layout.
    pub cohort: u32,
    /// The most fills in a cohort.
    pub cohort_fills: u32,
    /// The most rasterize commands in a cohort.
    pub cohort_commands: u32,
    /// The keys that a cohort has room for at first; by default a number that follows the pool's size.
    pub cohort_keys: Option<u32>,
    /// The most rasters that one `place` takes.
    pub place_batch: u32,
    /// The most keys that are sorted and rendered together. A picture with more is drawn in parts.
    pub composition_keys: u32,
    /// The most pixels that are rendered, and read back, at a time.
    pub band_pixels: u32,
    /// The most handles that one reclaim kernel takes.
    pub reclaim_batch: u32,
    /// The subgroups that work is shared among; by default as many as keep the device busy.
    pub breadth: Option<u32>,
    /// The host's threads for stroking, staging and the like; by default one for each core. A fast model
    /// with as many [shares them](skc_sim::Workers::of).
    pub threads: Option<u32>,
    /// Whether to wait for every command, and keep [its time](super::Context::take_times).
    pub is_timed: bool,
}

impl Config {
    /// The cohort that lets the original kernels stand in.
    pub const ORIGINAL_COHORT: u32 = 256;

    /// The sizes that Skia Compute chose for Gen9.
    pub fn gen9() -> Self {
        Self {
            pool: PoolSize::Growing(1 << 19),
            first_position: 0,
            transfer_queues: 7,
            staging_blocks: 1024,
            cohort: Self::ORIGINAL_COHORT,
            cohort_fills: 1024,
            cohort_commands: 1 << 17,
            cohort_keys: Some(1 << 20),
            place_batch: 1024,
            composition_keys: 1 << 20,
            band_pixels: 4096 * 4096,
            reclaim_batch: 28,
            breadth: None,
            threads: None,
            is_timed: false,
        }
    }

    pub(crate) fn workers(&self) -> &'static Workers {
        Workers::of(self.threads.map_or_else(Workers::cores, |threads| threads as usize))
    }

    pub(super) fn check(&self) -> Result<()> {
        let (PoolSize::Growing(blocks) | PoolSize::Fixed(blocks)) = self.pool;
        let limits: [(&str, &str, u32, RangeInclusive<u32>); _] = [
            ("a pool", "blocks", blocks, 1..=MAX_BLOCKS),
            ("a context", "transfer_queues", self.transfer_queues, 0..=64),
            ("a batch", "staging_blocks", self.staging_blocks, 1..=MAX_BLOCKS),
            ("a cohort", "rasters", self.cohort, 1..=MAX_COHORT),
            ("a batch", "cohort_fills", self.cohort_fills, 1..=1 << 24),
            ("a batch", "cohort_commands", self.cohort_commands, 1..=1 << 26),
            ("a buffer", "cohort_keys", self.cohort_keys.unwrap_or(1), 1..=MAX_TTRKS),
            ("a place_batch", "rasters", self.place_batch, 1..=1 << 24),
            ("a batch", "composition_keys", self.composition_keys, 1..=MAX_KEYS),
            ("a band", "band_pixels", self.band_pixels, 1..=MAX_SIDE * MAX_SIDE),
            ("a reclaim_batch", "handles", self.reclaim_batch, 1..=MAX_BLOCKS),
            ("a breadth", "subgroups", self.breadth.unwrap_or(1), 1..=1 << 20),
            ("a context", "threads", self.threads.unwrap_or(1), 1..=1024),
        ];
        match limits.into_iter().find(|(.., value, range)| !range.contains(value)) {
            Some((whole, parts, value, range)) => Error::invalid(format!(
                "{whole} has {} to {} {parts}, not {value}",
                range.start(),
                range.end()
            )),
            None => Ok(()),
        }
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            pool: PoolSize::Growing(256),
            first_position: 200u32.wrapping_neg(),
            transfer_queues: 1,
            staging_blocks: 1 << 17,
            cohort: MAX_COHORT,
            cohort_fills: 1 << 16,
            cohort_commands: 1 << 20,
            cohort_keys: None,
            place_batch: 1 << 18,
            composition_keys: 1 << 24,
            band_pixels: 4096 * 4096,
            reclaim_batch: 1 << 18,
            breadth: None,
            threads: None,
            is_timed: false,
        }
    }
}

/// Cuts items into runs whose sizes add up to no more than the limits. An item beyond them goes alone.
pub(crate) fn batches<T, const N: usize>(
    mut items: &[T],
    limits: [u32; N],
    sizes: impl Fn(&T) -> [usize; N],
) -> impl Iterator<Item = &[T]> {
    std::iter::from_fn(move || {
        let mut room = limits.map(|limit| limit as usize);
        let fits = |item: &&T| {
            room.iter_mut()
                .zip(sizes(item))
                .all(|(room, size)| room.checked_sub(size).map(|left| *room = left).is_some())
        };
        let count = items.iter().take_while(fits).count().max(1);
        items.split_off(..count)
    })
}
