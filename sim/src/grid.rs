//! The shape of a launch, and Gen9's limits on it.

use serde::{Deserialize, Serialize};

/// The most work-items in a work-group.
pub const MAX_GROUP_ITEMS: u32 = 256;
/// The most local memory that a work-group can have.
pub const MAX_LOCAL_BYTES: usize = 64 << 10;
/// The subgroups that a GT2 part runs at once: 24 execution units of 7 threads.
pub const HARDWARE_THREADS: usize = 168;

/// An OpenCL range of one to three dimensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grid {
    /// Work-groups along each dimension.
    pub groups: [u32; 3],
    /// Work-items along each dimension of a work-group.
    pub group_size: [u32; 3],
    /// The global id of the first work-item.
    pub offset: [u32; 3],
    /// The work-items that the last work-group along each dimension lacks, as OpenCL 2.0 allows.
    pub missing: [u32; 3],
    /// What `get_work_dim` returns.
    pub dimensions: u8,
}

impl Grid {
    /// A one-dimensional range.
    pub const fn linear(groups: u32, group_size: u32) -> Self {
        Self {
            groups: [groups, 1, 1],
            group_size: [group_size, 1, 1],
            offset: [0; 3],
            missing: [0; 3],
            dimensions: 1,
        }
    }

    /// A range of three dimensions, from its global and local sizes.
    pub fn new(global: [u32; 3], group_size: [u32; 3]) -> Self {
        let groups = [0, 1, 2].map(|at| global[at].div_ceil(group_size[at].max(1)));
        let missing = [0, 1, 2].map(|at| groups[at].wrapping_mul(group_size[at]).wrapping_sub(global[at]));
        Self { groups, group_size, offset: [0; 3], missing, dimensions: 3 }
    }

    /// Work-items along each dimension.
    pub fn global_size(&self) -> [u32; 3] {
        [0, 1, 2].map(|at| self.groups[at].wrapping_mul(self.group_size[at]).wrapping_sub(self.missing[at]))
    }

    /// Work-items along each dimension of the work-group with this linear index.
    pub fn size_of(&self, group: u32) -> [u32; 3] {
        let id = self.group_id(group);
        [0, 1, 2]
            .map(|at| self.group_size[at] - if id[at] + 1 == self.groups[at] { self.missing[at] } else { 0 })
    }

    /// The number of work-groups, saturating.
    pub fn group_count(&self) -> u32 {
        self.groups.into_iter().fold(1, u32::saturating_mul)
    }

    /// The number of work-items in a work-group, saturating.
    pub fn group_items(&self) -> u32 {
        self.group_size.into_iter().fold(1, u32::saturating_mul)
    }

    /// The number of work-items, saturating.
    pub fn items(&self) -> u32 {
        self.group_count().saturating_mul(self.group_items())
    }

    /// The coordinates of the work-group with this linear index.
    pub fn group_id(&self, group: u32) -> [u32; 3] {
        coordinates(group, self.groups)
    }
}

pub(crate) fn coordinates(index: u32, [width, height, _]: [u32; 3]) -> [u32; 3] {
    [index % width, index / width % height, index / width / height]
}
