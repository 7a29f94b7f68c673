//! Where rasters go on a surface.

use super::{Layer, Raster};

pub(super) struct Placement<'r> {
    pub raster: &'r Raster,
    pub layer: Layer,
    pub offset: [i32; 2],
}

/// Rasters on layers. Those that share a layer add their windings.
#[derive(Default)]
pub struct Composition<'r> {
    pub(super) placements: Vec<Placement<'r>>,
}

impl<'r> Composition<'r> {
    /// An empty composition.
    pub fn new() -> Self {
        Self::default()
    }

    /// Places a raster, shifted by whole tiles of 8 by 16 pixels. What falls off the surface is clipped.
    pub fn place(&mut self, raster: &'r Raster, layer: Layer, offset: [i32; 2]) -> &mut Self {
        self.placements.push(Placement { raster, layer, offset });
        self
    }
}
