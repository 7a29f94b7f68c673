//! An `ndrange_t`: making one, checking it, and cutting it into walkers.

use bytemuck::Zeroable;

use super::layout::NdRange;
use crate::MAX_GROUP_ITEMS;

/// The work-group of a range with no local size.
const DEFAULT_GROUP: u32 = 16;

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

    #[inline(always)]
    fn used(&self, sizes: [u64; 3], beyond: u64) -> [u64; 3] {
        std::array::from_fn(|at| if at < self.dispatch_dimensions as usize { sizes[at] } else { beyond })
    }

    /// Whether it has no work-items.
    pub fn is_empty(&self) -> bool {
        (1..=3).contains(&self.dispatch_dimensions) && self.used(self.global_work_size, 1).contains(&0)
    }

    /// Its global offset, global size and enqueued local size, if a kernel can run on it. `required` is
    /// the kernel's work-group size, or 0.
    #[inline(always)]
    pub fn resolve(&self, required: u32) -> Option<[[u32; 3]; 3]> {
        let narrow = |[x, y, z]: [u64; 3]| ((x | y | z) >> 32 == 0).then_some([x as u32, y as u32, z as u32]);
        let (offset, global) =
            (narrow(self.used(self.global_work_offset, 0))?, narrow(self.used(self.global_work_size, 1))?);
        let local = match self.used(self.local_work_size, 0) {
            [0, 0, 0] if required > 0 => [required, 1, 1],
            [0, 0, 0] => [global[0].min(DEFAULT_GROUP), 1, 1],
            _ => narrow(self.used(self.local_work_size, 1))?,
        };
        let (mut group_items, mut items) = (1u32, 1u32);
        for at in 0..3 {
            let whole = global[at].checked_next_multiple_of(local[at])?;
            let fits = local[at] <= global[at]
                && (required == 0 || whole == global[at])
                && offset[at].checked_add(global[at] - 1).is_some();
            if !fits {
                return None;
            }
            (group_items, items) = (group_items.checked_mul(local[at])?, items.checked_mul(whole)?);
        }
        let is_valid = (1..=3).contains(&self.dispatch_dimensions)
            && group_items <= MAX_GROUP_ITEMS
            && (required == 0 || group_items == required)
            && items < u32::MAX;
        is_valid.then_some([offset, global, local])
    }
}

fn widen<const D: usize>(sizes: [u32; D]) -> [u64; 3] {
    std::array::from_fn(|at| sizes.get(at).map_or(0, |&size| size.into()))
}

/// The local size of each walker: a dimension that the local size does not divide doubles their number.
#[inline]
pub fn walkers(global: [u32; 3], local: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
    let edge = [global[0] % local[0], global[1] % local[1], global[2] % local[2]];
    let ragged = usize::from(edge[0] > 0) | usize::from(edge[1] > 0) << 1 | usize::from(edge[2] > 0) << 2;
    let size =
        move |edges: usize| std::array::from_fn(|at| if edges >> at & 1 == 0 { local[at] } else { edge[at] });
    (0..ragged + 1).filter(move |edges| edges & !ragged == 0).map(size)
}
