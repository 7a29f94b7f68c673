//! Atomic operations on 32-bit words. Lanes go one at a time, in an order that the scheduler picks.
#![allow(unsafe_code, reason = "cells are touched only after their indices were checked")]

use std::sync::atomic::Ordering;

use serde::{Deserialize, Serialize};

use super::Subgroup;
use super::access::defined;
use crate::lanes::element::op;
use crate::lanes::lanes_of;
use crate::memory::array::Cells;
use crate::run::thread::{Pause, Thread};
use crate::{Access, AccessKind, Array, Caller, Indices, Integer, Lanes, Mode, Operand, U32, Word, Writable};

/// An atomic operation of OpenCL 1.2.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "named as in OpenCL")]
pub enum AtomicOp {
    Add,
    Sub,
    And,
    Or,
    Xor,
    Min,
    Max,
    Exchange,
    CompareExchange,
}

impl AtomicOp {
    /// Whether the word ends the same in whatever order lanes arrive.
    pub const fn is_commutative(self) -> bool {
        !matches!(self, Self::Exchange | Self::CompareExchange)
    }

    #[inline(always)]
    pub(super) fn apply<T: Integer>(self, old: T, operand: T, expected: T) -> T {
        match self {
            Self::Add => old.apply::<{ op::ADD }>(operand),
            Self::Sub => old.apply::<{ op::SUB }>(operand),
            Self::And => old.apply::<{ op::AND }>(operand),
            Self::Or => old.apply::<{ op::OR }>(operand),
            Self::Xor => old.apply::<{ op::XOR }>(operand),
            Self::Min => old.apply::<{ op::MIN }>(operand),
            Self::Max => old.apply::<{ op::MAX }>(operand),
            Self::CompareExchange if old != expected => old,
            Self::Exchange | Self::CompareExchange => operand,
        }
    }
}

macro_rules! atomics {
    ($($name:ident $op:ident,)*) => {$(
        #[doc = concat!("`", stringify!($name), "(array + index, value)` in each active lane. Returns the old values.")]
        #[inline(always)]
        #[track_caller]
        pub fn $name<T: Word, S: Writable>(
            self,
            array: Array<T, S>,
            index: impl Operand<M, u32, N>,
            value: impl Operand<M, T, N>,
        ) -> Lanes<M, T, N> {
            let value = value.lanes(self.mode);
            self.atomic(AtomicOp::$op, array, index.lanes(self.mode), [value, value], Caller::here())
        }
    )*};
}

impl<M: Mode, const N: usize> Subgroup<'_, M, N> {
    atomics! {
        atomic_add Add,
        atomic_sub Sub,
        atomic_and And,
        atomic_or Or,
        atomic_xor Xor,
        atomic_min Min,
        atomic_max Max,
        atomic_xchg Exchange,
    }

    /// `atomic_cmpxchg(array + index, expected, value)` in each active lane. Returns the old values.
    #[inline(always)]
    #[track_caller]
    pub fn atomic_cmpxchg<T: Word, S: Writable>(
        self,
        array: Array<T, S>,
        index: impl Operand<M, u32, N>,
        expected: impl Operand<M, T, N>,
        value: impl Operand<M, T, N>,
    ) -> Lanes<M, T, N> {
        let operands = [value.lanes(self.mode), expected.lanes(self.mode)];
        self.atomic(AtomicOp::CompareExchange, array, index.lanes(self.mode), operands, Caller::here())
    }

    #[inline(always)]
    fn atomic<T: Word, S: Writable>(
        self,
        op: AtomicOp,
        array: Array<T, S>,
        index: U32<M, N>,
        [value, expected]: [Lanes<M, T, N>; 2],
        site: Caller,
    ) -> Lanes<M, T, N> {
        let sg = self.within(array, index, 1, "atomic", site);
        self.step::<S>(site);
        // In local memory idle lanes work on the array's spare element, which spares a branch for each.
        // The one before it can hold the last bytes of an array that was cast.
        let indices = sg.active().select(index, array.len() + 1).plane(0);
        let lanes = Requests {
            op,
            cells: array.data,
            indices,
            operands: value.to_array(),
            expected: expected.to_array(),
        };
        let mut old = [T::zeroed(); N];
        // SAFETY: active lanes are in bounds, and only those of a local array use its spare element.
        unsafe {
            if self.thread.is_free() {
                old = lanes.perform_scheduled(self.thread, sg.active);
            } else if S::LOCAL {
                for (lane, old) in old.iter_mut().enumerate() {
                    *old = lanes.perform_alone(lane);
                }
            } else {
                for lane in lanes_of(sg.active) {
                    old[lane % N] = lanes.perform_shared(lane % N);
                }
            }
        }
        let mut old = Lanes::from_array(self.mode, old).tainted(self.idle_taint());
        if M::CHECKED {
            sg.require_defined(value.taint, "an atomic's operand", site);
            sg.require_defined(expected.taint, "an atomic's operand", site);
            sg.check_target(op, array, index, site);
            let (operands, expected, mut results) = (&value.plane(0), &expected.plane(0), old.plane(0));
            let indices = Indices::Each { first: &indices, count: 1 };
            if !S::LOCAL && self.thread.watch.pins {
                let kind = AccessKind::Atomic { op, operands, expected, results: &old.plane(0) };
                let access = Access {
                    parameter: array.parameter as usize,
                    kind,
                    element_bytes: 4,
                    indices,
                    unchanged: 0,
                };
                self.thread.pin(sg.active, site, &access, &mut results);
                old.set_plane(0, results);
            }
            sg.announce(
                array,
                AccessKind::Atomic { op, operands, expected, results: &results },
                indices,
                site,
            );
        }
        if !S::LOCAL && sg.active != 0 && self.thread.is_free() {
            self.thread.pause(Pause::TurnOver(site));
        }
        old
    }

    /// A few rows are quicker to look at than an element for each lane.
    #[inline(always)]
    fn is_small_and_defined<T: Word, S: Writable>(self, array: Array<T, S>) -> bool {
        if array.len() > 8 * N as u32 || !array.len().is_multiple_of(N as u32) {
            return false;
        }
        let mut all = self.splat(u32::MAX);
        for first in (0..array.len()).step_by(N) {
            // SAFETY: the row is in bounds, and checked mode has a shadow of the same size.
            all &= unsafe { array.shadow.get_row(self.mode, first.into()) }.bitcast::<u32>();
        }
        all.ne(u32::MAX).bits == 0
    }

    /// An atomic computes with the word that it finds, unless it simply replaces it.
    #[inline(always)]
    fn check_target<T: Word, S: Writable>(
        self,
        op: AtomicOp,
        array: Array<T, S>,
        index: U32<M, N>,
        site: Caller,
    ) {
        if self.active == 0 || (S::LOCAL && self.is_small_and_defined(array)) {
            return;
        }
        let indices = self.active().select(index, 0).plane(0);
        // SAFETY: active lanes are in bounds, so the shadow has the element 0 that the others read.
        let shadow = unsafe { array.shadow.gather(self.mode, indices) };
        if shadow.ne(defined::<T>()).bits & self.active != 0 {
            if op != AtomicOp::Exchange {
                let found = self.loaded(array, shadow, Some(shadow), index, site);
                self.require_defined(found.taint, "an atomic's target", site);
            }
            for lane in lanes_of(self.active) {
                // SAFETY: as above.
                unsafe { array.shadow.set(indices[lane % N], defined()) };
            }
        }
    }
}

/// What each lane asks of memory. The methods need the index of each lane they serve to be in bounds.
#[derive(Clone, Copy)]
struct Requests<T, const N: usize> {
    op: AtomicOp,
    cells: Cells<T>,
    indices: [u32; N],
    operands: [T; N],
    expected: [T; N],
}

impl<T: Word, const N: usize> Requests<T, N> {
    /// For memory that no other host thread touches.
    #[inline(always)]
    unsafe fn perform_alone(&self, lane: usize) -> T {
        // SAFETY: the lane's index is in bounds.
        unsafe {
            let old = self.cells.get(self.indices[lane]);
            self.cells.set(self.indices[lane], self.op.apply(old, self.operands[lane], self.expected[lane]));
            old
        }
    }

    #[inline(always)]
    unsafe fn perform_shared(&self, lane: usize) -> T {
        // SAFETY: the lane's index is in bounds.
        let word = unsafe { self.cells.atomic(self.indices[lane]) };
        let (operand, expected) = (self.operands[lane], self.expected[lane]);
        let next = |old| bytemuck::cast(self.op.apply(bytemuck::cast(old), operand, expected));
        bytemuck::cast(match self.op {
            AtomicOp::Add => word.fetch_add(bytemuck::cast(operand), Ordering::AcqRel),
            _ => word.update(Ordering::AcqRel, Ordering::Acquire, next),
        })
    }

    /// A scheduled launch has one host thread.
    #[inline(never)]
    #[cold]
    unsafe fn perform_scheduled(self, thread: &Thread, active: u32) -> [T; N] {
        let (mut order, mut old) = ([0; N], [T::zeroed(); N]);
        let order = &mut order[..active.count_ones() as usize];
        order.iter_mut().zip(lanes_of(active)).for_each(|(place, lane)| *place = lane);
        thread.arrange_lanes(order, &self.indices);
        for &mut lane in order {
            // SAFETY: the lane is active, so its index is in bounds.
            old[lane] = unsafe { self.perform_alone(lane) };
        }
        old
    }
}
