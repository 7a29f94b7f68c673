//! The functions that can run a whole register at a time.

use spirv::Op;

use super::{Conversion, Function, Std, What, float, integer};
use crate::alu::Alu;
use crate::module::types::{DOUBLE, FLOAT, INT, LONG, Scalar};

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

    /// Applies one of the common functions of 64 bits to every lane. Returns whether it is one of those.
    #[inline(always)]
    pub fn apply_to_all<const N: usize>(self, [a, b, c]: [&[u64; N]; 3], results: &mut [u64; N]) -> bool {
        // With the function as a constant, each loop compiles to a few vector instructions.
        macro_rules! each_of {
            ($($on:ident, $what:expr, |$operands:ident| $result:expr;)*) => {$(
                if self.on == $on && self.what == $what {
                    for lane in 0..N {
                        let $operands = [a[lane], b[lane], c[lane]];
                        results[lane] = $result;
                    }
                    return true;
                }
            )*};
            ($on:ident, $what:path, $function:path: $($name:expr),*) => {
                each_of!($($on, $what($name), |operands| $function($name, $on, operands);)*)
            };
        }
        #[inline(always)]
        fn convert(conversion: Conversion, from: Scalar, [bits, ..]: [u64; 3]) -> u64 {
            conversion.apply(from, bits)
        }
        use Op::*;
        each_of!(DOUBLE, What::Library, float::library: Std::fma);
        each_of!(DOUBLE, What::Core, float::core: FMul, FAdd, FSub, FDiv, FOrdLessThan, FOrdLessThanEqual, FOrdEqual);
        each_of!(DOUBLE, What::Library, float::library: Std::sqrt, Std::rsqrt, Std::fmin, Std::fmax);
        each_of!(DOUBLE, What::Convert, convert: Conversion::plain(FLOAT));
        each_of!(FLOAT, What::Convert, convert: Conversion::plain(DOUBLE));
        each_of!(LONG, What::Core, integer::core: ShiftLeftLogical, ShiftRightLogical);
        false
    }
}
