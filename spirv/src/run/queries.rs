//! What a work-item can ask about its place in the launch.

use spirv::BuiltIn;

use super::{Subgroup, each_lane};
use crate::code::Query;

impl<const N: usize> Subgroup<'_, N> {
    #[inline(always)]
    pub(super) fn answer(&self, query: Query) -> [u32; N] {
        let same = match query {
            Query::Argument(parameter) => self.thread.scalar(parameter),
            Query::Entry => self.entry.number,
            Query::Captured(word) => {
                self.entry.captured.clone().nth(word).map_or(0, |at| self.thread.scalar(at))
            }
            Query::Builtin(builtin, dimension) => return self.builtin(builtin, dimension),
        };
        [same; N]
    }

    #[inline(never)]
    fn builtin(&self, builtin: BuiltIn, dimension: usize) -> [u32; N] {
        let (grid, group, first) =
            (self.thread.grid(), self.thread.group(), self.thread.subgroup() * N as u32);
        let (size, id, global) = (grid.size_of(group), grid.group_id(group), grid.global_size());
        let local = |dimension: usize| {
            let below: u32 = size[..dimension].iter().product();
            match size {
                [_, 1, 1] if dimension == 0 => each_lane::<N>(|lane| first + lane as u32),
                _ if below.is_power_of_two() && size[dimension].is_power_of_two() => {
                    each_lane(|lane| (first + lane as u32) >> below.ilog2() & (size[dimension] - 1))
                }
                _ => each_lane(|lane| (first + lane as u32) / below % size[dimension]),
            }
        };
        let from_start = |dimension: usize| {
            local(dimension).map(|local| local.wrapping_add(id[dimension] * grid.group_size[dimension]))
        };
        let same = match builtin {
            BuiltIn::LocalInvocationId => return local(dimension),
            BuiltIn::GlobalInvocationId => {
                return from_start(dimension).map(|item| item.wrapping_add(grid.offset[dimension]));
            }
            BuiltIn::LocalInvocationIndex => return each_lane(|lane| first + lane as u32),
            BuiltIn::SubgroupLocalInvocationId => return each_lane(|lane| lane as u32),
            BuiltIn::SubgroupEqMask => return each_lane(|lane| 1 << lane),
            BuiltIn::SubgroupLtMask => return each_lane(|lane| !(u32::MAX << lane)),
            BuiltIn::SubgroupLeMask => return each_lane(|lane| !(!1 << lane)),
            BuiltIn::SubgroupGeMask => return each_lane(|lane| self.present & u32::MAX << lane),
            BuiltIn::SubgroupGtMask => return each_lane(|lane| self.present & !1 << lane),
            BuiltIn::GlobalLinearId => {
                let [x, y, z] = [0, 1, 2].map(from_start);
                return each_lane(|lane| {
                    z[lane]
                        .wrapping_mul(global[1])
                        .wrapping_add(y[lane])
                        .wrapping_mul(global[0])
                        .wrapping_add(x[lane])
                });
            }
            BuiltIn::WorkgroupId => id[dimension],
            BuiltIn::GlobalSize => global[dimension],
            BuiltIn::WorkgroupSize => size[dimension],
            BuiltIn::EnqueuedWorkgroupSize => grid.group_size[dimension],
            BuiltIn::NumWorkgroups => grid.groups[dimension],
            BuiltIn::GlobalOffset => grid.offset[dimension],
            BuiltIn::WorkDim => grid.dimensions.into(),
            BuiltIn::SubgroupSize => self.thread.present().count_ones(),
            BuiltIn::SubgroupId => self.thread.subgroup(),
            BuiltIn::NumSubgroups => size.iter().product::<u32>().div_ceil(N as u32),
            BuiltIn::NumEnqueuedSubgroups => grid.group_items().div_ceil(N as u32),
            _ => N as u32,
        };
        [same; N]
    }
}
