//! Cutting large rasters into bands of tile rows. To the kernels, each band is a raster.

use skc_kernels::layout::TTRK_Y;

use super::Tiles;
use super::breadth::Breadth;
use super::raster_builder::{Fill, Plan, Planned};

/// A planned raster, with `1 << shift` rows in each band.
pub(super) struct Banded<'a> {
    pub fills: &'a [Fill],
    /// The handles that its fills' paths number.
    pub paths: &'a [u32],
    pub tiles: Tiles,
    pub shift: u32,
}

impl Banded<'_> {
    pub fn bands(&self) -> u32 {
        (self.tiles.size()[1].saturating_sub(1) >> self.shift) + 1
    }

    /// The greatest column, and the greatest row within a band.
    pub fn last_tile(&self) -> [u32; 2] {
        let [columns, rows] = self.tiles.size();
        [columns, rows.min(1 << self.shift)].map(|count| count.saturating_sub(1))
    }
}

/// The plans' rasters, in at most so many bands each. `paths` has the handles for one plan after another.
pub(super) fn cut<'a>(
    plans: &'a [Plan],
    mut paths: &'a [u32],
    breadth: Breadth,
    most: u32,
) -> Vec<Banded<'a>> {
    let band_tiles = breadth.band_tiles(plans.iter().flat_map(|plan| &plan.rasters).map(|it| it.tiles));
    let shift_for = |tiles: Tiles| {
        if tiles.count() <= band_tiles {
            return TTRK_Y.bits;
        }
        let [columns, rows] = tiles.size();
        (band_tiles.div_ceil(columns.into()) as u32).max(rows.div_ceil(most)).next_power_of_two().ilog2()
    };
    let mut all = Vec::with_capacity(plans.iter().map(|plan| plan.rasters.len()).sum());
    for plan in plans {
        let paths = paths.split_off(..plan.paths as usize).unwrap_or_default();
        all.extend(plan.rasters.iter().map(|&Planned { ref fills, tiles }| Banded {
            fills: &plan.fills[fills.clone()],
            paths,
            tiles,
            shift: shift_for(tiles),
        }));
    }
    all
}
