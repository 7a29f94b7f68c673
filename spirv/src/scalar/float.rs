//! Floats. Each function is computed in double precision by `libm`, so it is the same on every host.

use std::f64::consts::PI;

use half::f16;
use spirv::Op;

use super::Std;
use crate::alu::truth;
use crate::module::types::{DOUBLE, FLOAT, HALF, Scalar};

#[inline(always)]
pub fn decode(on: Scalar, bits: u64) -> f64 {
    match on {
        HALF => f16::from_bits(bits as u16).to_f64_const(),
        FLOAT => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

/// Rounds to the nearest.
#[inline(always)]
pub fn encode(on: Scalar, number: f64) -> u64 {
    match on {
        HALF => {
            // Rounding to odd first keeps the second rounding right.
            let single = number as f32;
            let inwards = single.to_bits() - u32::from(f64::from(single).abs() > number.abs());
            f16::from_f32_const(f32::from_bits(inwards | u32::from(f64::from(single) != number)))
                .to_bits()
                .into()
        }
        FLOAT => (number as f32).to_bits().into(),
        _ => number.to_bits(),
    }
}

#[inline(always)]
pub fn core(op: Op, on: Scalar, [a, b, _]: [u64; 3]) -> u64 {
    let (x, y) = (decode(on, a), decode(on, b));
    let result = match op {
        Op::FOrdEqual => return truth(x == y).into(),
        Op::FOrdLessThan => return truth(x < y).into(),
        Op::FOrdLessThanEqual => return truth(x <= y).into(),
        Op::FAdd => x + y,
        Op::FSub => x - y,
        Op::FMul => x * y,
        Op::FDiv => x / y,
        Op::FMod if x % y != 0.0 && (x < 0.0) != (y < 0.0) => x % y + y,
        _ => x % y,
    };
    encode(on, result)
}

/// How far a device's result may be from the true one, in representable numbers, by OpenCL's table for floats.
pub fn error_bound(function: Std) -> u32 {
    use Std::*;
    match function {
        cbrt | rsqrt | log1p | degrees | radians => 2,
        exp | exp2 | exp10 | expm1 | log | log2 | log10 | sqrt => 3,
        acos | acosh | asin | asinh | cos | cosh | cospi | hypot | sin | sincos | sinh | sinpi => 4,
        acospi | asinpi | atan | atanh | atanpi | tan | tanh => 5,
        atan2 | atan2pi | tanpi => 6,
        erf | erfc | pow | pown | powr | rootn | tgamma | lgamma | lgamma_r => 16,
        _ => 0,
    }
}

#[inline(always)]
pub fn library(function: Std, on: Scalar, [a, b, c]: [u64; 3]) -> u64 {
    use Std::*;
    let (x, y) = (decode(on, a), decode(on, b));
    let result = match function {
        fma if on == FLOAT => (x as f32).mul_add(y as f32, decode(on, c) as f32).into(),
        fma => x.mul_add(y, decode(on, c)),
        fmax if x < y || x.is_nan() => y,
        fmin if y < x || x.is_nan() => y,
        fmax | fmin => x,
        rsqrt => 1.0 / x.sqrt(),
        sqrt => x.sqrt(),
        _ => return costly(function, on, [a, b, c]),
    };
    encode(on, result)
}

fn costly(function: Std, on: Scalar, [a, b, c]: [u64; 3]) -> u64 {
    use Std::*;
    let (x, y, n) = (decode(on, a), decode(on, b), b as i32);
    let result = match function {
        acos => libm::acos(x),
        acosh if x < 1.0 => f64::NAN,
        acosh => libm::acosh(x),
        acospi => libm::acos(x) / PI,
        asin => libm::asin(x),
        asinh => libm::asinh(x),
        asinpi => libm::asin(x) / PI,
        atan => libm::atan(x),
        atan2 => libm::atan2(x, y),
        atanh => libm::atanh(x),
        atanpi => libm::atan(x) / PI,
        atan2pi => libm::atan2(x, y) / PI,
        cbrt => libm::cbrt(x),
        ceil => x.ceil(),
        cos => libm::cos(x),
        cosh => libm::cosh(x),
        cospi => cos_pi(x),
        degrees => x.to_degrees(),
        erf => libm::erf(x),
        erfc => libm::erfc(x),
        exp => libm::exp(x),
        exp2 => libm::exp2(x),
        exp10 => libm::exp10(x),
        expm1 => libm::expm1(x),
        fdim => libm::fdim(x, y),
        floor => x.floor(),
        fmod => x % y,
        fract if x.is_infinite() || x == 0.0 => 0f64.copysign(x),
        fract if encode(on, x - x.floor()) == encode(on, 1.0) => return encode(on, 1.0) - 1,
        fract => x - x.floor(),
        frexp => libm::frexp(x).0,
        hypot => libm::hypot(x, y),
        ilogb if x.is_nan() => return i32::MAX as u64,
        ilogb => return (libm::ilogb(x) as u32).into(),
        ldexp => libm::ldexp(x, n),
        lgamma | lgamma_r => libm::lgamma(x),
        log => libm::log(x),
        log2 => libm::log2(x),
        log10 => libm::log10(x),
        log1p => libm::log1p(x),
        logb if x == 0.0 => f64::NEG_INFINITY,
        logb if !x.is_finite() => x.abs(),
        logb => libm::ilogb(x).into(),
        maxmag | minmag if x.abs() != y.abs() && !(x + y).is_nan() => {
            if (x.abs() > y.abs()) == (function == maxmag) { x } else { y }
        }
        maxmag => return library(fmax, on, [a, b, c]),
        minmag => return library(fmin, on, [a, b, c]),
        modf => libm::modf(x).0,
        nextafter if x.is_nan() || y.is_nan() => f64::NAN,
        nextafter if x == y => y,
        nextafter if x == 0.0 => return b & on.sign() | 1,
        nextafter => return if (x < y) == (x > 0.0) { a + 1 } else { a - 1 },
        pow => libm::pow(x, y),
        pown => libm::pow(x, n.into()),
        powr if x < 0.0 || (y * libm::log(x)).is_nan() => f64::NAN,
        powr => libm::pow(x.abs(), y),
        radians => x.to_radians(),
        remainder | remquo => libm::remainder(x, y),
        rint => x.round_ties_even(),
        rootn => root(x, n),
        round => x.round(),
        sign if x.is_nan() => 0.0,
        sign if x == 0.0 => x,
        sign => x.signum(),
        sin | sincos => libm::sin(x),
        sinh => libm::sinh(x),
        sinpi => sin_pi(x),
        tan => libm::tan(x),
        tanh => libm::tanh(x),
        tanpi => sin_pi(x) / cos_pi(x),
        tgamma => libm::tgamma(x),
        trunc => x.trunc(),
        _ => f64::NAN,
    };
    encode(on, result)
}

pub fn stored(function: Std, on: Scalar, [a, b, _]: [u64; 3]) -> u64 {
    let (x, int) = (decode(on, a), |value: i32| u64::from(value as u32));
    match function {
        Std::fract => encode(on, x.floor()),
        Std::modf => encode(on, x.trunc()),
        Std::sincos => encode(on, libm::cos(x)),
        Std::frexp => int(libm::frexp(x).1),
        Std::lgamma_r => int(libm::lgamma_r(x).1),
        _ => int(libm::remquo(x, decode(on, b)).1 % 128),
    }
}

/// Reduced exactly, before the inexact multiplication by pi.
fn sin_pi(x: f64) -> f64 {
    let turn = libm::remainder(x, 2.0);
    let quarter = if turn.abs() > 0.5 { 1f64.copysign(turn) - turn } else { turn };
    if quarter == 0.0 { 0f64.copysign(x) } else { libm::sin(PI * quarter) }
}

fn cos_pi(x: f64) -> f64 {
    let turn = libm::remainder(x, 2.0).abs();
    if turn < 0.25 { libm::cos(PI * turn) } else { libm::sin(PI * (0.5 - turn)) }
}

fn root(x: f64, n: i32) -> f64 {
    if n == 0 || (x < 0.0 && n % 2 == 0) {
        return f64::NAN;
    }
    let (size, degree) = (x.abs(), f64::from(n));
    let guess = libm::pow(size, 1.0 / degree);
    // The reciprocal was rounded, which one step of Newton's method makes up for.
    let error = size / libm::pow(guess, degree) - 1.0;
    let root = if error.abs() < 1e-6 { guess + guess * error / degree } else { guess };
    if n % 2 == 0 { root } else { root.copysign(x) }
}

fn coin(bits: u64, seed: u64) -> bool {
    fastrand::Rng::with_seed(bits ^ seed.rotate_left(32)).bool()
}

pub fn nudge(on: Scalar, bits: u64, ulps: u32, seed: u64) -> u64 {
    let moved =
        if coin(bits, seed) { bits.wrapping_add(ulps.into()) } else { bits.wrapping_sub(ulps.into()) }
            & on.mask();
    let is_plain = |bits| decode(on, bits).is_finite() && decode(on, bits) != 0.0;
    if is_plain(bits) && is_plain(moved) && (bits ^ moved) & on.sign() == 0 { moved } else { bits }
}

pub fn rough_product(on: Scalar, [a, b, seed]: [u64; 3]) -> u64 {
    let (x, y) = (decode(on, a), decode(on, b));
    let product = encode(on, x * y);
    let is_exact = if on == DOUBLE { x.mul_add(y, -(x * y)) == 0.0 } else { decode(on, product) == x * y };
    if is_exact { product } else { nudge(on, product, 1, seed) }
}
