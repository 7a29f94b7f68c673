//! Atomics of 32 and 64 bits, by byte offset.
#![allow(unsafe_code, reason = "memory is touched only at offsets that were checked")]

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use super::{Instruction, Span, Vectors, each_lane, lanes_where};
use crate::run::thread::Pause;
use crate::{Access, AccessKind, AtomicOp, Cause, Indices, lanes_of};

/// What each lane asks of an atomic.
#[derive(Clone, Copy)]
pub struct Atomic<const N: usize> {
    /// The operation.
    pub op: AtomicOp,
    /// Whether a minimum or maximum is of signed numbers.
    pub is_signed: bool,
    /// By lane.
    pub operands: [u64; N],
    /// By lane, for a compare-exchange.
    pub expected: [u64; N],
}

impl<const N: usize> Atomic<N> {
    #[inline(always)]
    fn next(&self, op: AtomicOp, lane: usize, old: u64, unit: u32) -> u64 {
        // With their signs flipped, signed numbers compare as unsigned ones do.
        let flip = u64::from(self.is_signed && matches!(op, AtomicOp::Min | AtomicOp::Max)) << (8 * unit - 1);
        op.apply(old ^ flip, self.operands[lane] ^ flip, self.expected[lane] ^ flip) ^ flip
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
    /// Performs an atomic in each active lane, in an order that the scheduler picks. Returns the old values.
    #[inline(always)]
    pub fn atomic<const N: usize>(self, simd: impl Vectors, span: &Span<N>, atomic: &Atomic<N>) -> [u64; N] {
        let unit = if span.unit == 8 { 8 } else { 4 };
        let (span, mut old) = (&Span { unit, count: 1, alignment: unit, ..*span }, [0; N]);
        let Some(reach) =
            self.reach(simd, span, ["atomic", "misaligned atomic"]).filter(|reach| reach.is_aligned)
        else {
            return old;
        };
        let (thread, region) = (self.thread, reach.region);
        let is_shared = !reach.is_local && thread.monitor.is_none();
        // SAFETY: the offset is in bounds and aligned, and a checked launch has one host thread.
        let perform = |op, lane: usize| unsafe {
            atomic.perform(op, lane, region.data.add(reach.offsets[lane] as usize), unit, is_shared)
        };
        if thread.is_free() {
            let mut order = Vec::from_iter(lanes_of(reach.lanes));
            thread.arrange_lanes(&mut order, &reach.offsets);
            order.into_iter().for_each(|lane| old[lane] = perform(atomic.op, lane));
        } else if atomic.op == AtomicOp::Add {
            // The commonest gets a loop of its own.
            lanes_of(reach.lanes).for_each(|lane| old[lane % N] = perform(AtomicOp::Add, lane % N));
        } else {
            lanes_of(reach.lanes).for_each(|lane| old[lane % N] = perform(atomic.op, lane % N));
        }
        if !region.shadow.is_null() {
            // SAFETY: the shadow is as large as the data.
            let defined = simd.holding(unsafe { reach.get(simd, region.shadow, 4) }, u32::MAX);
            for lane in lanes_of(if unit == 4 { reach.lanes & !defined } else { reach.lanes }) {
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
                    // An atomic computes with the word that it finds, unless it simply replaces it.
                    if atomic.op != AtomicOp::Exchange {
                        let found = self.undefined(1 << lane, Cause::Unwritten(span.parameter, offset, unit));
                        self.require_defined(found, "an atomic's target");
                    }
                }
            }
            // Observers get the low words.
            let low = |numbers: &[u64; N]| each_lane::<N>(|lane| numbers[lane] as u32);
            let (operands, expected, found) = (&low(&atomic.operands), &low(&atomic.expected), &low(&old));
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
                thread.pin(reach.lanes, self.site, &access, &mut results);
                old = results.map(u64::from);
            }
            let unchanged = match atomic.op {
                AtomicOp::CompareExchange => lanes_where::<N>(|lane| old[lane] != atomic.expected[lane]),
                AtomicOp::Or | AtomicOp::Add if unit == 4 => simd.holding(*operands, 0),
                _ => 0,
            };
            self.announce(span, &reach, kind(&results), false, unchanged);
        }
        if !reach.is_local && thread.is_free() {
            thread.pause(Pause::TurnOver(self.site));
        }
        old
    }
}
