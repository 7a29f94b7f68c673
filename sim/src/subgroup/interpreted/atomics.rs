//! Atomics of 32 and 64 bits, by byte offset.
#![allow(unsafe_code, reason = "memory is touched only at offsets that were checked")]

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use super::{Instruction, Span};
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
    fn next(&self, lane: usize, old: u64, unit: u32) -> u64 {
        // With their signs flipped, signed numbers compare as unsigned ones do.
        let flip = u64::from(self.is_signed) << (8 * unit - 1);
        self.op.apply(old ^ flip, self.operands[lane] ^ flip, self.expected[lane] ^ flip) ^ flip
    }

    /// # Safety
    /// The place is in bounds and aligned. Unless `is_shared`, no other host thread touches it.
    #[inline(always)]
    unsafe fn perform(&self, lane: usize, place: *mut u8, unit: u32, is_shared: bool) -> u64 {
        let (order, next) = ((Ordering::AcqRel, Ordering::Acquire), |old| self.next(lane, old, unit));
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
    pub fn atomic<const N: usize>(self, span: &Span<N>, atomic: &Atomic<N>) -> [u64; N] {
        let unit = if span.unit == 8 { 8 } else { 4 };
        let (span, mut old) = (&Span { unit, count: 1, alignment: unit, ..*span }, [0; N]);
        let Some(reach) = self.reach(span, ["atomic", "misaligned atomic"]).filter(|reach| reach.is_aligned)
        else {
            return old;
        };
        let (thread, region) = (self.thread, reach.region);
        let mut order = [0; N];
        let order = &mut order[..reach.lanes.count_ones() as usize];
        order.iter_mut().zip(lanes_of(reach.lanes)).for_each(|(place, lane)| *place = lane);
        if thread.is_free() {
            thread.arrange_lanes(order, &reach.offsets);
        }
        let is_shared = !reach.is_local && thread.monitor.is_none();
        for &mut lane in order {
            // SAFETY: the offset is in bounds and aligned, and a checked launch has one host thread.
            old[lane] = unsafe {
                atomic.perform(lane, region.data.add(reach.offsets[lane] as usize), unit, is_shared)
            };
        }
        if !region.shadow.is_null() {
            for lane in lanes_of(reach.lanes) {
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
            let [operands, expected, found] =
                &[atomic.operands, atomic.expected, old].map(|all| all.map(|one| one as u32));
            let (kind, mut results) =
                (|results| AccessKind::Atomic { op: atomic.op, operands, expected, results }, *found);
            if !reach.is_local && thread.watch.pins && unit == 4 {
                let indices = Indices::Each { first: &reach.offsets.map(|offset| offset / 4), count: 1 };
                let access =
                    Access { parameter: span.parameter, kind: kind(found), element_bytes: 4, indices };
                thread.pin(reach.lanes, self.site, &access, &mut results);
                old = results.map(u64::from);
            }
            self.announce(span, &reach, kind(&results), false);
        }
        if !reach.is_local && thread.is_free() {
            thread.pause(Pause::TurnOver(self.site));
        }
        old
    }
}
