//! What each function means on one lane.

mod convert;
mod float;
mod integer;
mod registers;
mod series;

pub use convert::{Conversion, Rounding};
pub use float::{decode, encode, error_bound};
pub use registers::operands;
pub use spirv::OpenclStd100Op as Std;

use crate::module::types::Scalar;

/// A function of up to three numbers, the first of which has the type `on`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Function {
    pub what: What,
    pub on: Scalar,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum What {
    Core(spirv::Op),
    Library(Std),
    /// What a library function stores through its pointer.
    Stored(Std),
    Convert(Conversion),
    /// Moves a float by up to so many representable numbers, as the second operand, a seed, decides.
    Nudge(u32),
    /// A product that, unless it is exact, is rounded either way, as the third operand decides.
    RoughProduct,
}

impl Function {
    /// Numbers go in and come out as their bits, zero-extended.
    pub fn apply(self, operands: [u64; 3]) -> u64 {
        let on = self.on;
        match (self.what, on) {
            (What::Convert(conversion), _) => conversion.apply(on, operands[0]),
            (What::Core(op), Scalar::Float(_)) => float::core(op, on, operands),
            (What::Library(function), Scalar::Float(_)) => float::library(function, on, operands),
            (What::Core(op), _) => integer::core(op, on, operands),
            (What::Library(function), _) => integer::library(function, on, operands),
            (What::Stored(function), _) => float::stored(function, on, operands),
            (What::Nudge(ulps), _) => float::nudge(on, operands[0], ulps, operands[1]),
            (What::RoughProduct, _) => float::rough_product(on, operands),
        }
    }
}
