//! Atomics of 32 and 64 bits, by byte offset.
#![allow(unsafe_code, reason = "memory is touched only at offsets that were checked")]

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use super::{Instruction, Span, Vectors};
use crate::lanes::all_lanes;
use crate::run::thread::{Pause, Thread};
use crate::{Access, AccessKind, AtomicOp, Cause, Indices, lanes_of};

/// What each lane asks of an atomic.
#[derive(Clone, Copy)]
pub struct Atomic<'a, const N: usize> {
    /// The operation.
    pub op: AtomicOp,
    /// Whether a minimum or maximum is of signed numbers.
    pub is_signed: bool,
    /// Their low words and their high ones.
    pub operands: [&'a [u32; N]; 2],
    /// The same, for a compare-exchange.
    pub expected: [&'a [u32; N]; 2],
}

#[inline(always)]
fn number<const N: usize>([low, high]: [&[u32; N]; 2], lane: usize, unit: u32) -> u64 {
    u64::from(low[lane]) | if unit == 8 { u64::from(high[lane]) << 32 } else { 0 }
}

impl<const N: usize> Atomic<'_, N> {
    #[inline(always)]
    fn next(&self, op: AtomicOp, lane: usize, old: u64, unit: u32) -> u64 {
        // With their signs flipped, signed numbers compare as unsigned ones do.
        let flip = u64::from(self.is_signed && matches!(op, AtomicOp::Min | AtomicOp::Max)) << (8 * unit - 1);
        let (operand, expected) = (number(self.operands, lane, unit), number(self.expected, lane, unit));
        op.apply(old ^ flip, operand ^ flip, expected ^ flip) ^ flip
    }

    /// # Safety
    /// The place is in bounds and aligned. Unless `is_shared`, no other host thread touches it.
    #[inline(always)]
    unsafe fn perform(&self, op: AtomicOp, lane: usize, place: *mut u8, unit: u32, is_shared: bool) -> u64 {
        let (order, next) = ((Ordering::AcqRel, Ordering::Acquire), |old| self.next(op, lane, old, unit));
        // SAFETY: the caller's promise.
        unsafe {
            match (unit, is_shared) {
                (8, _) => AtomicU64::from_ptr(place.cast()).update(order.0, order.1, next),
                (_, true) => AtomicU32::from_ptr(place.cast())
                    .update(order.0, order.1, |old| next(old.into()) as u32)
                    .into(),
                (_, false) => {
                    place.cast::<u32>().replace(next(place.cast::<u32>().read().into()) as u32).into()
                }
            }
        }
    }
}

impl Instruction<'_> {
    /// Performs an atomic in each active lane, in an order that the scheduler picks. Sets those lanes of `old`
    /// to the low and high words that they found.
    #[inline(always)]
    pub fn atomic<const N: usize>(
        self,
        simd: impl Vectors,
        span: &Span<N>,
        atomic: &Atomic<N>,
        old: &mut [[u32; N]; 2],
    ) {
        let unit = if span.unit == 8 { 8 } else { 4 };
        let span = &Span { unit, count: 1, alignment: unit, ..*span };
        let reach = self.reach_or_report(simd, span, &["atomic", "misaligned atomic"]);
        // An atomic computes with the word that it finds, unless it simply replaces it.
        let require_target = |found| {
            if atomic.op != AtomicOp::Exchange {
                self.require_defined(found, "an atomic's target");
            }
        };
        require_target(self.strayed(self.active & !reach.as_ref().map_or(0, |reach| reach.by.active)));
        let Some(reach) = reach.filter(|reach| reach.is_aligned) else { return };
        let (thread, region) = (self.thread, reach.region);
        let is_shared = !reach.is_local && thread.monitor.is_none();
        // SAFETY: the offset is in bounds and aligned, and a checked launch has one host thread.
        let perform = |op, lane: usize, unit, is_shared| unsafe {
            atomic.perform(op, lane, region.data.add(reach.offsets[lane] as usize), unit, is_shared)
        };
        if atomic.op == AtomicOp::Add && unit == 4 && !is_shared && !thread.is_free() {
            // The commonest gets a loop of its own.
            lanes_of(reach.by.active)
                .for_each(|lane| old[0][lane % N] = perform(AtomicOp::Add, lane % N, 4, false) as u32);
        } else {
            let mut order = [0; N];
            for &lane in thread.in_turn(reach.by.active, &reach.offsets, &mut order) {
                let found = perform(atomic.op, lane % N, unit, is_shared);
                (old[0][lane % N], old[1][lane % N]) = (found as u32, (found >> 32) as u32);
            }
        }
        if !region.shadow.is_null() {
            // SAFETY: the shadow is as large as the data.
            let defined = simd.holding(unsafe { reach.get(simd, region.shadow, 4) }, u32::MAX);
            for lane in lanes_of(if unit == 4 { reach.by.active & !defined } else { reach.by.active }) {
                let offset = reach.offsets[lane % N];
                // SAFETY: the shadow is as large and as aligned as the data, and only this thread touches it.
                let shadow = unsafe {
                    std::slice::from_raw_parts_mut(
                        region.shadow.add(offset as usize).cast::<u32>(),
                        unit as usize / 4,
                    )
                };
                if shadow.iter().any(|&word| word != u32::MAX) {
                    shadow.fill(u32::MAX);
                    require_target(self.undefined(1 << lane, Cause::Unwritten(span.parameter, offset, unit)));
                }
            }
            // Observers get the low words.
            let ([operands, _], [expected, _], found) = (atomic.operands, atomic.expected, &{ old[0] });
            let (kind, mut results) =
                (|results| AccessKind::Atomic { op: atomic.op, operands, expected, results }, *found);
            if !reach.is_local && thread.watch.pins && unit == 4 {
                let indices = Indices::Each { first: &reach.offsets.map(|offset| offset / 4), count: 1 };
                let access = Access {
                    parameter: span.parameter,
                    kind: kind(found),
                    element_bytes: 4,
                    indices,
                    unchanged: 0,
                };
                thread.pin(reach.by.active, self.site, &access, &mut results);
                old[0] = simd.merge(reach.by.active, results, old[0]);
            }
            let unchanged = match atomic.op {
                AtomicOp::CompareExchange => {
                    !(simd.equal(old[0], *expected) & simd.equal(old[1], *atomic.expected[1])) & all_lanes(N)
                }
                AtomicOp::Or | AtomicOp::Add if unit == 4 => simd.holding(*operands, 0),
                _ => 0,
            };
            reach.announce(kind(&results), false, unchanged);
        }
        if !reach.is_local && thread.is_free() {
            thread.pause(Pause::TurnOver(self.site));
        }
    }
}

impl Thread<'_> {
    /// Lists lanes in the order in which the schedule has them go at these words.
    #[inline(always)]
    pub(crate) fn in_turn<'a>(&self, lanes: u32, words: &[u32], room: &'a mut [usize]) -> &'a [usize] {
        let order = &mut room[..lanes.count_ones() as usize];
        order.iter_mut().zip(lanes_of(lanes)).for_each(|(place, lane)| *place = lane);
        if self.is_free() {
            self.arrange_lanes(order, words);
        }
        order
    }
}
