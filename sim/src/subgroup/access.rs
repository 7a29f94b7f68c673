//! Loads and stores. Every index is checked, in both modes.
#![allow(unsafe_code, reason = "cells are touched only after their indices were checked here")]

use super::Subgroup;
use crate::lanes::taint::Taint;
use crate::lanes::{all_lanes, vector};
use crate::memory::array::settle;
use crate::{
    Access, AccessKind, Array, Caller, Cause, Element, Event, Indices, Lanes, Mask, Mode, Operand, Space,
    Stray, U32, Writable,
};

/// The shadow of a defined element.
#[inline(always)]
pub(super) fn defined<T: Element>() -> T {
    T::from_raw(u64::MAX)
}

impl<M: Mode, const N: usize> Subgroup<'_, M, N> {
    /// `array[index]` in each active lane. The result is undefined in the others.
    #[inline(always)]
    #[track_caller]
    pub fn load<T: Element, S: Space>(
        self,
        array: Array<T, S>,
        index: impl Operand<M, u32, N>,
    ) -> Lanes<M, T, N> {
        self.gather(array, index.lanes(self.mode), Caller::here())
    }

    /// `array[first + lane]` in each active lane: [`load`](Self::load), much faster.
    #[inline(always)]
    #[track_caller]
    pub fn load_row<T: Element, S: Space>(self, array: Array<T, S>, first: u32) -> Lanes<M, T, N> {
        let (site, index) = (Caller::here(), self.lane() + first);
        let (mut sg, mut row) = (self, i64::from(first));
        if !fits(array, first, N) {
            std::hint::cold_path();
            sg = self.within(array, index, 1, "load", site);
            // If a lane is in bounds this changes nothing. If none is, any row will do.
            row = i64::from(first as i32).clamp(-(N as i64), array.len().into());
        }
        sg.begin_load(array, Indices::Row(first), site);
        // SAFETY: the row is within the array and its margins, and checked mode has a shadow like it.
        let (values, shadow) = unsafe {
            let shadow = if M::CHECKED { Some(array.shadow.get_row(self.mode, row)) } else { None };
            (array.data.get_row(self.mode, row), shadow)
        };
        settle::<S>();
        self.without_strays(sg, sg.loaded(array, values, shadow, index, site))
    }

    /// `array[index]` with one index for all lanes. A scalar has no shadow, so the element must be defined.
    #[inline(always)]
    #[track_caller]
    pub fn load_uniform<T: Element, S: Space>(self, array: Array<T, S>, index: u32) -> T {
        let site = Caller::here();
        if self.active == 0 {
            return T::zeroed();
        }
        if index >= array.len() {
            self.stray(array, "load", self.active, index, site);
            return T::zeroed();
        }
        // A loop may spin on this alone, even in local memory.
        self.thread.step(self.active, site);
        self.announce(array, AccessKind::Load, Indices::Uniform(index), site);
        // SAFETY: the index is in bounds, and checked mode has a shadow of the same size.
        if M::CHECKED && unsafe { array.shadow.get(index) }.to_raw() != defined::<T>().to_raw() {
            let origin = self.origin(array, self.active, index, site);
            self.require_defined(Taint::new(self.active, origin), "a uniform value", site);
        }
        // SAFETY: the index is in bounds.
        let value = unsafe { array.data.get(index) };
        settle::<S>();
        value
    }

    /// `array[index] = value` in each active lane.
    #[inline(always)]
    #[track_caller]
    pub fn store<T: Element, S: Writable>(
        self,
        array: Array<T, S>,
        index: impl Operand<M, u32, N>,
        value: impl Operand<M, T, N>,
    ) {
        self.scatter(array, index.lanes(self.mode), value.lanes(self.mode), Caller::here());
    }

    /// `array[first + lane] = value` in each active lane: [`store`](Self::store), much faster.
    #[inline(always)]
    #[track_caller]
    pub fn store_row<T: Element, S: Writable>(
        self,
        array: Array<T, S>,
        first: u32,
        value: impl Operand<M, T, N>,
    ) {
        let (site, value) = (Caller::here(), value.lanes(self.mode));
        if self.active != all_lanes(N) || !fits(array, first, N) {
            return self.scatter_row(array, first, value, site);
        }
        self.step::<S>(site);
        // SAFETY: the whole row is in bounds, and checked mode has a shadow of the same size.
        unsafe {
            array.data.set_row(first, value);
            if M::CHECKED {
                array.shadow.set_row(first, self.shadow_of::<T, S>(value, site));
            }
        }
        self.announce(array, AccessKind::Store, Indices::Row(first), site);
    }

    /// `vstoreK`: each active lane writes its `K` 32-bit values to `array[first..first + K]`.
    #[inline(always)]
    #[track_caller]
    pub fn store_vector<T: Element, S: Writable, const K: usize>(
        self,
        array: Array<T, S>,
        first: U32<M, N>,
        values: [Lanes<M, T, N>; K],
    ) {
        const { assert!(size_of::<T>() == 4 && K.is_power_of_two() && !S::LOCAL) };
        let site = Caller::here();
        let sg = self.within(array, first, K as u32, "store", site);
        let first = first.plane(0);
        sg.step::<S>(site);
        let mut planes = [[0; N]; K];
        for k in 0..K {
            sg.require_defined(values[k].taint, "a stored value", site);
            planes[k] = values[k].plane(0);
        }
        // Each perfect shuffle moves one bit of the lane number above the value number.
        for _ in 0..K.ilog2() {
            let before = planes;
            for k in 0..K / 2 {
                [planes[2 * k], planes[2 * k + 1]] =
                    vector::interleave(self.mode.simd(), before[k], before[k + K / 2]);
            }
        }
        let (by_lane, _) = planes.as_flattened().as_chunks::<K>();
        for lane in 0..N {
            if sg.active >> lane & 1 != 0 {
                // SAFETY: `within` left only lanes whose `K` elements are in bounds.
                unsafe {
                    array.data.set_words(first[lane], by_lane[lane]);
                    if M::CHECKED {
                        array.shadow.set_words(first[lane], [u32::MAX; K]);
                    }
                }
            }
        }
        sg.announce(array, AccessKind::Store, Indices::Each { first: &first, count: K as u32 }, site);
    }

    /// `prefetch`: a hint that an element will be loaded soon. Any index is allowed.
    #[inline(always)]
    pub fn prefetch<T: Element, S: Space>(self, array: Array<T, S>, index: u32) {
        array.data.prefetch(index);
        if M::CHECKED {
            array.shadow.prefetch(index);
        }
    }

    /// `intel_sub_group_block_read`: [`load_row`](Self::load_row) by a whole subgroup.
    #[inline(always)]
    #[track_caller]
    pub fn block_read<S: Space>(self, array: Array<u32, S>, first: u32) -> U32<M, N> {
        self.converge_on(all_lanes(N), "intel_sub_group_block_read", Caller::here());
        self.load_row(array, first)
    }

    /// `intel_sub_group_block_write`: [`store_row`](Self::store_row) by a whole subgroup, to an
    /// address that is a multiple of 16 bytes.
    #[inline(always)]
    #[track_caller]
    pub fn block_write<S: Writable>(self, array: Array<u32, S>, first: u32, value: U32<M, N>) {
        self.converge_on(all_lanes(N), "intel_sub_group_block_write", Caller::here());
        if self.active != 0 && !first.is_multiple_of(4) {
            return self.stray(array, "misaligned block write", self.active, first, Caller::here());
        }
        self.store_row(array, first, value);
    }

    #[inline(always)]
    fn scatter_row<T: Element, S: Writable>(
        self,
        array: Array<T, S>,
        first: u32,
        value: Lanes<M, T, N>,
        site: Caller,
    ) {
        if self.active == all_lanes(N) {
            self.scatter_past_end(array, first, value, site);
        } else {
            self.scatter(array, self.lane() + first, value, site);
        }
    }

    #[inline(never)]
    #[cold]
    fn scatter_past_end<T: Element, S: Writable>(
        self,
        array: Array<T, S>,
        first: u32,
        value: Lanes<M, T, N>,
        site: Caller,
    ) {
        self.scatter(array, self.lane() + first, value, site);
    }

    #[inline(always)]
    fn gather<T: Element, S: Space>(
        self,
        array: Array<T, S>,
        index: U32<M, N>,
        site: Caller,
    ) -> Lanes<M, T, N> {
        let sg = self.within(array, index, 1, "load", site);
        if sg.active == 0 {
            return Lanes::zeroed(self.mode).tainted(self.idle_taint());
        }
        sg.begin_load(array, Indices::Each { first: &index.plane(0), count: 1 }, site);
        let indices = sg.active().select(index, 0).plane(0);
        // SAFETY: active lanes are in bounds, so the array has the element 0 that the others read.
        let (values, shadow) = unsafe {
            let shadow = if M::CHECKED { Some(array.shadow.gather(self.mode, indices)) } else { None };
            (array.data.gather(self.mode, indices), shadow)
        };
        settle::<S>();
        let values = sg.loaded(array, values, shadow, index, site);
        self.without_strays(sg, values)
    }

    /// A lane that strayed has been reported, and loads a defined zero so that no more follows from it.
    #[inline(always)]
    fn without_strays<T: Element>(self, inside: Self, values: Lanes<M, T, N>) -> Lanes<M, T, N> {
        if M::CHECKED && inside.active != self.active {
            std::hint::cold_path();
            return Mask::new(self.mode, self.active & !inside.active).select(T::zeroed(), values);
        }
        values
    }

    #[inline(always)]
    fn scatter<T: Element, S: Writable>(
        self,
        array: Array<T, S>,
        index: U32<M, N>,
        value: Lanes<M, T, N>,
        site: Caller,
    ) {
        let sg = self.within(array, index, 1, "store", site);
        if sg.active == 0 {
            return;
        }
        sg.step::<S>(site);
        // Idle lanes repeat an active lane's store, which spares a branch for each lane.
        let donor = sg.active().select(self.lane(), sg.active.trailing_zeros()).plane(0);
        let indices = index.permuted(donor).plane(0);
        // SAFETY: every index is an active lane's, and checked mode has a shadow of the same size.
        unsafe {
            array.data.scatter(indices, value.permuted(donor));
            if M::CHECKED {
                array.shadow.scatter(indices, sg.shadow_of::<T, S>(value, site).permuted(donor));
            }
        }
        if M::CHECKED {
            // Lanes that all store one value in one place do not depend on which of them wins.
            let is_uniform = index.permuted(donor).eq(indices[0]).bits == all_lanes(N)
                && value.permuted(donor).eq(value.permuted([donor[0]; N])).bits == all_lanes(N);
            let indices = if is_uniform {
                Indices::Uniform(indices[0])
            } else {
                Indices::Each { first: &indices, count: 1 }
            };
            sg.announce(array, AccessKind::Store, indices, site);
        }
    }

    /// The active lanes whose `count` elements from `index` on are in bounds. The others are reported.
    #[inline(always)]
    pub(super) fn within<T: Element, S: Space>(
        self,
        array: Array<T, S>,
        index: U32<M, N>,
        count: u32,
        action: &'static str,
        site: Caller,
    ) -> Self {
        self.require_defined(index.taint, "an address", site);
        let outside = index.ge((array.len() + 1).saturating_sub(count)).bits & self.active;
        if outside == 0 {
            return self;
        }
        // An undefined index has been reported as that.
        let stray = outside & !index.taint.lanes();
        if stray != 0 {
            self.stray(array, action, stray, index.permuted([stray.trailing_zeros(); N]).plane(0)[0], site);
        }
        self.only(!outside)
    }

    #[inline(always)]
    fn stray<T: Element, S: Space>(
        self,
        array: Array<T, S>,
        action: &'static str,
        lanes: u32,
        index: u32,
        site: Caller,
    ) {
        let stray = Stray {
            parameter: array.parameter as usize,
            action,
            lanes,
            byte: i64::from(index) * size_of::<T>() as i64,
            element_bytes: size_of::<T>() as u32,
            bytes: array.len() * size_of::<T>() as u32,
        };
        if M::CHECKED {
            self.thread.stray(self.active, site, stray);
        } else {
            self.thread.end_at_stray(self.active, site, stray);
        }
    }

    #[inline(always)]
    fn begin_load<T: Element, S: Space>(self, array: Array<T, S>, indices: Indices, site: Caller) {
        self.step::<S>(site);
        self.announce(array, AccessKind::Load, indices, site);
    }

    #[inline(always)]
    pub(super) fn step<S: Space>(self, site: Caller) {
        if !S::LOCAL {
            self.thread.step(self.active, site);
        }
    }

    #[inline(always)]
    pub(super) fn announce<T: Element, S: Space>(
        self,
        array: Array<T, S>,
        kind: AccessKind,
        indices: Indices,
        site: Caller,
    ) {
        if M::CHECKED && self.thread.watch.parameters >> array.parameter & 1 != 0 && self.active != 0 {
            let access = Access {
                parameter: array.parameter as usize,
                kind,
                element_bytes: size_of::<T>() as u32,
                indices,
                unchanged: 0,
            };
            self.thread.emit(self.active, site, &Event::Access(access));
        }
    }

    /// Gives loaded values the taint that their shadow calls for.
    #[inline(always)]
    pub(super) fn loaded<T: Element, S: Space>(
        self,
        array: Array<T, S>,
        values: Lanes<M, T, N>,
        shadow: Option<Lanes<M, T, N>>,
        index: U32<M, N>,
        site: Caller,
    ) -> Lanes<M, T, N> {
        let Some(shadow) = shadow else { return values };
        let (simd, ones) = (self.mode.simd(), self.splat(defined::<T>()));
        let mut unwritten = 0;
        for plane in 0..Lanes::<M, T, N>::PLANES {
            unwritten |= !vector::equal(simd, shadow.plane(plane), ones.plane(plane)) & self.active;
        }
        let mut taint = self.idle_taint();
        if unwritten != 0 {
            let index = index.permuted([unwritten.trailing_zeros(); N]).plane(0)[0];
            taint = taint.or(Taint::new(unwritten, self.origin(array, unwritten, index, site)));
        }
        values.tainted(taint)
    }

    #[inline(always)]
    fn origin<T: Element, S: Space>(self, array: Array<T, S>, lanes: u32, index: u32, site: Caller) -> u32 {
        let size = size_of::<T>() as u32;
        self.thread.origin(
            site,
            lanes,
            Cause::Unwritten(array.parameter as usize, index.wrapping_mul(size), size),
        )
    }

    /// The shadow that storing `value` leaves. Undefined data may pass through local memory, but the
    /// host and other launches rely on what is in a buffer.
    #[inline(always)]
    pub(super) fn shadow_of<T: Element, S: Space>(
        self,
        value: Lanes<M, T, N>,
        site: Caller,
    ) -> Lanes<M, T, N> {
        if S::LOCAL {
            Mask::new(self.mode, value.taint.lanes()).select(T::zeroed(), defined::<T>())
        } else {
            self.require_defined(value.taint, "a stored value", site);
            self.splat(defined())
        }
    }
}

#[inline(always)]
pub(super) fn fits<T: Element, S: Space>(array: Array<T, S>, first: u32, count: usize) -> bool {
    u64::from(first) + count as u64 <= u64::from(array.len())
}
