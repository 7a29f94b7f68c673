//! Operations across the lanes of a subgroup, and barriers.

use super::Subgroup;
use crate::lanes::all_lanes;
use crate::lanes::element::op;
use crate::lanes::taint::Taint;
use crate::{Caller, Cause, Element, Event, Fences, Lanes, Mask, Mode, Operand, U32};

macro_rules! scans {
    ($($op:ident, $identity:expr, $reduce:ident, $inclusive:ident, $exclusive:ident;)*) => {$(
        #[doc = concat!("`sub_group_", stringify!($reduce), "`")]
        #[inline(always)]
        #[track_caller]
        pub fn $reduce<T: Element>(self, value: Lanes<M, T, N>) -> T {
            let site = Caller::here();
            self.converge(concat!("sub_group_", stringify!($reduce)), site);
            self.take_lane(self.scan::<T, { op::$op }>(value, $identity), N - 1, "a reduction", site)
        }

        #[doc = concat!("`sub_group_", stringify!($inclusive), "`")]
        #[inline(always)]
        #[track_caller]
        pub fn $inclusive<T: Element>(self, value: Lanes<M, T, N>) -> Lanes<M, T, N> {
            self.converge(concat!("sub_group_", stringify!($inclusive)), Caller::here());
            self.scan::<T, { op::$op }>(value, $identity)
        }

        #[doc = concat!("`sub_group_", stringify!($exclusive), "`")]
        #[inline(always)]
        #[track_caller]
        pub fn $exclusive<T: Element>(self, value: Lanes<M, T, N>) -> Lanes<M, T, N> {
            self.converge(concat!("sub_group_", stringify!($exclusive)), Caller::here());
            self.exclusive(self.scan::<T, { op::$op }>(value, $identity), $identity)
        }
    )*};
}

impl<M: Mode, const N: usize> Subgroup<'_, M, N> {
    /// `sub_group_barrier`: orders the memory accesses of this subgroup's lanes.
    #[inline(always)]
    #[track_caller]
    pub fn barrier(self) {
        if M::CHECKED && self.active != 0 {
            self.thread.barrier(self.active, Caller::here());
        }
    }

    /// `mem_fence`. An atomic orders other accesses only with one: a subgroup that writes, fences and then
    /// makes an atomic is ordered before one that later makes an atomic on that word, fences and then reads.
    #[inline(always)]
    #[track_caller]
    pub fn fence(self) {
        self.thread.fence(if M::CHECKED { self.active } else { 0 }, Caller::here());
    }

    /// `barrier`: waits for the whole work-group.
    #[inline(always)]
    #[track_caller]
    pub fn group_barrier(self) {
        if self.active != 0 {
            self.thread.group_barrier(self.active, Caller::here(), Fences::ALL);
        }
    }

    /// The lanes for which `condition` holds, a bit each: `sub_group_ballot`.
    #[inline(always)]
    #[track_caller]
    pub fn ballot(self, condition: Mask<M, N>) -> u32 {
        self.vote("sub_group_ballot", condition, Caller::here())
    }

    /// `sub_group_any`
    #[inline(always)]
    #[track_caller]
    pub fn any(self, condition: Mask<M, N>) -> bool {
        self.vote("sub_group_any", condition, Caller::here()) != 0
    }

    /// `sub_group_all`
    #[inline(always)]
    #[track_caller]
    pub fn all(self, condition: Mask<M, N>) -> bool {
        self.vote("sub_group_all", condition, Caller::here()) == self.active
    }

    /// `sub_group_broadcast`: the value in one lane, which must be the same lane for all.
    #[inline(always)]
    #[track_caller]
    pub fn broadcast<T: Element>(self, value: Lanes<M, T, N>, lane: impl Operand<M, u32, N>) -> T {
        let site = Caller::here();
        match self.broadcast_source(lane.lanes(self.mode), site) {
            Some(lane) => self.take_lane(value, lane, "a broadcast value", site),
            None => T::zeroed(),
        }
    }

    /// The lane that a broadcast reads, unless its index is at fault.
    #[inline(always)]
    pub(super) fn broadcast_source(self, index: U32<M, N>, site: Caller) -> Option<usize> {
        self.converge("sub_group_broadcast", site);
        let first = index.plane(0)[if M::CHECKED { self.active.trailing_zeros() as usize % N } else { 0 }];
        if M::CHECKED && self.active != 0 {
            self.require_defined(index.taint, "a broadcast's index", site);
            let at_fault = if first < self.size() { index.ne(first).bits & self.active } else { self.active };
            if at_fault != 0 {
                let lane = at_fault.trailing_zeros();
                let event = Event::BadLaneIndex { lane, index: index.plane(0)[lane as usize % N], first };
                self.thread.emit(self.active, site, &event);
                return None;
            }
        }
        Some(first as usize % N)
    }

    scans! {
        ADD, T::zeroed(), reduce_add, scan_inclusive_add, scan_exclusive_add;
        MIN, T::HIGHEST, reduce_min, scan_inclusive_min, scan_exclusive_min;
        MAX, T::LOWEST, reduce_max, scan_inclusive_max, scan_exclusive_max;
    }

    /// `intel_sub_group_shuffle`: each lane takes the value in lane `from`. It is undefined if that
    /// lane is inactive or does not exist.
    #[inline(always)]
    #[track_caller]
    pub fn shuffle<T: Element>(self, value: Lanes<M, T, N>, from: impl Operand<M, u32, N>) -> Lanes<M, T, N> {
        let from = from.lanes(self.mode);
        self.pull(value, from, all_lanes(N), Caller::here())
    }

    /// `intel_sub_group_shuffle_xor`: each lane takes the value in lane `lane ^ bits`.
    #[inline(always)]
    #[track_caller]
    pub fn shuffle_xor<T: Element>(
        self,
        value: Lanes<M, T, N>,
        bits: impl Operand<M, u32, N>,
    ) -> Lanes<M, T, N> {
        self.pull(value, self.lane() ^ bits, all_lanes(N), Caller::here())
    }

    /// `intel_sub_group_shuffle_up`: lane `lane - delta` of `current`, or of `previous` before its start.
    #[inline(always)]
    #[track_caller]
    pub fn shuffle_up<T: Element>(
        self,
        previous: Lanes<M, T, N>,
        current: Lanes<M, T, N>,
        delta: impl Operand<M, u32, N>,
    ) -> Lanes<M, T, N> {
        self.pull_pair([previous, current], self.lane() + N as u32 - delta, Caller::here())
    }

    /// `intel_sub_group_shuffle_down`: lane `lane + delta` of `current`, or of `next` past its end.
    #[inline(always)]
    #[track_caller]
    pub fn shuffle_down<T: Element>(
        self,
        current: Lanes<M, T, N>,
        next: Lanes<M, T, N>,
        delta: impl Operand<M, u32, N>,
    ) -> Lanes<M, T, N> {
        self.pull_pair([current, next], self.lane() + delta, Caller::here())
    }

    #[inline(always)]
    pub(super) fn converge(self, name: &'static str, site: Caller) {
        self.converge_on(self.present, name, site);
    }

    #[inline(always)]
    pub(super) fn converge_on(self, needs: u32, name: &'static str, site: Caller) {
        if M::CHECKED && self.active != 0 {
            self.thread.converge(self.active, site, name, needs);
        }
    }

    #[inline(always)]
    fn vote(self, name: &'static str, condition: Mask<M, N>, site: Caller) -> u32 {
        self.converge(name, site);
        self.require_defined(condition.taint, "a vote", site);
        self.thread.step(self.active, site);
        condition.bits & self.active
    }

    /// A scalar has no shadow, so taking one from a lane uses that lane.
    #[inline(always)]
    fn take_lane<T: Element>(
        self,
        value: Lanes<M, T, N>,
        lane: usize,
        role: &'static str,
        site: Caller,
    ) -> T {
        if self.active != 0 {
            Self { active: 1 << lane, ..self }.require_defined(value.taint, role, site);
        }
        self.thread.step(self.active, site);
        value.permuted([lane as u32; N]).to_array()[0]
    }

    /// Lane `i` takes lane `i - by`, and the first `by` lanes take `fill`. The taint is not moved.
    #[inline(always)]
    fn shift_up<T: Element>(self, value: Lanes<M, T, N>, by: u32, fill: T) -> Lanes<M, T, N> {
        Mask::new(self.mode, all_lanes(N) << by).select(value.permuted((self.lane() - by).plane(0)), fill)
    }

    /// Makes an inclusive scan exclusive.
    #[inline(always)]
    pub(super) fn exclusive<T: Element>(self, scanned: Lanes<M, T, N>, identity: T) -> Lanes<M, T, N> {
        self.shift_up(scanned, 1, identity).tainted(scanned.taint.moved_to(scanned.taint.lanes() << 1))
    }

    #[inline(always)]
    pub(super) fn scan<T: Element, const OP: u8>(self, value: Lanes<M, T, N>, identity: T) -> Lanes<M, T, N> {
        compiled_once!(self.mode, {
            self.scan_by(
                value,
                identity,
                #[inline(always)]
                |a, b| a.apply::<OP>(b),
            )
        })
    }

    #[inline(always)]
    pub(super) fn scan_by<T: Element>(
        self,
        value: Lanes<M, T, N>,
        identity: T,
        combine: impl Fn(Lanes<M, T, N>, Lanes<M, T, N>) -> Lanes<M, T, N>,
    ) -> Lanes<M, T, N> {
        let value = self.active().select(value, identity);
        let mut sums = value;
        for doubling in 0..N.ilog2() {
            sums = combine(sums, self.shift_up(sums, 1 << doubling, identity));
        }
        let undefined = value.taint.lanes();
        sums.tainted(value.taint.moved_to((undefined | undefined.wrapping_neg()) & all_lanes(N)))
    }

    /// Shuffles from two values laid end to end.
    #[inline(always)]
    pub(super) fn pull_pair<T: Element>(
        self,
        pair: [Lanes<M, T, N>; 2],
        from: U32<M, N>,
        site: Caller,
    ) -> Lanes<M, T, N> {
        let first = from.lt(N as u32);
        first.select(
            self.pull(pair[0], from, first.bits, site),
            self.pull(pair[1], from - N as u32, !first.bits, site),
        )
    }

    /// A shuffle whose result matters only in the `wanted` lanes.
    #[inline(always)]
    pub(super) fn pull<T: Element>(
        self,
        value: Lanes<M, T, N>,
        from: U32<M, N>,
        wanted: u32,
        site: Caller,
    ) -> Lanes<M, T, N> {
        let pulled = value.permuted(from.plane(0));
        if !M::CHECKED {
            return pulled;
        }
        let (wanted, exists) = (wanted & self.active, from.lt(N as u32).bits);
        let mut taint = from.taint.or(self.idle_taint());
        if (wanted & !exists) | value.taint.lanes() | (all_lanes(N) & !self.active) != 0 {
            let reads_active = (self.splat(self.active) >> from & 1).ne(0).bits & exists & wanted;
            let reads_undefined = (self.splat(value.taint.lanes()) >> from & 1).ne(0).bits & reads_active;
            taint = taint.or(value.taint.moved_to(reads_undefined));
            if reads_active != wanted {
                taint = taint.or(Taint::new(
                    wanted & !reads_active,
                    self.thread.origin(site, wanted & !reads_active, Cause::Shuffle),
                ));
            }
        }
        pulled.tainted(taint)
    }
}
