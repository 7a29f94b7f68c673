//! A context's settings.

use skc_kernels::layout::{MAX_BLOCKS, MAX_COHORT};

use crate::{Error, Result};

/// The block pool's size, in blocks of 256 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PoolSize {
    /// It starts at this size, and at least doubles whenever it overflows, up to 512 MiB.
    Growing(u32),
    /// Work that does not fit is an error.
    Fixed(u32),
}

/// How a [`Context`](super::Context) works. No setting changes the pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Config {
    /// The block pool's size.
    pub pool: PoolSize,
    /// The most rasters that are built together. Up to 256 gives the original's layout.
    pub cohort: u32,
    /// The ring's first position. The default makes its 32-bit counters wrap early in every run.
    pub first_position: u32,
}

impl Config {
    /// The cohort that lets the original kernels stand in.
    pub const ORIGINAL_COHORT: u32 = 256;

    pub(super) fn check(&self) -> Result<()> {
        let (PoolSize::Growing(blocks) | PoolSize::Fixed(blocks)) = self.pool;
        if !(1..=MAX_BLOCKS).contains(&blocks) {
            return Error::invalid(format!("a pool has 1 to {MAX_BLOCKS} blocks, not {blocks}"));
        }
        if !(1..=MAX_COHORT).contains(&self.cohort) {
            return Error::invalid(format!("a cohort has 1 to {MAX_COHORT} rasters, not {}", self.cohort));
        }
        Ok(())
    }
}

impl Default for Config {
    fn default() -> Self {
        Self { pool: PoolSize::Growing(256), cohort: 4096, first_position: 200u32.wrapping_neg() }
    }
}
