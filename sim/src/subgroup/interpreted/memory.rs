//! Loads and stores by byte offset. Every offset is checked, in both modes.
#![allow(unsafe_code, reason = "memory is touched only at offsets that were checked here")]

use std::sync::atomic::{Ordering, compiler_fence};

use super::{Instruction, Register, Taint, Tracked, Vectors, each_lane, lanes_where};
use crate::lanes::all_lanes;
use crate::memory::storage::Region;
use crate::{Access, AccessKind, Cause, Event, Indices, ParameterKind, Stray, lanes_of};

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

/// What the bytes are to the kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    /// Numbers. Every byte must be defined.
    Value,
    /// Part of a struct that is being copied, whose padding is not.
    Copy,
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Uniform(u32),
    /// Lane `i` is at this offset plus `i` units, and so is a whole row in bounds.
    Row(u32),
    Scattered,
}

/// A [`Span`] that has been checked.
pub(super) struct Reach<const N: usize> {
    pub region: Region,
    pub is_local: bool,
    /// The lanes that are in bounds. The others have the offset of one of these.
    pub lanes: u32,
    pub offsets: [u32; N],
    pub is_aligned: bool,
    shape: Shape,
}

impl<const N: usize> Reach<N> {
    /// # Safety
    /// `base` is the region's data or shadow, moved on by a piece of the span.
    #[inline(always)]
    pub unsafe fn get(&self, simd: impl Vectors, base: *const u8, unit: u32) -> [u32; N] {
        // SAFETY: every offset is in bounds with all its pieces, and so is a row.
        unsafe {
            let at = |lane: usize| base.add(self.offsets[lane] as usize);
            match (unit, self.shape) {
                (4, Shape::Row(first)) => base.add(first as usize).cast::<[u32; N]>().read_unaligned(),
                (4, Shape::Uniform(offset)) => {
                    simd.spread(base.add(offset as usize).cast::<u32>().read_unaligned())
                }
                (4, _) => each_lane(|lane| at(lane).cast::<u32>().read_unaligned()),
                (2, _) => each_lane(|lane| at(lane).cast::<u16>().read_unaligned().into()),
                _ => each_lane(|lane| at(lane).read().into()),
            }
        }
    }

    /// Returns the lanes that stored what was there.
    ///
    /// # Safety
    /// As for [`get`](Self::get).
    #[inline(always)]
    unsafe fn set(&self, simd: impl Vectors, base: *mut u8, unit: u32, words: &[u32; N]) -> u32 {
        #[inline(always)]
        unsafe fn replace<T: Copy + PartialEq>(at: *mut u8, value: T) -> bool {
            // SAFETY: the caller's promise.
            unsafe { (at.cast::<T>().read_unaligned() == value, at.cast::<T>().write_unaligned(value)).0 }
        }
        // SAFETY: every offset is in bounds with all its pieces, and so is a row.
        unsafe {
            if let (4, Shape::Row(first), true) = (unit, self.shape, self.lanes == all_lanes(N)) {
                let row = base.add(first as usize).cast::<[u32; N]>();
                let old = row.read_unaligned();
                row.write_unaligned(*words);
                return simd.equal(old, *words);
            }
            lanes_of(self.lanes).fold(0, |unchanged, lane| {
                let (at, word) = (base.add(self.offsets[lane % N] as usize), words[lane % N]);
                let is_same = match unit {
                    4 => replace(at, word),
                    2 => replace(at, word as u16),
                    _ => replace(at, word as u8),
                };
                unchanged | u32::from(is_same) << lane
            })
        }
    }
}

impl Instruction<'_> {
    /// Hands `put` each piece, zero-extended. Lanes out of bounds are reported, and get a defined zero.
    /// In checked mode undefined bytes read as zero too, as they do in Oclgrind.
    #[inline(always)]
    pub fn load<const N: usize>(
        self,
        simd: impl Vectors,
        span: &Span<N>,
        usage: Use,
        mut put: impl FnMut(usize, Register<N>),
    ) {
        let Some(reach) = self.reach(simd, span, ["load", "misaligned load"]) else {
            return (0..span.count as usize)
                .for_each(|piece| put(piece, Register { words: [0; N], taint: Taint::none() }));
        };
        self.announce(span, &reach, AccessKind::Load, matches!(reach.shape, Shape::Uniform(_)), 0);
        for piece in 0..span.count {
            let skip = (piece * span.unit) as usize;
            // SAFETY: the piece is one of the span's.
            let mut words = unsafe { reach.get(simd, reach.region.data.add(skip), span.unit) };
            // See `Cells`.
            compiler_fence(Ordering::SeqCst);
            if reach.lanes != self.active {
                words = simd.merge(reach.lanes, words, simd.spread(0));
            }
            let mut taint = Taint::none();
            if !reach.region.shadow.is_null() {
                // SAFETY: the shadow is as large as the data.
                let shadow = unsafe { reach.get(simd, reach.region.shadow.add(skip), span.unit) };
                let defined = u32::MAX >> (32 - 8 * span.unit);
                if simd.holding(shadow, defined) & reach.lanes != reach.lanes {
                    taint = self.unwritten(*span, (reach.lanes, reach.offsets), shadow, skip as u32, usage);
                    (0..N).for_each(|lane| words[lane] &= shadow[lane]);
                }
            }
            put(piece as usize, Register { words, taint });
        }
    }

    #[cold]
    #[inline(never)]
    fn unwritten<const N: usize>(
        self,
        span: Span<N>,
        (lanes, offsets): (u32, [u32; N]),
        shadow: [u32; N],
        skip: u32,
        usage: Use,
    ) -> Tracked {
        let defined = u32::MAX >> (32 - 8 * span.unit);
        let lanes = lanes
            & lanes_where::<N>(|lane| shadow[lane] == 0 || (usage == Use::Value && shadow[lane] != defined));
        let cause = |lane: usize| Cause::Unwritten(span.parameter, offsets[lane] + skip, span.unit);
        lanes_of(lanes).next().map_or(Taint::none(), |lane| self.undefined(lanes, cause(lane)))
    }

    /// Stores the pieces that `get` gives. Lanes out of bounds are reported, and store nothing.
    #[inline(always)]
    pub fn store<const N: usize>(
        self,
        simd: impl Vectors,
        span: &Span<N>,
        usage: Use,
        mut get: impl FnMut(usize) -> Register<N>,
    ) {
        let Some(reach) = self.reach(simd, span, ["store", "misaligned store"]) else { return };
        let (mut is_uniform, mut unchanged) = (matches!(reach.shape, Shape::Uniform(_)), reach.lanes);
        for piece in 0..span.count as usize {
            let (Register { words, mut taint }, skip) = (get(piece), piece * span.unit as usize);
            // SAFETY: the piece is one of the span's.
            unchanged &= unsafe { reach.set(simd, reach.region.data.add(skip), span.unit, &words) };
            if reach.region.shadow.is_null() {
                continue;
            }
            // Undefined data may pass through local memory, but the host relies on what is in a buffer.
            if usage == Use::Value && !reach.is_local {
                self.require_defined(taint, "a stored value");
                taint = Taint::none();
            }
            // SAFETY: the shadow is as large as the data.
            unsafe {
                reach.set(
                    simd,
                    reach.region.shadow.add(skip),
                    span.unit,
                    &simd.merge(taint.lanes(), simd.spread(0), simd.spread(u32::MAX)),
                )
            };
            let first = words[reach.lanes.trailing_zeros() as usize % N];
            is_uniform = is_uniform && !simd.holding(words, first) & reach.lanes == 0;
        }
        // Lanes that all store one value in one place do not depend on which of them wins.
        let unchanged = if is_uniform && unchanged != reach.lanes { 0 } else { unchanged };
        self.announce(span, &reach, AccessKind::Store, is_uniform, unchanged);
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

    /// Checks a span, and takes a step if it is global. Gives nothing if no lane is in bounds.
    #[inline(always)]
    pub(super) fn reach<const N: usize>(
        self,
        simd: impl Vectors,
        span: &Span<N>,
        actions: [&'static str; 2],
    ) -> Option<Reach<N>> {
        let (region, is_local) = self.region(span.parameter);
        if !is_local {
            self.step();
        }
        let (offsets, size) = (span.offsets, u64::from(span.unit) * u64::from(span.count));
        let bytes = u64::from(span.limit).min(region.bytes as u64);
        // The first offset that is too far. A region has at most 2 GiB.
        let end = (bytes + 1).saturating_sub(size) as u32;
        let (mut lanes, mut is_aligned) = (self.active & all_lanes(N), true);
        let aligned = simd.holding::<N>(each_lane(|lane| offsets[lane] & (span.alignment - 1)), 0);
        if simd.below(*offsets, end) & aligned & lanes != lanes {
            (lanes, is_aligned) = self.report_strays(*span, end, actions);
        }
        let leader = lanes_of(lanes).next()?;
        let first = offsets[leader % N];
        let start = first.wrapping_sub(leader as u32 * span.unit);
        let starts =
            each_lane::<N>(|lane| offsets[lane].wrapping_sub((lane as u32) << span.unit.trailing_zeros()));
        let shape = if simd.holding(*offsets, first) & lanes == lanes {
            Shape::Uniform(first)
        } else if simd.holding(starts, start) & lanes == lanes
            && u64::from(start) + (N as u64 - 1) * u64::from(span.unit) < end.into()
        {
            Shape::Row(start)
        } else {
            Shape::Scattered
        };
        Some(Reach {
            region,
            is_local,
            lanes,
            offsets: simd.merge(lanes, *offsets, simd.spread(first)),
            is_aligned,
            shape,
        })
    }

    /// Returns the lanes that are in bounds, and whether they are all aligned.
    #[cold]
    #[inline(never)]
    fn report_strays<const N: usize>(
        self,
        span: Span<N>,
        end: u32,
        actions: [&'static str; 2],
    ) -> (u32, bool) {
        let outside = self.active & lanes_where::<N>(|lane| span.offsets[lane] >= end);
        let askew = self.active
            & !outside
            & lanes_where::<N>(|lane| !span.offsets[lane].is_multiple_of(span.alignment));
        for (lanes, action) in [outside, askew].into_iter().zip(actions) {
            if let Some(lane) = lanes_of(lanes).next() {
                self.stray(span.parameter, span.limit, action, lanes, span.offsets[lane].into());
            }
        }
        (self.active & all_lanes(N) & !outside, askew == 0)
    }

    #[inline(always)]
    pub(super) fn announce<const N: usize>(
        self,
        span: &Span<N>,
        reach: &Reach<N>,
        kind: AccessKind,
        is_uniform: bool,
        unchanged: u32,
    ) {
        if span.parameter >= 64 || self.thread.watch.parameters >> span.parameter & 1 == 0 {
            return;
        }
        let (element_bytes, count) =
            if reach.is_aligned { (span.unit, span.count) } else { (1, span.unit * span.count) };
        let shift = element_bytes.trailing_zeros();
        let emit = |indices| {
            let access = Access { parameter: span.parameter, kind, element_bytes, indices, unchanged };
            self.thread.emit(reach.lanes, self.site, &Event::Access(access));
        };
        match reach.shape {
            _ if is_uniform => {
                (0..count).for_each(|piece| emit(Indices::Uniform((reach.offsets[0] >> shift) + piece)))
            }
            Shape::Row(first) if count == 1 => emit(Indices::Row(first >> shift)),
            _ => emit(Indices::Each { first: &each_lane::<N>(|lane| reach.offsets[lane] >> shift), count }),
        }
    }
}
