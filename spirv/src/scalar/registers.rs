//! The functions that can run a whole register at a time.

use skc_sim::interpreted::Vectors;
use spirv::Op;

use super::{Conversion, Function, Std, What, float, integer, series};
use crate::alu::Alu;
use crate::module::types::{DOUBLE, FLOAT, HALF, INT, LONG, Scalar};

/// One lane's three numbers.
#[inline(always)]
pub fn operands<const N: usize>(words: [&[u32; N]; 6], lane: usize) -> [u64; 3] {
    let number = |at: usize| u64::from(words[at + 1][lane]) << 32 | u64::from(words[at][lane]);
    [number(0), number(2), number(4)]
}

impl Function {
    /// The operation on words that does the same.
    pub fn operation(self) -> Option<Alu> {
        use Std::*;
        Some(match (self.on, self.what) {
            (FLOAT, What::Core(op)) => match op {
                Op::FAdd => Alu::FloatAdd,
                Op::FSub => Alu::FloatSub,
                Op::FMul => Alu::FloatMul,
                Op::FDiv => Alu::FloatDiv,
                Op::FOrdEqual => Alu::FloatEqual,
                Op::FOrdLessThan => Alu::FloatLess,
                Op::FOrdLessThanEqual => Alu::FloatAtMost,
                _ => return None,
            },
            (INT, What::Core(Op::IAdd)) => Alu::Add,
            (on, What::Library(function)) => match (on, function) {
                (FLOAT, fma) => Alu::Fma,
                (FLOAT, fmin) => Alu::FloatMin,
                (FLOAT, fmax) => Alu::FloatMax,
                (FLOAT, sqrt) => Alu::Sqrt,
                (FLOAT, floor) => Alu::Floor,
                (FLOAT, ceil) => Alu::Ceil,
                (FLOAT, rint) => Alu::Rint,
                (FLOAT, trunc) => Alu::Trunc,
                (Scalar::Bool | Scalar::Int(..=32), u_min) => Alu::Min,
                (Scalar::Bool | Scalar::Int(..=32), u_max) => Alu::Max,
                (Scalar::Int(..=32), popcount) => Alu::CountOnes,
                (INT, s_min) => Alu::SignedMin,
                (INT, s_max) => Alu::SignedMax,
                (INT, u_mul_hi) => Alu::MulHigh,
                (INT, clz) => Alu::LeadingZeros,
                (INT, s_mul24 | u_mul24 | s_mad24 | u_mad24) => Alu::MulAdd,
                _ => return None,
            },
            _ => return None,
        })
    }

    /// Applies a common function to every lane at once. Numbers come and go as their low words and their high
    /// ones. Returns the lanes that are still to do.
    #[inline(always)]
    pub fn apply_to_all<const N: usize>(
        &self,
        simd: impl Vectors,
        words: [&[u32; N]; 6],
        results: &mut [[u32; N]; 2],
    ) -> u32 {
        // With the function as a constant, each loop compiles to vector instructions.
        macro_rules! each_of {
            ($on:ident, $what:path: $($name:expr),* => |$function:ident, $operands:ident| $result:expr) => {$(
                if self.on == $on && self.what == $what($name) {
                    let mut is_done = [0; N];
                    for lane in 0..N {
                        let ($function, $operands) = ($name, operands(words, lane));
                        let (result, is_sure) = $result;
                        (results[0][lane], results[1][lane]) = (result as u32, (result >> 32) as u32);
                        is_done[lane] = u32::from(is_sure);
                    }
                    return simd.holding(is_done, 0);
                }
            )*};
        }
        use {Op::*, Std::*};
        each_of!(DOUBLE, What::Core: FMul, FAdd, FSub, FDiv, FOrdLessThan, FOrdLessThanEqual, FOrdEqual
            => |op, operands| (float::core(op, DOUBLE, operands), true));
        each_of!(DOUBLE, What::Library: fma, sqrt, rsqrt, fmin, fmax
            => |function, operands| (float::library(function, DOUBLE, operands), true));
        each_of!(FLOAT, What::Library: exp, exp2, log, log2, sin, cos, pow
            => |function, operands| series::approximate(function, operands));
        each_of!(DOUBLE, What::Convert: Conversion::plain(FLOAT) => |to, operands| (to.apply(DOUBLE, operands[0]), true));
        each_of!(FLOAT, What::Convert: Conversion::plain(DOUBLE), Conversion::plain(HALF)
            => |to, operands| (to.apply(FLOAT, operands[0]), true));
        each_of!(INT, What::Convert: Conversion { from_signed: true, ..Conversion::plain(DOUBLE) }
            => |to, operands| (to.apply(INT, operands[0]), true));
        each_of!(LONG, What::Core: ShiftLeftLogical, ShiftRightLogical
            => |op, operands| (integer::core(op, LONG, operands), true));
        u32::MAX
    }
}
