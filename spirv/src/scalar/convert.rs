//! Conversions between all types, with every rounding.

pub use spirv::FPRoundingMode as Rounding;

use super::float::{decode, encode};
use super::integer::{saturate, signed};
use crate::module::types::Scalar;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Conversion {
    pub to: Scalar,
    pub from_signed: bool,
    pub to_signed: bool,
    /// Floats saturate in any case, as on Gen9, and NaN gives 0.
    pub saturates: bool,
    pub rounding: Rounding,
}

impl Conversion {
    /// As a cast in C.
    #[inline(always)]
    pub fn plain(to: Scalar) -> Self {
        let rounding = if let Scalar::Float(_) = to { Rounding::RTE } else { Rounding::RTZ };
        Self { to, from_signed: false, to_signed: false, saturates: false, rounding }
    }

    #[inline(always)]
    pub fn apply(self, from: Scalar, bits: u64) -> u64 {
        let integer = || if self.from_signed { signed(from, bits) } else { bits.into() };
        match (from, self.to) {
            (Scalar::Float(_), Scalar::Float(_)) => self.to_float(decode(from, bits)),
            (Scalar::Float(_), _) => {
                let rounded = match (self.rounding, decode(from, bits)) {
                    (Rounding::RTE, number) => number.round_ties_even(),
                    (Rounding::RTZ, number) => number,
                    (Rounding::RTP, number) => number.ceil(),
                    (Rounding::RTN, number) => number.floor(),
                };
                saturate(self.to, self.to_signed, rounded as i128)
            }
            (_, Scalar::Float(width)) => {
                let nearest = if width == 32 {
                    (integer() as f32).to_bits().into()
                } else {
                    encode(self.to, integer() as f64)
                };
                self.directed(
                    nearest,
                    (decode(self.to, nearest) as i128).abs_diff(0).cmp(&integer().abs_diff(0)),
                )
            }
            _ if self.saturates => saturate(self.to, self.to_signed, integer()),
            _ => integer() as u64 & self.to.mask(),
        }
    }

    #[inline(always)]
    fn to_float(self, number: f64) -> u64 {
        let nearest = encode(self.to, number);
        decode(self.to, nearest)
            .abs()
            .partial_cmp(&number.abs())
            .map_or(nearest, |size| self.directed(nearest, size))
    }

    /// Moves the nearest float, which is larger or smaller in size than the exact number, to the right side of it.
    #[inline(always)]
    fn directed(self, nearest: u64, size: std::cmp::Ordering) -> u64 {
        let is_negative = nearest & self.to.sign() != 0;
        let goes_outwards = match self.rounding {
            Rounding::RTE => return nearest,
            Rounding::RTZ => false,
            Rounding::RTP => !is_negative,
            Rounding::RTN => is_negative,
        };
        nearest + u64::from(goes_outwards && size.is_lt()) - u64::from(!goes_outwards && size.is_gt())
    }
}
