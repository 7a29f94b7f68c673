//! Comparing and merging registers. Compilers vectorise plain loops well, but not those with masks of bits.

use fearless_simd::Simd;

use crate::lanes::element::{Class, op};
use crate::lanes::vector;

/// The host's vector instructions, as `fearless_simd::dispatch!` hands them out.
pub trait Vectors: Simd {
    /// The same word in every lane.
    #[inline(always)]
    fn spread<const N: usize>(self, word: u32) -> [u32; N] {
        vector::splat(self, word)
    }

    /// `a * factor + b`
    #[inline(always)]
    fn multiply_add<const N: usize>(self, a: [u32; N], factor: u32, b: [u32; N]) -> [u32; N] {
        let product = vector::integer::<_, N, { op::MUL }>(self, Class::Unsigned, a, self.spread(factor));
        vector::integer::<_, N, { op::ADD }>(self, Class::Unsigned, product, b)
    }

    /// The lanes in which `a == b`, a bit each.
    #[inline(always)]
    fn equal<const N: usize>(self, a: [u32; N], b: [u32; N]) -> u32 {
        vector::equal(self, a, b)
    }

    /// The lanes that hold this word.
    #[inline(always)]
    fn holding<const N: usize>(self, words: [u32; N], word: u32) -> u32 {
        self.equal(words, self.spread(word))
    }

    /// The lanes that hold less than this.
    #[inline(always)]
    fn below<const N: usize>(self, words: [u32; N], limit: u32) -> u32 {
        vector::compare::<_, N, { op::LT }>(self, Class::Unsigned, words, self.spread(limit))
    }

    /// `yes` in these lanes, and `no` in the others.
    #[inline(always)]
    fn merge<const N: usize>(self, lanes: u32, yes: [u32; N], no: [u32; N]) -> [u32; N] {
        vector::select(self, lanes, yes, no)
    }
}

impl<S: Simd> Vectors for S {}

/// A word for each lane.
#[inline(always)]
pub fn each_lane<const N: usize>(word: impl Fn(usize) -> u32) -> [u32; N] {
    let mut words = [0; N];
    for (lane, place) in words.iter_mut().enumerate() {
        *place = word(lane);
    }
    words
}

/// The lanes for which something holds, a bit each. It is for rare paths.
#[inline]
pub fn lanes_where<const N: usize>(holds: impl Fn(usize) -> bool) -> u32 {
    (0..N).fold(0, |lanes, lane| lanes | u32::from(holds(lane)) << lane)
}
