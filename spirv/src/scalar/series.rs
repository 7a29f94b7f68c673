//! The commonest costly functions of floats, as series that compile to vector instructions.
//!
//! They are only a shortcut: each gives the bits that [`library`](super::float::library) does, or gives up.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI, LN_2, LOG2_E};

use super::Std;

/// Adding this rounds a double to a whole number, which then is in its lowest bits.
const ROUNDER: f64 = (3u64 << 51) as f64;
/// A quarter turn in two parts, of which the first has so few bits that its multiples are exact.
const QUARTER: [f64; 2] = [1.570_796_326_734_125_6, 6.077_100_506_506_192e-11];
/// The bits of a double that a float lacks, and how many of them the series may get wrong.
const SPARE_BITS: u32 = f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS;
const DOUBTFUL_BITS: u32 = 13;

/// The result's bits, and whether they are sure.
#[inline(always)]
pub fn approximate(function: Std, [a, b, _]: [u64; 3]) -> (u64, bool) {
    let (x, y) = (f64::from(f32::from_bits(a as u32)), f64::from(f32::from_bits(b as u32)));
    let has_logarithm = (x > 0.0) & (x < f64::INFINITY);
    let (result, is_in_range) = match function {
        Std::exp => exp2(x * LOG2_E),
        Std::exp2 => exp2(x),
        Std::log => (log2(x) * LN_2, has_logarithm),
        Std::log2 => (log2(x), has_logarithm),
        Std::sin => sine(x, 0),
        Std::cos => sine(x, 1),
        _ => {
            let (power, is_in_range) = exp2(y * log2(x));
            (power, is_in_range & has_logarithm)
        }
    };
    let from_tie = result.to_bits().wrapping_add(1 << (SPARE_BITS - 1) | 1 << DOUBTFUL_BITS);
    let is_clear = from_tie % (1 << SPARE_BITS) > 2 << DOUBTFUL_BITS;
    ((result as f32).to_bits().into(), is_in_range & is_clear & (result.abs() >= f32::MIN_POSITIVE.into()))
}

/// The sum of `term(n) * x^n` for so many terms.
#[inline(always)]
fn sum(x: f64, terms: u32, term: impl Fn(u32) -> f64) -> f64 {
    let mut sum = 0.0;
    for n in (0..terms).rev() {
        sum = sum * x + term(n);
    }
    sum
}

#[inline(always)]
fn over_factorial(n: u32) -> f64 {
    const TABLE: [f64; 16] = {
        let (mut table, mut n) = ([1.0; 16], 1);
        while n < table.len() {
            table[n] = table[n - 1] / n as f64;
            n += 1;
        }
        table
    };
    TABLE[n as usize]
}

#[inline(always)]
fn exp2(x: f64) -> (f64, bool) {
    let whole = x + ROUNDER;
    let rest = sum((x - (whole - ROUNDER)) * LN_2, 12, over_factorial);
    (f64::from_bits(rest.to_bits().wrapping_add(whole.to_bits() << 52)), x.abs() < 127.0)
}

#[inline(always)]
fn log2(x: f64) -> f64 {
    let exponent = x.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()) as i64 >> 52;
    let near_one = f64::from_bits(x.to_bits().wrapping_sub((exponent as u64) << 52));
    let ratio = (near_one - 1.0) / (near_one + 1.0);
    f64::from(exponent as i32) + 2.0 * LOG2_E * ratio * sum(ratio * ratio, 10, |n| 1.0 / f64::from(2 * n + 1))
}

/// Of an angle and so many more quarter turns.
#[inline(always)]
fn sine(x: f64, more: u64) -> (f64, bool) {
    let rounded = x * FRAC_2_PI + ROUNDER;
    let (quarters, quadrant) = (rounded - ROUNDER, rounded.to_bits().wrapping_add(more));
    let rest = x - quarters * QUARTER[0] - quarters * QUARTER[1];
    let even = sum(-rest * rest, 8, |n| over_factorial(2 * n));
    let odd = rest * sum(-rest * rest, 8, |n| over_factorial(2 * n + 1));
    let size = if quadrant & 1 == 0 { odd } else { even };
    (f64::from_bits(size.to_bits() ^ (quadrant & 2) << 62), x.abs() < 16384.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::module::types::FLOAT;

    #[test]
    fn what_is_sure_has_the_librarys_bits() {
        let mut random = fastrand::Rng::with_seed(3);
        for function in [Std::exp, Std::exp2, Std::log, Std::log2, Std::sin, Std::cos, Std::pow] {
            let mut number = || match random.u8(..4) {
                0 => random.u32(..),
                1 => (random.i32(-5000..5000) as f32 / (1 << random.u32(..12)) as f32).to_bits(),
                2 => (random.i32(-9999..9999) as f32 * std::f32::consts::FRAC_PI_2).to_bits(),
                _ => (random.u32(..1 << 24) as f32 / (1 << random.u32(18..25)) as f32).to_bits(),
            };
            let mut sure = 0;
            for operands in (0..300_000).map(|_| [number().into(), number().into(), 0]) {
                if let (bits, true) = approximate(function, operands) {
                    assert_eq!(
                        bits,
                        super::super::float::library(function, FLOAT, operands),
                        "{function:?} {operands:x?}"
                    );
                    sure += 1;
                }
            }
            assert!(sure > 50_000, "{function:?} was sure of {sure}");
        }
    }
}
