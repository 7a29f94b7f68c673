//! Where rasters go on a surface.

use std::rc::Rc;

use skc_device::Buffer;
use skc_sim::Workers;

use super::bands::Bands;
use super::handles::{Lease, Many};
use super::{Layer, Raster, Rasters, Tiles};

/// The placements that one thread handles at a time.
const RUN_PLACEMENTS: usize = 512;

/// One band of a placed raster.
pub(super) struct Placement {
    pub handle: u32,
    pub layer: Layer,
    /// The tile that the raster's own count from.
    pub corner: [i32; 2],
    /// The tiles in which it can show.
    pub tiles: Tiles,
}

/// Adds a raster's bands that can show.
#[inline]
fn place(
    placements: &mut Vec<Placement>,
    (bands, handles): (Bands, &[u32]),
    layer: Layer,
    offset: [i32; 2],
    clip: Tiles,
) {
    let shifted = bands.tiles.shifted(offset);
    for (band, &handle) in (0..).zip(handles) {
        let [top, bottom] = [band, band + 1].map(|band| shifted.min[1].saturating_add(band << bands.shift));
        let tiles =
            shifted.intersection(clip).intersection(Tiles { min: [i32::MIN, top], max: [i32::MAX, bottom] });
        placements.extend((!tiles.is_empty()).then_some(Placement {
            handle,
            layer,
            corner: shifted.min,
            tiles,
        }));
    }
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
    /// In runs.
    pub(super) placements: Vec<Vec<Placement>>,
    rasters: Vec<Rc<Lease<Many>>>,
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

    /// Places rasters, given their numbers, each on its layer and within its clip.
    pub(crate) fn of(rasters: Rasters, placed: &[(usize, Layer, Tiles)], workers: &Workers) -> Self {
        let (directory, handles) = (&rasters.directory, &rasters.handles.object.1);
        let run = |placed: &[(usize, Layer, Tiles)]| {
            let (mut run, mut layers) = (Vec::with_capacity(placed.len()), 0);
            for &(raster, layer, clip) in placed {
                place(&mut run, directory.find(raster, handles), layer, [0, 0], clip);
                layers = layers.max(layer.0 + 1);
            }
            (run, layers)
        };
        let (placements, layers): (_, Vec<_>) =
            workers.map(placed.chunks(RUN_PLACEMENTS), run).into_iter().unzip();
        let layers = layers.into_iter().max().unwrap_or(0);
        Self { placements, layers, rasters: vec![Rc::new(rasters.handles)], ..Self::default() }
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
        let run = match self.placements.last_mut() {
            Some(run) if run.len() < RUN_PLACEMENTS => run,
            _ => self.placements.push_mut(Vec::new()),
        };
        place(run, (raster.bands, &raster.handles.object.1), layer, offset, clip);
        if self.rasters.first().is_some_and(|first| !first.is_akin_to(&raster.handles)) {
            self.stranger = self.rasters.len();
        }
        self.rasters.push(raster.handles.clone());
        self.layers = self.layers.max(layer.0 + 1);
        self.unseal()
    }

    /// The tiles in which anything placed can show, if there are any.
    pub fn bounds(&self) -> Option<Tiles> {
        self.placements.iter().flatten().map(|placement| placement.tiles).reduce(Tiles::union)
    }

    /// If these belong to a context, all its rasters do.
    pub(super) fn witnesses(&self) -> impl Iterator<Item = &Lease<Many>> {
        [0, self.stranger].into_iter().filter_map(|at| self.rasters.get(at).map(Rc::as_ref))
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
