//! Checking accesses by byte offset. Every offset is checked, in both modes.

use super::{Instruction, Reach, Vectors, each_lane, lanes_where};
use crate::memory::storage::Region;
use crate::{ParameterKind, Stray, lanes_of};

/// The memory that each lane accesses: `count` pieces of `unit` bytes, from its offset on.
#[derive(Clone, Copy)]
pub struct Span<'a, const N: usize> {
    /// The array's position in [`Kernel::parameters`](crate::Kernel::parameters).
    pub parameter: usize,
    /// The array's size, if that is less than its whole words.
    pub limit: u32,
    /// By lane.
    pub offsets: &'a [u32; N],
    /// 1, 2 or 4; for an atomic 4 or 8.
    pub unit: u32,
    /// At least 1.
    pub count: u32,
    /// A power of two that each offset must be a multiple of, and at least `unit`.
    pub alignment: u32,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shape {
    Uniform(u32),
    /// Lane `i` is at this offset plus `i` units, and so is a whole row in bounds.
    Row(u32),
    Scattered,
}

/// A parameter's memory, whether it is local, and the first offset in it that is too far for a span.
type Bounds = (Region, bool, u32);

impl<'a> Instruction<'a> {
    /// Begins an access that is aligned and in bounds in every lane. For any other it does nothing.
    #[inline(always)]
    pub fn reach<const N: usize>(self, simd: impl Vectors, span: &Span<N>) -> Option<Reach<'a, N>> {
        let bounds @ (_, is_local, end) = self.bounds(span);
        let aligned = simd.holding::<N>(each_lane(|lane| span.offsets[lane] & (span.alignment - 1)), 0);
        if branches::unlikely(
            !(simd.below(*span.offsets, end) & aligned) & self.active != 0 || self.active == 0,
        ) {
            return None;
        }
        self.step_unless(is_local);
        Some(self.reach_within(simd, span, bounds, true))
    }

    /// The same, but it reports the other lanes, and goes on with those that are in bounds.
    #[inline(always)]
    pub(super) fn reach_or_report<const N: usize>(
        self,
        simd: impl Vectors,
        span: &Span<N>,
        actions: &[&'static str; 2],
    ) -> Option<Reach<'a, N>> {
        if let Some(reach) = self.reach(simd, span) {
            return Some(reach);
        }
        let bounds @ (_, is_local, end) = self.bounds(span);
        self.step_unless(is_local);
        let (active, is_aligned) = self.report_strays(span, end, actions);
        if active == 0 {
            None
        } else {
            Some(Self { active, ..self }.reach_within(simd, span, bounds, is_aligned))
        }
    }

    #[inline(always)]
    fn step_unless(self, is_local: bool) {
        if !is_local {
            self.thread.step(self.active, self.site);
        }
    }

    #[inline(always)]
    fn reach_within<const N: usize>(
        self,
        simd: impl Vectors,
        span: &Span<N>,
        (region, is_local, end): Bounds,
        is_aligned: bool,
    ) -> Reach<'a, N> {
        let Span { parameter, offsets, unit, count, .. } = *span;
        let leader = self.active.trailing_zeros() % N as u32;
        let first = offsets[leader as usize];
        let start = first.wrapping_sub(leader * unit);
        let shape = if !simd.holding(*offsets, first) & self.active == 0 {
            Shape::Uniform(first)
        } else if !simd
            .equal(*offsets, simd.multiply_add(each_lane(|lane| lane as u32), unit, simd.spread(start)))
            & self.active
            == 0
            && u64::from(start) + (N as u64 - 1) * u64::from(unit) < end.into()
        {
            Shape::Row(start)
        } else {
            Shape::Scattered
        };
        let offsets = simd.merge(self.active, *offsets, simd.spread(first));
        Reach { by: self, parameter, unit, count, region, is_local, offsets, is_aligned, shape }
    }

    #[inline(always)]
    fn bounds<const N: usize>(self, span: &Span<N>) -> Bounds {
        let (region, is_local) = self.region(span.parameter);
        let (bytes, size) =
            (u64::from(span.limit).min(region.bytes as u64), u64::from(span.unit) * u64::from(span.count));
        // A region has at most 2 GiB.
        (region, is_local, (bytes + 1).saturating_sub(size) as u32)
    }

    /// Reports lanes whose access, from this byte on in the first of them, an array does not allow.
    #[cold]
    pub fn stray(self, parameter: usize, limit: u32, action: &'static str, lanes: u32, byte: i64) {
        let bytes = self.bytes(parameter, limit);
        self.thread.stray(
            self.active,
            self.site,
            Stray { parameter, action, lanes, byte, element_bytes: 1, bytes },
        );
    }

    /// The size of a parameter's memory, or `limit` if that is less.
    pub fn bytes(self, parameter: usize, limit: u32) -> u32 {
        limit.min(self.region(parameter).0.bytes as u32)
    }

    /// A parameter's memory, and whether it is local.
    #[inline(always)]
    fn region(self, parameter: usize) -> (Region, bool) {
        let (launch, all) = (self.thread.launch, self.thread.local);
        let binding = &launch.bindings[parameter];
        let ParameterKind::Local { bytes } = launch.kernel.parameters()[parameter].kind else {
            return (binding.region, false);
        };
        let offset = binding.scalar as usize;
        let shadow = if all.shadow.is_null() { all.shadow } else { all.shadow.wrapping_add(offset) };
        (Region { data: all.data.wrapping_add(offset), shadow, bytes }, true)
    }

    /// Returns the lanes that are in bounds, and whether they are all aligned.
    #[cold]
    #[inline(never)]
    fn report_strays<const N: usize>(
        self,
        span: &Span<N>,
        end: u32,
        actions: &[&'static str; 2],
    ) -> (u32, bool) {
        let (inside, offsets) =
            (self.active & lanes_where::<N>(|lane| span.offsets[lane] < end), span.offsets);
        let askew = inside & lanes_where::<N>(|lane| !offsets[lane].is_multiple_of(span.alignment));
        for (lanes, action) in [self.active & !inside, askew].into_iter().zip(actions) {
            if let Some(lane) = lanes_of(lanes).next() {
                self.stray(span.parameter, span.limit, action, lanes, offsets[lane % N].into());
            }
        }
        (inside, askew == 0)
    }
}
