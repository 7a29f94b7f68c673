//! One 32-bit register of a subgroup, on the host's vector instructions.
//!
//! Each function gives the bits that the scalar definition in `element` gives, at every vector level.

use fearless_simd::prelude::*;
use fearless_simd::{Simd, f32x8, f32x16, i32x8, i32x16, mask32x8, mask32x16, u8x32, u8x64, u32x8, u32x16};

use super::element::{Class, op};

type Plane<const N: usize> = [u32; N];

/// Evaluates the body on each host vector of the planes: one of 8 lanes, or several of 16.
/// The body sees `U`, `I`, `F` and `K` as that width's unsigned, signed, float and mask types.
macro_rules! each_vector {
    ($simd:ident, $at:ident, [$($plane:ident),*], $body:expr) => {
        if N == 8 {
            each_vector!(@ 8, u32x8, i32x8, f32x8, mask32x8, $simd, $at, [$($plane),*], $body)
        } else {
            each_vector!(@ 16, u32x16, i32x16, f32x16, mask32x16, $simd, $at, [$($plane),*], $body)
        }
    };
    (@ $lanes:literal, $u:ident, $i:ident, $f:ident, $k:ident, $simd:ident, $at:ident, [$($plane:ident),*], $body:expr) => {{
        #[allow(unused_imports)]
        use {$f as F, $i as I, $k as K, $u as U};
        let mut start = 0;
        while start < N {
            let $at = start..start + $lanes;
            $(let $plane = U::from_slice($simd, &$plane[start..start + $lanes]);)*
            $body;
            start += $lanes;
        }
    }};
}

/// [`each_vector`] for a body that yields the vector of a new plane.
macro_rules! map_vectors {
    ($simd:ident, $at:ident, [$($plane:ident),*], $body:expr) => {{
        let mut out = [0; N];
        each_vector!($simd, $at, [$($plane),*], {
            let vector: U<S> = $body;
            vector.store_slice(&mut out[$at])
        });
        out
    }};
}

#[inline(always)]
pub fn splat<S: Simd, const N: usize>(simd: S, word: u32) -> Plane<N> {
    map_vectors!(simd, at, [], U::splat(simd, word))
}

/// Moves a plane as vectors, which keeps the compiler from taking it apart into scalars.
#[inline(always)]
pub fn copy<S: Simd, const N: usize>(simd: S, a: &[u32]) -> Plane<N> {
    map_vectors!(simd, at, [a], a)
}

#[inline(always)]
pub fn integer<S: Simd, const N: usize, const OP: u8>(
    simd: S,
    class: Class,
    a: Plane<N>,
    b: Plane<N>,
) -> Plane<N> {
    let signed = matches!(class, Class::Signed);
    map_vectors!(
        simd,
        at,
        [a, b],
        match OP {
            op::ADD => a + b,
            op::SUB => a - b,
            op::MUL => a * b,
            op::AND => a & b,
            op::OR => a | b,
            op::XOR => a ^ b,
            op::SHL => a << (b & 31),
            op::SHR if signed => (a.cast_signed() >> (b & 31).cast_signed()).cast_unsigned(),
            op::SHR => a >> (b & 31),
            op::MIN if signed => a.cast_signed().min(b.cast_signed()).cast_unsigned(),
            op::MIN => a.min(b),
            op::MAX if signed => a.cast_signed().max(b.cast_signed()).cast_unsigned(),
            op::MAX => a.max(b),
            _ => unreachable!(),
        }
    )
}

#[inline(always)]
pub fn float<S: Simd, const N: usize, const OP: u8>(simd: S, a: Plane<N>, b: Plane<N>) -> Plane<N> {
    map_vectors!(simd, at, [a, b], {
        let (a, b): (F<S>, F<S>) = (a.bitcast(), b.bitcast());
        match OP {
            op::ADD => a + b,
            op::SUB => a - b,
            op::MUL => a * b,
            op::DIV => a / b,
            op::MIN => a.simd_lt(b).select(a, b),
            op::MAX => a.simd_gt(b).select(a, b),
            _ => unreachable!(),
        }
        .bitcast()
    })
}

/// Returns a bit for each lane.
#[inline(always)]
pub fn compare<S: Simd, const N: usize, const OP: u8>(
    simd: S,
    class: Class,
    a: Plane<N>,
    b: Plane<N>,
) -> u32 {
    #[inline(always)]
    fn test<S: Simd, V: SimdBase<S>, const OP: u8>(a: V, b: V) -> u64 {
        match OP {
            op::EQ => a.simd_eq(b),
            op::LT => a.simd_lt(b),
            _ => a.simd_le(b),
        }
        .to_bitmask()
    }
    let mut bits = 0;
    each_vector!(simd, at, [a, b], {
        let found = match class {
            Class::Unsigned => test::<S, U<S>, OP>(a, b),
            Class::Signed => test::<S, I<S>, OP>(a.bitcast(), b.bitcast()),
            Class::Float => test::<S, F<S>, OP>(a.bitcast(), b.bitcast()),
        };
        bits |= (found as u32) << at.start
    });
    bits
}

#[inline(always)]
pub fn equal<S: Simd, const N: usize>(simd: S, a: Plane<N>, b: Plane<N>) -> u32 {
    compare::<S, N, { op::EQ }>(simd, Class::Unsigned, a, b)
}

#[inline(always)]
pub fn select<S: Simd, const N: usize>(simd: S, bits: u32, a: Plane<N>, b: Plane<N>) -> Plane<N> {
    map_vectors!(simd, at, [a, b], K::from_bitmask(simd, u64::from(bits >> at.start)).select(a, b))
}

macro_rules! float_functions {
    ($($name:ident)*) => {$(
        #[inline(always)]
        pub fn $name<S: Simd, const N: usize>(simd: S, a: Plane<N>) -> Plane<N> {
            map_vectors!(simd, at, [a], a.bitcast::<F<S>>().$name().bitcast())
        }
    )*};
}

float_functions!(sqrt floor ceil round_ties_even);

#[inline(always)]
pub fn i32_to_f32<S: Simd, const N: usize>(simd: S, a: Plane<N>) -> Plane<N> {
    map_vectors!(simd, at, [a], a.cast_signed().to_float::<F<S>>().bitcast())
}

#[inline(always)]
pub fn f32_to_i32<S: Simd, const N: usize>(simd: S, a: Plane<N>) -> Plane<N> {
    map_vectors!(simd, at, [a], a.bitcast::<F<S>>().to_int_precise::<I<S>>().bitcast())
}

/// Lane `i` takes `a[from[i] % N]`.
#[inline(always)]
pub fn permute<S: Simd, const N: usize>(simd: S, a: Plane<N>, from: Plane<N>) -> Plane<N> {
    // The library permutes bytes, so a lane number becomes its four byte numbers.
    const SPREAD: u32 = 0x0404_0404;
    const BYTES: u32 = u32::from_ne_bytes([0, 1, 2, 3]);
    let mut out = [0; N];
    match N {
        8 => {
            let bytes: u8x32<S> = ((u32x8::from_slice(simd, &from) & 7) * SPREAD + BYTES).bitcast();
            u32x8::from_slice(simd, &a).swizzle_dyn(bytes).store_slice(&mut out);
        }
        16 => {
            let bytes: u8x64<S> = ((u32x16::from_slice(simd, &from) & 15) * SPREAD + BYTES).bitcast();
            u32x16::from_slice(simd, &a).swizzle_dyn(bytes).store_slice(&mut out);
        }
        _ => out = from.map(|lane| a[lane as usize % N]),
    }
    out
}

/// `[a0, b0, a1, b1, ...]`, over two planes.
#[inline(always)]
pub fn interleave<S: Simd, const N: usize>(simd: S, a: Plane<N>, b: Plane<N>) -> [Plane<N>; 2] {
    let mut out = [[0; N]; 2];
    each_vector!(simd, at, [a, b], {
        let (first, second) = out.as_flattened_mut()[2 * at.start..2 * at.end].split_at_mut(at.len());
        a.zip_low(b).store_slice(first);
        a.zip_high(b).store_slice(second)
    });
    out
}

/// The inverse of [`interleave`].
#[inline(always)]
pub fn deinterleave<S: Simd, const N: usize>(simd: S, pairs: &[Plane<N>; 2]) -> [Plane<N>; 2] {
    let mut out = [[0; N]; 2];
    each_vector!(simd, at, [], {
        let (first, second) = pairs.as_flattened()[2 * at.start..2 * at.end].split_at(at.len());
        let (first, second) = (U::from_slice(simd, first), U::from_slice(simd, second));
        first.unzip_low(second).store_slice(&mut out[0][at.clone()]);
        first.unzip_high(second).store_slice(&mut out[1][at])
    });
    out
}
