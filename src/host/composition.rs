//! Where rasters go on a surface.

use skc_device::Buffer;

use super::handles::Lease;
use super::{Layer, Raster, Tiles};

pub(super) struct Placement {
    pub raster: Raster,
    pub layer: Layer,
    pub offset: [i32; 2],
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
        Self { placements: Vec::with_capacity(placements), ..Self::default() }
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
        let tiles = raster.tiles.shifted(offset).intersection(clip);
        self.placements.push(Placement { raster: raster.clone(), layer, offset, tiles });
        self.layers = self.layers.max(layer.0 + 1);
        self.unseal()
    }

    /// The tiles in which anything placed can show, if there are any.
    pub fn bounds(&self) -> Option<Tiles> {
        self.placements
            .iter()
            .map(|placement| placement.tiles)
            .filter(|tiles| !tiles.is_empty())
            .reduce(Tiles::union)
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
        self.layers = 0;
        self.unseal()
    }
}
