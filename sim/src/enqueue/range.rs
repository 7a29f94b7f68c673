//! An `ndrange_t`: making one, checking it, and cutting it into walkers.

use bytemuck::Zeroable;

use super::layout::NdRange;
use crate::MAX_GROUP_ITEMS;

/// The work-group of a range with no local size.
const DEFAULT_GROUP: u64 = 16;

impl NdRange {
    /// `ndrange_1D`, `ndrange_2D` or `ndrange_3D`, with no offset or local size.
    pub fn new<const D: usize>(global: [u32; D]) -> Self {
        const { assert!(1 <= D && D <= 3) };
        Self { dispatch_dimensions: D as u32, global_work_size: widen(global), ..Self::zeroed() }
    }

    /// Sets the local size.
    #[must_use]
    pub fn local<const D: usize>(self, local: [u32; D]) -> Self {
        Self { local_work_size: widen(local), ..self }
    }

    /// Sets the global offset.
    #[must_use]
    pub fn offset<const D: usize>(self, offset: [u32; D]) -> Self {
        Self { global_work_offset: widen(offset), ..self }
    }

    fn used(&self, sizes: [u64; 3], beyond: u64) -> [u64; 3] {
        std::array::from_fn(|at| if at < self.dispatch_dimensions as usize { sizes[at] } else { beyond })
    }

    /// Whether it has no work-items.
    pub fn is_empty(&self) -> bool {
        (1..=3).contains(&self.dispatch_dimensions) && self.used(self.global_work_size, 1).contains(&0)
    }

    /// Its global offset, global size and enqueued local size, if a kernel can run on it. `required` is
    /// the kernel's work-group size, or 0.
    pub fn resolve(&self, required: u32) -> Option<[[u32; 3]; 3]> {
        let (offset, global) = (self.used(self.global_work_offset, 0), self.used(self.global_work_size, 1));
        let local = match self.used(self.local_work_size, 0) {
            [0, 0, 0] if required > 0 => [required.into(), 1, 1],
            [0, 0, 0] => [global[0].min(DEFAULT_GROUP), 1, 1],
            _ => self.used(self.local_work_size, 1),
        };
        let product = |sizes: [u64; 3]| sizes.into_iter().fold(1, u64::saturating_mul);
        let fits = |at: usize| {
            let is_whole = required == 0 || global[at].is_multiple_of(local[at]);
            (1..=global[at]).contains(&local[at])
                && is_whole
                && offset[at].saturating_add(global[at]) <= 1 << 32
        };
        let is_valid = (1..=3).contains(&self.dispatch_dimensions)
            && (0..3).all(fits)
            && product(local) <= MAX_GROUP_ITEMS.into()
            && (required == 0 || product(local) == required.into())
            && product(std::array::from_fn(|at| global[at].next_multiple_of(local[at]))) < u32::MAX.into();
        is_valid.then(|| [offset, global, local].map(|sizes| sizes.map(|size| size as u32)))
    }
}

fn widen<const D: usize>(sizes: [u32; D]) -> [u64; 3] {
    std::array::from_fn(|at| sizes.get(at).map_or(0, |&size| size.into()))
}

/// The local size of each walker: a dimension that the local size does not divide doubles their number.
pub fn walkers(global: [u32; 3], local: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
    let size = move |edges: usize| {
        std::array::from_fn(|at| if edges >> at & 1 == 0 { local[at] } else { global[at] % local[at] })
    };
    (0..8).map(size).filter(|size: &[u32; 3]| !size.contains(&0))
}
