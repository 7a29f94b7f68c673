//! A truth value in each lane.

use std::fmt;
use std::ops::{BitAnd, BitOr, BitXor, Not};

use super::taint::Taint;
use super::{Lanes, Operand, all_lanes, vector};
use crate::{Element, Mode};

/// The result of comparing lanes. Branch on it with [`Subgroup::when`](crate::Subgroup::when), or
/// choose between values with [`select`](Self::select).
#[derive(Clone, Copy)]
pub struct Mask<M: Mode, const N: usize = 8> {
    pub(crate) mode: M,
    pub(crate) bits: u32,
    pub(crate) taint: M::Taint,
}

impl<M: Mode, const N: usize> Mask<M, N> {
    #[inline(always)]
    pub(crate) fn new(mode: M, bits: u32) -> Self {
        Self { mode, bits, taint: Taint::none() }
    }

    /// `self ? yes : no` in each lane. The operand that a lane does not take may be undefined.
    #[inline(always)]
    pub fn select<T: Element>(self, yes: impl Operand<M, T, N>, no: impl Operand<M, T, N>) -> Lanes<M, T, N> {
        compiled_once!(self.mode, {
            let (yes, mut out) = (yes.lanes(self.mode), no.lanes(self.mode));
            for plane in 0..Lanes::<M, T, N>::PLANES {
                out.set_plane(
                    plane,
                    vector::select(self.mode.simd(), self.bits, yes.plane(plane), out.plane(plane)),
                );
            }
            out.tainted(self.taint.or(yes.taint.within(self.bits)).or(out.taint.within(!self.bits)))
        })
    }
}

impl<M: Mode, const N: usize> BitAnd for Mask<M, N> {
    type Output = Self;

    /// A lane that is surely false on one side is false whatever the other holds, as with `&&`.
    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        let maybe_true = (self.bits | self.taint.lanes()) & (other.bits | other.taint.lanes());
        Self { bits: self.bits & other.bits, taint: self.taint.or(other.taint).within(maybe_true), ..self }
    }
}

impl<M: Mode, const N: usize> BitOr for Mask<M, N> {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        !(!self & !other)
    }
}

impl<M: Mode, const N: usize> BitXor for Mask<M, N> {
    type Output = Self;

    #[inline(always)]
    fn bitxor(self, other: Self) -> Self {
        Self { bits: self.bits ^ other.bits, taint: self.taint.or(other.taint), ..self }
    }
}

impl<M: Mode, const N: usize> Not for Mask<M, N> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        Self { bits: self.bits ^ all_lanes(N), ..self }
    }
}

/// Prints lane 0 first: `1`, `0`, or `?` where undefined.
impl<M: Mode, const N: usize> fmt::Debug for Mask<M, N> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        (0..N).try_for_each(|lane| match self.taint.lanes() >> lane & 1 {
            0 => write!(f, "{}", self.bits >> lane & 1),
            _ => f.write_str("?"),
        })
    }
}
