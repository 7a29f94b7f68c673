//! Paths and rasters as the host holds them. Dropping the last clone queues one for reclaim.

use std::cell::RefCell;
use std::rc::Rc;

use super::Rect;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug)]
pub(super) enum Kind {
    Path,
    Raster,
}

/// By [`Kind`]: the handles whose objects nobody holds any more.
type Dropped = Rc<RefCell<[Vec<u32>; 2]>>;

#[derive(Debug)]
pub(super) struct Lease {
    handle: u32,
    kind: Kind,
    dropped: Dropped,
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.dropped.borrow_mut()[self.kind as usize].push(self.handle);
    }
}

/// A path in a context's pool.
#[derive(Clone, Debug)]
pub struct Path {
    pub(super) lease: Rc<Lease>,
    pub(super) batches: u32,
    pub(super) bounds: Option<Rect>,
}

/// Filled paths in a context's pool, cut into tiles and ready to be placed.
#[derive(Clone, Debug)]
pub struct Raster {
    pub(super) lease: Rc<Lease>,
    /// The tile that its own tiles count from.
    pub(super) corner: [i32; 2],
}

/// Hands out the indices of the device's `map`.
#[derive(Default)]
pub(super) struct Handles {
    free: Vec<u32>,
    /// One more than the greatest handle ever issued.
    pub end: u32,
    dropped: Dropped,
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

    pub fn lease(&self, handle: u32, kind: Kind) -> Rc<Lease> {
        Rc::new(Lease { handle, kind, dropped: self.dropped.clone() })
    }

    pub fn take_dropped(&self, kind: Kind) -> Vec<u32> {
        std::mem::take(&mut self.dropped.borrow_mut()[kind as usize])
    }

    pub fn of(&self, lease: &Lease) -> Result<u32> {
        if !Rc::ptr_eq(&lease.dropped, &self.dropped) {
            return Error::invalid("a path or raster belongs to another context");
        }
        Ok(lease.handle)
    }
}
