//! Rasters that were built together, and are dropped together.

use std::rc::Rc;

use super::Raster;
use super::bands::Bands;
use super::handles::{Handles, Kind, Lease, Many};
use super::runs::Cut;

/// All of a [`Rasters`] that other threads may read.
#[derive(Default)]
pub(super) struct Directory {
    /// For each run: the rasters and the bands before it, and its own rasters.
    runs: Vec<(usize, usize, Vec<Cut>)>,
    rasters: usize,
    bands: usize,
}

impl Directory {
    pub fn push(&mut self, cuts: Vec<Cut>, bands: usize) {
        let (first, first_band) = (self.rasters, self.bands);
        (self.rasters, self.bands) = (first + cuts.len(), first_band + bands);
        self.runs.push((first, first_band, cuts));
    }

    /// A raster's bands, and its own of all the `handles`.
    #[inline]
    pub fn find<'a>(&self, raster: usize, handles: &'a [u32]) -> (Bands, &'a [u32]) {
        let (first, first_band, cuts) = &self.runs[self.runs.partition_point(|run| run.0 <= raster) - 1];
        let (bands, in_run) = cuts[raster - first];
        (bands, &handles[first_band + in_run as usize..][..bands.count() as usize])
    }
}

/// Rasters by their numbers. Many of them cost the host far less this way than as a [`Raster`] each.
pub(crate) struct Rasters {
    pub(super) handles: Lease<Many>,
    pub(super) directory: Directory,
}

impl Rasters {
    pub(super) fn new(handles: &Handles) -> Self {
        Self { handles: handles.lease(Many(Kind::Raster, Vec::new())), directory: Directory::default() }
    }

    /// Gives each raster a life of its own.
    pub(super) fn separate(mut self, handles: &Handles) -> Vec<Raster> {
        let all = std::mem::take(&mut self.handles.object.1);
        let raster = |number| {
            let (bands, own) = self.directory.find(number, &all);
            Raster { handles: Rc::new(handles.lease(Many(Kind::Raster, own.to_vec()))), bands }
        };
        (0..self.directory.rasters).map(raster).collect()
    }
}
