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
}

impl Grid {
    /// A one-dimensional range.
    pub const fn linear(groups: u32, group_size: u32) -> Self {
        Self { groups: [groups, 1, 1], group_size: [group_size, 1, 1] }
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
