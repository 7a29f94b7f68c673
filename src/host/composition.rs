//! Where rasters go on a surface.

use std::rc::Rc;

use skc_device::Buffer;

use super::handles::Lease;
use super::{Layer, Raster, Tiles};

/// One band of a placed raster.
pub(super) struct Placement {
    pub handle: u32,
    pub layer: Layer,
    /// The tile that the raster's own count from.
    pub corner: [i32; 2],
    /// The tiles in which it can show.
    pub tiles: Tiles,
}

/// A composition's sorted keys, kept on the device for surfaces of one size.
pub(super) struct Seal {
    pub ttcks: Lease<Buffer>,
    pub tile_starts: Lease<Buffer>,
    pub size: [u32; 2],
}

/// Rasters on layers. Those that share a layer add their windings. It keeps its rasters alive.
///
/// Each render places and sorts it anew, unless it was [sealed](super::Context::seal).
#[derive(Default)]
pub struct Composition {
    pub(super) placements: Vec<Placement>,
    rasters: Vec<Rc<[Lease]>>,
    /// One raster that is from another context than the first, if any is.
    stranger: usize,
    /// One more than the last layer in use.
    pub(super) layers: u32,
    pub(super) seal: Option<Seal>,
}

impl Composition {
    /// An empty composition.
    pub fn new() -> Self {
        Self::default()
    }

    /// One with room for so many placements.
    pub fn with_capacity(placements: usize) -> Self {
        Self {
            placements: Vec::with_capacity(placements),
            rasters: Vec::with_capacity(placements),
            ..Self::default()
        }
    }

    /// Unseals, and places a raster, shifted by whole tiles. What falls off the surface is clipped.
    pub fn place(&mut self, raster: &Raster, layer: Layer, offset: [i32; 2]) -> &mut Self {
        self.place_within(raster, layer, offset, Tiles::ALL)
    }

    /// The same, in only some of the surface's tiles.
    pub fn place_within(
        &mut self,
        raster: &Raster,
        layer: Layer,
        offset: [i32; 2],
        clip: Tiles,
    ) -> &mut Self {
        let shifted = raster.tiles.shifted(offset);
        for (band, lease) in (0..).zip(raster.bands.iter()) {
            let [top, bottom] =
                [band, band + 1].map(|band| shifted.min[1].saturating_add(band << raster.band_shift));
            let tiles = shifted
                .intersection(clip)
                .intersection(Tiles { min: [i32::MIN, top], max: [i32::MAX, bottom] });
            let placement = Placement { handle: lease.object.1, layer, corner: shifted.min, tiles };
            self.placements.extend((!tiles.is_empty()).then_some(placement));
        }
        if self.rasters.first().is_some_and(|first| !first[0].is_akin_to(&raster.bands[0])) {
            self.stranger = self.rasters.len();
        }
        self.rasters.push(raster.bands.clone());
        self.layers = self.layers.max(layer.0 + 1);
        self.unseal()
    }

    /// The tiles in which anything placed can show, if there are any.
    pub fn bounds(&self) -> Option<Tiles> {
        self.placements.iter().map(|placement| placement.tiles).reduce(Tiles::union)
    }

    /// If these belong to a context, all its rasters do.
    pub(super) fn witnesses(&self) -> impl Iterator<Item = &Lease> {
        [0, self.stranger].into_iter().filter_map(|at| self.rasters.get(at)?.first())
    }

    /// Whether its keys are kept on the device.
    pub fn is_sealed(&self) -> bool {
        self.seal.is_some()
    }

    /// Gives up the kept keys.
    pub fn unseal(&mut self) -> &mut Self {
        self.seal = None;
        self
    }

    /// Unseals, and lets go of every raster.
    pub fn clear(&mut self) -> &mut Self {
        self.placements.clear();
        self.rasters.clear();
        (self.stranger, self.layers) = (0, 0);
        self.unseal()
    }
}
