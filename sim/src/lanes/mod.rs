//! Values that differ from lane to lane.

pub(crate) mod element;
pub(crate) mod mask;
mod ops;
pub(crate) mod taint;
pub(crate) mod vector;

use std::fmt;

use crate::Mode;
use element::Element;
use taint::Taint;

/// One value of type `T` in each of a subgroup's `N` lanes.
///
/// Operators work lane by lane, with other lanes or a plain scalar on the right. In checked mode a
/// value knows which of its lanes are undefined: computing with those is harmless, and using them
/// for an address, a branch or a global store is a finding.
#[derive(Clone, Copy)]
pub struct Lanes<M: Mode, T: Element, const N: usize = 8> {
    pub(crate) mode: M,
    pub(crate) planes: T::Planes<N>,
    pub(crate) taint: M::Taint,
}

/// Lanes of `u32`.
pub type U32<M, const N: usize = 8> = Lanes<M, u32, N>;
/// Lanes of `i32`.
pub type I32<M, const N: usize = 8> = Lanes<M, i32, N>;
/// Lanes of `u64`.
pub type U64<M, const N: usize = 8> = Lanes<M, u64, N>;
/// Lanes of `f32`.
pub type F32<M, const N: usize = 8> = Lanes<M, f32, N>;

/// Lanes, or a scalar that stands for the same value in every lane.
pub trait Operand<M: Mode, T: Element, const N: usize>: Copy {
    #[doc(hidden)]
    fn lanes(self, mode: M) -> Lanes<M, T, N>;
}

impl<M: Mode, T: Element, const N: usize> Operand<M, T, N> for Lanes<M, T, N> {
    #[inline(always)]
    fn lanes(self, _: M) -> Self {
        self
    }
}

impl<M: Mode, T: Element, const N: usize> Operand<M, T, N> for T {
    #[inline(always)]
    fn lanes(self, mode: M) -> Lanes<M, T, N> {
        compiled_once!(mode, {
            let mut out = Lanes::<M, T, N>::zeroed(mode);
            for plane in 0..Lanes::<M, T, N>::PLANES {
                out.set_plane(plane, vector::splat(mode.simd(), (self.to_raw() >> (32 * plane)) as u32));
            }
            out
        })
    }
}

impl<M: Mode, T: Element, const N: usize> Lanes<M, T, N> {
    pub(crate) const PLANES: usize = size_of::<T>().div_ceil(4);

    #[inline(always)]
    pub(crate) fn zeroed(mode: M) -> Self {
        Self { mode, planes: T::empty_planes(), taint: Taint::none() }
    }

    #[inline(always)]
    pub(crate) fn from_array(mode: M, values: [T; N]) -> Self {
        let mut out = Self::zeroed(mode);
        for plane in 0..Self::PLANES {
            let mut words = [0; N];
            for lane in 0..N {
                words[lane] = (values[lane].to_raw() >> (32 * plane)) as u32;
            }
            out.set_plane(plane, vector::copy(mode.simd(), &words));
        }
        out
    }

    #[inline(always)]
    pub(crate) fn to_array(self) -> [T; N] {
        let mut values = [T::zeroed(); N];
        let (low, high) = (self.plane(0), self.plane(Self::PLANES - 1));
        for lane in 0..N {
            values[lane] = T::from_raw(u64::from(high[lane]) << 32 | u64::from(low[lane]));
        }
        values
    }

    #[inline(always)]
    pub(crate) fn plane(self, plane: usize) -> [u32; N] {
        self.planes.as_ref()[plane]
    }

    #[inline(always)]
    pub(crate) fn set_plane(&mut self, plane: usize, words: [u32; N]) {
        self.planes.as_mut()[plane] = words;
    }

    #[inline(always)]
    pub(crate) fn tainted(self, taint: M::Taint) -> Self {
        Self { taint, ..self }
    }

    /// The same bits in every plane, rearranged: lane `i` takes lane `from[i] % N`.
    #[inline(always)]
    pub(crate) fn permuted(mut self, from: [u32; N]) -> Self {
        compiled_once!(self.mode, {
            for plane in 0..Self::PLANES {
                self.set_plane(plane, vector::permute(self.mode.simd(), self.plane(plane), from));
            }
            self
        })
    }

    /// Applies a scalar function to each lane, for what the operators do not offer.
    #[inline(always)]
    pub fn map<U: Element>(self, function: impl Fn(T) -> U) -> Lanes<M, U, N> {
        Lanes::from_array(self.mode, self.to_array().map(function)).tainted(self.taint)
    }

    /// The same bits as another type of the same size, like OpenCL's `as_type`.
    #[inline(always)]
    pub fn bitcast<U: Element>(self) -> Lanes<M, U, N> {
        const { assert!(size_of::<T>() == size_of::<U>(), "a bitcast keeps the size") };
        let mut out = Lanes::<M, U, N>::zeroed(self.mode);
        for plane in 0..Self::PLANES {
            out.set_plane(plane, self.plane(plane));
        }
        out.tainted(self.taint)
    }
}

impl<M: Mode, const N: usize> U64<M, N> {
    /// Builds each lane from its two halves.
    #[inline(always)]
    pub fn join(low: U32<M, N>, high: U32<M, N>) -> Self {
        Self { mode: low.mode, planes: [low.plane(0), high.plane(0)], taint: low.taint.or(high.taint) }
    }

    /// The low 32 bits.
    #[inline(always)]
    pub fn low(self) -> U32<M, N> {
        Lanes { mode: self.mode, planes: [self.plane(0)], taint: self.taint }
    }

    /// The high 32 bits.
    #[inline(always)]
    pub fn high(self) -> U32<M, N> {
        Lanes { mode: self.mode, planes: [self.plane(1)], taint: self.taint }
    }
}

/// Prints a list, with `?` for an undefined lane.
impl<M: Mode, T: Element, const N: usize> fmt::Debug for Lanes<M, T, N> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut list = f.debug_list();
        for (lane, value) in self.to_array().iter().enumerate() {
            match self.taint.lanes() >> lane & 1 {
                0 => list.entry(value),
                _ => list.entry(&format_args!("?")),
            };
        }
        list.finish()
    }
}

/// The mask with all of `N` lanes set.
#[inline(always)]
pub(crate) const fn all_lanes(width: usize) -> u32 {
    u32::MAX >> (32 - width)
}

/// The lanes that are set in `mask`, lowest first.
#[inline(always)]
pub fn lanes_of(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}
