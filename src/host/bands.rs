//! Cutting large rasters into bands of tile rows. To the kernels, each band is a raster.

use skc_kernels::layout::TTRK_Y;

use super::Tiles;

/// A raster's tiles, with `1 << shift` rows in each band.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bands {
    /// Its own tiles count from the first of these.
    pub tiles: Tiles,
    pub shift: u32,
}

impl Bands {
    /// Bands with about `band_walk` of the raster's `walk` each, but no more than `most` of them.
    #[inline]
    pub fn cut(tiles: Tiles, walk: u64, band_walk: u64, most: u32) -> Self {
        if walk <= band_walk {
            return Self { tiles, shift: TTRK_Y.bits };
        }
        let rows = tiles.size()[1];
        let rows = ((u64::from(rows) * band_walk).div_ceil(walk) as u32).max(rows.div_ceil(most));
        Self { tiles, shift: rows.next_power_of_two().ilog2() }
    }

    pub fn count(self) -> u32 {
        (self.tiles.size()[1].saturating_sub(1) >> self.shift) + 1
    }

    /// The greatest column, and the greatest row within a band.
    pub fn last_tile(self) -> [u32; 2] {
        let [columns, rows] = self.tiles.size();
        [columns, rows.min(1 << self.shift)].map(|count| count.saturating_sub(1))
    }
}
