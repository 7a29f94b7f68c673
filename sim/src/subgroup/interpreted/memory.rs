//! Loads and stores, once their offsets have been checked.
#![allow(unsafe_code, reason = "memory is touched only at offsets that were checked")]

use std::sync::atomic::{Ordering, compiler_fence};

use super::span::Shape;
use super::{Instruction, Register, Span, Taint, Tracked, Vectors, each_lane, lanes_where};
use crate::lanes::all_lanes;
use crate::memory::storage::Region;
use crate::{Access, AccessKind, Cause, Event, Indices, lanes_of};

/// What the bytes are to the kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    /// Numbers. Every byte must be defined.
    Value,
    /// Part of a struct that is being copied, whose padding is not.
    Copy,
}

/// A [`Span`] that has been checked.
#[derive(Clone, Copy)]
pub struct Reach<'a, const N: usize> {
    /// Its active lanes are in bounds. The others have the offset of one of these.
    pub(super) by: Instruction<'a>,
    pub(super) parameter: usize,
    pub(super) unit: u32,
    pub(super) count: u32,
    pub(super) region: Region,
    pub(super) is_local: bool,
    pub(super) offsets: [u32; N],
    pub(super) is_aligned: bool,
    pub(super) shape: Shape,
}

impl Instruction<'_> {
    /// Hands `put` each piece, zero-extended. Lanes out of bounds are reported, and get an undefined zero.
    #[inline(always)]
    pub fn load<const N: usize>(
        self,
        simd: impl Vectors,
        span: &Span<N>,
        usage: Use,
        mut put: impl FnMut(usize, Register<N>),
    ) {
        let reach = self.reach_or_report(simd, span, &["load", "misaligned load"]);
        let inside = reach.map_or(0, |reach| reach.by.active);
        let strayed = self.strayed(self.active & !inside);
        let Some(reach) = reach else {
            return (0..span.count as usize)
                .for_each(|piece| put(piece, Register { words: [0; N], taint: strayed }));
        };
        reach.load(
            simd,
            usage,
            #[inline(always)]
            |piece, Register { words, taint }| {
                put(
                    piece,
                    Register { words: simd.merge(inside, words, simd.spread(0)), taint: taint.or(strayed) },
                )
            },
        );
    }

    /// Stores the pieces that `get` gives. Lanes out of bounds are reported, and store nothing.
    #[inline(always)]
    pub fn store<const N: usize>(
        self,
        simd: impl Vectors,
        span: &Span<N>,
        usage: Use,
        get: impl FnMut(usize) -> Register<N>,
    ) {
        if let Some(reach) = self.reach_or_report(simd, span, &["store", "misaligned store"]) {
            reach.store(simd, usage, get);
        }
    }
}

impl<const N: usize> Reach<'_, N> {
    /// Hands `put` each piece, zero-extended. In checked mode undefined bytes read as zero, as they do in Oclgrind.
    #[inline(always)]
    pub fn load(self, simd: impl Vectors, usage: Use, mut put: impl FnMut(usize, Register<N>)) {
        self.announce(AccessKind::Load, matches!(self.shape, Shape::Uniform(_)), 0);
        for piece in 0..self.count {
            let skip = piece * self.unit;
            // SAFETY: the piece is one of the span's.
            let mut words = unsafe { self.get(simd, self.region.data.add(skip as usize), self.unit) };
            let mut taint = Taint::none();
            if !self.region.shadow.is_null() {
                // SAFETY: the shadow is as large as the data.
                let shadow = unsafe { self.get(simd, self.region.shadow.add(skip as usize), self.unit) };
                if !simd.holding(shadow, u32::MAX >> (32 - 8 * self.unit)) & self.by.active != 0 {
                    let offsets = each_lane(|lane| self.offsets[lane] + skip);
                    taint = unwritten(self.by, (self.parameter, self.unit), offsets, shadow, usage);
                    words = each_lane(|lane| words[lane] & shadow[lane]);
                }
            }
            put(piece as usize, Register { words, taint });
        }
        // See `Cells`.
        compiler_fence(Ordering::SeqCst);
    }

    /// Stores the pieces that `get` gives.
    #[inline(always)]
    pub fn store(self, simd: impl Vectors, usage: Use, mut get: impl FnMut(usize) -> Register<N>) {
        let lanes = self.by.active;
        let (mut is_uniform, mut unchanged) = (matches!(self.shape, Shape::Uniform(_)), lanes);
        for piece in 0..self.count as usize {
            let (Register { words, mut taint }, skip) = (get(piece), piece * self.unit as usize);
            if self.region.shadow.is_null() {
                // SAFETY: the piece is one of the span's.
                unsafe { self.set(simd, self.region.data.add(skip), &words) };
                continue;
            }
            // Undefined data may pass through local memory, but the host relies on what is in a buffer.
            if usage == Use::Value && !self.is_local {
                self.by.require_defined(taint, "a stored value");
                taint = Taint::none();
            }
            let shadow = simd.merge(taint.lanes(), simd.spread(0), simd.spread(u32::MAX));
            // SAFETY: as above, and the shadow is as large as the data.
            unsafe {
                unchanged &= self.set(simd, self.region.data.add(skip), &words);
                self.set(simd, self.region.shadow.add(skip), &shadow);
            }
            is_uniform =
                is_uniform && !simd.holding(words, words[lanes.trailing_zeros() as usize % N]) & lanes == 0;
        }
        // Lanes that all store one value in one place do not depend on which of them wins.
        let unchanged = if is_uniform && unchanged != lanes { 0 } else { unchanged };
        self.announce(AccessKind::Store, is_uniform, unchanged);
    }

    /// # Safety
    /// `base` is the region's data or shadow, moved on by a piece of the span. `unit` is at most the span's.
    #[inline(always)]
    pub(super) unsafe fn get(&self, simd: impl Vectors, base: *const u8, unit: u32) -> [u32; N] {
        // SAFETY: every offset is in bounds with all its pieces, and so is a row.
        unsafe {
            match (unit, self.shape) {
                (4, Shape::Row(first)) if self.unit == 4 => {
                    return base.add(first as usize).cast::<[u32; N]>().read_unaligned();
                }
                (4, Shape::Uniform(offset)) => {
                    return simd.spread(base.add(offset as usize).cast::<u32>().read_unaligned());
                }
                _ => {}
            }
            // Read from memory one by one, the offsets cost less than taken out of a vector.
            let offsets = self.offsets;
            let at = |lane: usize| base.add((&raw const offsets[lane]).read_volatile() as usize);
            match unit {
                4 => each_lane(|lane| at(lane).cast::<u32>().read_unaligned()),
                2 => each_lane(|lane| at(lane).cast::<u16>().read_unaligned().into()),
                _ => each_lane(|lane| at(lane).read().into()),
            }
        }
    }

    /// Returns the lanes that stored what was there.
    ///
    /// # Safety
    /// As for [`get`](Self::get).
    #[inline(always)]
    unsafe fn set(&self, simd: impl Vectors, base: *mut u8, words: &[u32; N]) -> u32 {
        #[inline(always)]
        unsafe fn replace<T: Copy + PartialEq>(at: *mut u8, value: T) -> bool {
            // SAFETY: the caller's promise.
            unsafe { (at.cast::<T>().read_unaligned() == value, at.cast::<T>().write_unaligned(value)).0 }
        }
        let lanes = self.by.active;
        // SAFETY: every offset is in bounds with all its pieces, and so is a row.
        unsafe {
            // No other host thread shares local memory, so idle lanes may put back what is there.
            if let (4, Shape::Row(first), true) =
                (self.unit, self.shape, self.is_local || lanes == all_lanes(N))
            {
                let row = base.add(first as usize).cast::<[u32; N]>();
                let old = row.read_unaligned();
                row.write_unaligned(simd.merge(lanes, *words, old));
                return simd.equal(old, *words) & lanes;
            }
            let (offsets, mut unchanged) = (self.offsets, 0);
            for lane in lanes_of(lanes) {
                let (at, word) = (base.add(offsets[lane % N] as usize), words[lane % N]);
                let is_same = match self.unit {
                    4 => replace(at, word),
                    2 => replace(at, word as u16),
                    _ => replace(at, word as u8),
                };
                unchanged |= u32::from(is_same) << lane;
            }
            unchanged
        }
    }

    #[inline(always)]
    pub(super) fn announce(&self, kind: AccessKind, is_uniform: bool, unchanged: u32) {
        let (Instruction { thread, active, site }, parameter) = (self.by, self.parameter);
        if parameter >= 64 || thread.watch.parameters >> parameter & 1 == 0 {
            return;
        }
        let (element_bytes, count) =
            if self.is_aligned { (self.unit, self.count) } else { (1, self.unit * self.count) };
        let shift = element_bytes.trailing_zeros();
        let first = &each_lane::<N>(|lane| self.offsets[lane] >> shift);
        for piece in 0..if is_uniform { count } else { 1 } {
            let indices = match self.shape {
                Shape::Uniform(offset) if is_uniform => Indices::Uniform((offset >> shift) + piece),
                Shape::Row(first) if count == 1 => Indices::Row(first >> shift),
                _ => Indices::Each { first, count },
            };
            thread.emit(
                active,
                site,
                &Event::Access(Access { parameter, kind, element_bytes, indices, unchanged }),
            );
        }
    }
}

#[cold]
#[inline(never)]
fn unwritten<const N: usize>(
    by: Instruction,
    (parameter, unit): (usize, u32),
    offsets: [u32; N],
    shadow: [u32; N],
    usage: Use,
) -> Tracked {
    let defined = u32::MAX >> (32 - 8 * unit);
    let lanes = by.active
        & lanes_where::<N>(|lane| shadow[lane] == 0 || (usage == Use::Value && shadow[lane] != defined));
    let cause = |lane: usize| Cause::Unwritten(parameter, offsets[lane], unit);
    lanes_of(lanes).next().map_or(Taint::none(), |lane| by.undefined(lanes, cause(lane)))
}
