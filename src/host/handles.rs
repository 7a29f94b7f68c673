//! What the host holds of the device's objects. Dropping the last clone queues one for reclaim.

use std::cell::RefCell;
use std::rc::Rc;

use skc_device::Buffer;

use super::bands::Bands;
use super::path_builder::Extent;
use super::{Rect, Tiles};
use crate::{Error, Result};

#[derive(Clone, Copy, Debug)]
pub(super) enum Kind {
    Path,
    Raster,
}

/// What nobody holds any more.
#[derive(Debug, Default)]
pub(super) struct Dropped {
    pub paths: Vec<u32>,
    pub rasters: Vec<u32>,
    pub buffers: Vec<Buffer>,
}

impl Dropped {
    fn of(&mut self, kind: Kind) -> &mut Vec<u32> {
        match kind {
            Kind::Path => &mut self.paths,
            Kind::Raster => &mut self.rasters,
        }
    }
}

/// Something that goes back to its context when it is dropped.
pub(super) trait Leased {
    fn give_back(&self, dropped: &mut Dropped);
}

impl Leased for (Kind, u32) {
    fn give_back(&self, dropped: &mut Dropped) {
        dropped.of(self.0).push(self.1);
    }
}

/// Handles that are dropped together.
#[derive(Debug)]
pub(super) struct Many(pub Kind, pub Vec<u32>);

impl Leased for Many {
    fn give_back(&self, dropped: &mut Dropped) {
        dropped.of(self.0).extend(&self.1);
    }
}

impl Leased for Buffer {
    fn give_back(&self, dropped: &mut Dropped) {
        dropped.buffers.push(*self);
    }
}

#[derive(Debug)]
pub(super) struct Lease<T: Leased = (Kind, u32)> {
    pub object: T,
    dropped: Rc<RefCell<Dropped>>,
}

impl<T: Leased> Lease<T> {
    /// Whether one context gave both.
    pub fn is_akin_to(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.dropped, &other.dropped)
    }
}

impl<T: Leased> Drop for Lease<T> {
    fn drop(&mut self) {
        self.object.give_back(&mut self.dropped.borrow_mut());
    }
}

/// A path in a context's pool.
#[derive(Clone, Debug)]
pub struct Path {
    pub(super) lease: Rc<Lease>,
    pub(super) extent: Extent,
}

impl Path {
    /// The box round its control points, unless it has none.
    pub fn bounds(&self) -> Option<Rect> {
        self.extent.bounds
    }
}

/// Filled paths in a context's pool, cut into tiles and ready to be placed.
#[derive(Clone, Debug)]
pub struct Raster {
    /// On the device, each of its bands is a raster.
    pub(super) handles: Rc<Lease<Many>>,
    pub(super) bands: Bands,
}

impl Raster {
    /// The tiles in which it can have keys, unless it lies wholly outside its clips.
    pub fn bounds(&self) -> Option<Tiles> {
        (!self.bands.tiles.is_empty()).then_some(self.bands.tiles)
    }
}

/// Hands out the indices of the device's `map`.
#[derive(Default)]
pub(super) struct Handles {
    free: Vec<u32>,
    /// One more than the greatest handle ever issued.
    pub end: u32,
    dropped: Rc<RefCell<Dropped>>,
}

impl Handles {
    pub fn take(&mut self, count: usize) -> Vec<u32> {
        let mut taken = self.free.split_off(self.free.len().saturating_sub(count));
        let fresh = self.end..self.end + (count - taken.len()) as u32;
        self.end = fresh.end;
        taken.extend(fresh);
        taken
    }

    pub fn any_in_use(&self) -> bool {
        self.free.len() < self.end as usize
    }

    /// Takes back handles that name nothing on the device.
    pub fn put_back(&mut self, handles: &[u32]) {
        self.free.extend(handles);
    }

    pub fn lease<T: Leased>(&self, object: T) -> Lease<T> {
        Lease { object, dropped: self.dropped.clone() }
    }

    pub fn take_dropped(&self) -> Dropped {
        self.dropped.take()
    }

    pub fn of<'a, T: Leased>(&self, lease: &'a Lease<T>) -> Result<&'a T> {
        if !Rc::ptr_eq(&lease.dropped, &self.dropped) {
            return Error::invalid(
                "a path, raster, surface or sealed composition belongs to another context",
            );
        }
        Ok(&lease.object)
    }
}
