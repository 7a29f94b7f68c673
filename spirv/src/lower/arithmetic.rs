//! The core instructions that compute: integers, floats, comparisons and conversions.

use spirv::{Decoration, Op};

use super::{Lowering, Num};
use crate::Result;
use crate::alu::Alu;
use crate::code::ZERO;
use crate::module::Instruction;
use crate::module::types::{FLOAT, HALF, INT, Scalar};
use crate::scalar::{Conversion, Rounding, Std, What};

impl Lowering<'_> {
    pub(super) fn arithmetic(&mut self, instruction: &Instruction) -> Result<Option<Vec<Num>>> {
        use Op::*;
        let op = instruction.op;
        let numbers = match op {
            IAdd | ISub | IMul | UDiv | SDiv | UMod | SRem | SMod | ShiftLeftLogical | ShiftRightLogical
            | ShiftRightArithmetic | BitwiseAnd | BitwiseOr | BitwiseXor | LogicalAnd | LogicalOr
            | LogicalEqual | LogicalNotEqual | IEqual | INotEqual | PtrEqual | PtrNotEqual | ULessThan
            | ULessThanEqual | UGreaterThan | UGreaterThanEqual | SLessThan | SLessThanEqual
            | SGreaterThan | SGreaterThanEqual => {
                self.each(instruction, 2, |lowering, [a, b]| lowering.integer(op, a, b))
            }
            Not | LogicalNot => {
                self.each(instruction, 2, |lowering, [a]| lowering.integer_with(BitwiseXor, a, u64::MAX))
            }
            SNegate => self
                .each(instruction, 2, |lowering, [a]| lowering.integer(ISub, Num::word(a.scalar, ZERO), a)),
            BitCount => self.each(instruction, 2, |lowering, [a]| lowering.function(Std::popcount, [a])),
            BitReverse => {
                self.each(instruction, 2, |lowering, [a]| lowering.apply(What::Core(op), [a], a.scalar))
            }
            FNegate => self
                .each(instruction, 2, |lowering, [a]| lowering.integer_with(BitwiseXor, a, a.scalar.sign())),
            FAdd | FSub | FMul | FDiv | FRem | FMod => {
                self.each(instruction, 2, |lowering, [a, b]| lowering.real(op, a, b))
            }
            VectorTimesScalar => self.each(instruction, 2, |lowering, [a, b]| lowering.real(FMul, a, b)),
            Dot => {
                let (a, b) = (self.operand(instruction, 2)?, self.operand(instruction, 3)?);
                Ok(vec![self.dot(&a, &b)])
            }
            FOrdEqual
            | FOrdNotEqual
            | FOrdLessThan
            | FOrdGreaterThan
            | FOrdLessThanEqual
            | FOrdGreaterThanEqual
            | FUnordEqual
            | FUnordNotEqual
            | FUnordLessThan
            | FUnordGreaterThan
            | FUnordLessThanEqual
            | FUnordGreaterThanEqual
            | LessOrGreater
            | Ordered
            | Unordered => self.each(instruction, 2, |lowering, [a, b]| lowering.compare(op, a, b)),
            IsNan | IsInf | IsFinite | IsNormal | SignBitSet => {
                self.each(instruction, 2, |lowering, [a]| lowering.classify(op, a))
            }
            Any | All => {
                let (conditions, join) =
                    (self.operand(instruction, 2)?, if op == Any { LogicalOr } else { LogicalAnd });
                Ok(Vec::from_iter(conditions.iter().copied().reduce(|a, b| self.integer(join, a, b))))
            }
            UConvert | SConvert | FConvert | ConvertFToU | ConvertFToS | ConvertSToF | ConvertUToF
            | SatConvertSToU | SatConvertUToS | ConvertPtrToU | ConvertUToPtr => {
                let (id, plain) = (instruction.word(1)?, Conversion::plain(self.result_scalar(instruction)?));
                let rounding = self
                    .module
                    .decoration(id, Decoration::FPRoundingMode)
                    .and_then(|mode| Rounding::from_u32(*mode.first()?));
                let conversion = Conversion {
                    from_signed: matches!(op, SConvert | ConvertSToF | SatConvertSToU),
                    to_signed: matches!(op, SConvert | ConvertFToS | SatConvertUToS),
                    saturates: matches!(op, SatConvertSToU | SatConvertUToS)
                        || self.module.decoration(id, Decoration::SaturatedConversion).is_some(),
                    rounding: rounding.unwrap_or(plain.rounding),
                    ..plain
                };
                self.each(instruction, 2, |lowering, [a]| lowering.convert(a, conversion))
            }
            _ => return Ok(None),
        };
        numbers.map(Some)
    }

    /// Marks a result that a device may give so many representable numbers off.
    pub(super) fn rough(&mut self, number: Num, ulps: u32) -> Num {
        self.is_inexact |= ulps > 0;
        let Some(seed) = self.jitter.filter(|_| ulps > 0) else { return number };
        let seed = self.number(INT, seed.into());
        self.apply(What::Nudge(ulps), [number, seed], number.scalar)
    }

    /// Arithmetic on floats.
    pub(super) fn real(&mut self, op: Op, a: Num, b: Num) -> Num {
        // A device may fuse a product with a sum, and so never round it.
        self.is_inexact |= op == Op::FMul;
        if let (Op::FMul, Some(seed)) = (op, self.jitter) {
            // One product may be fused where an equal one is not.
            let seed = self.number(INT, u64::from(seed) + 256 * self.code.steps.len() as u64);
            return self.apply(What::RoughProduct, [a, b, seed], a.scalar);
        }
        let result = self.apply(What::Core(op), [a, b], a.scalar);
        self.rough(result, if op == Op::FDiv { 3 } else { 0 })
    }

    /// `a * b + c`, fused as on Gen9.
    pub(super) fn multiply_add(&mut self, a: Num, b: Num, c: Num) -> Num {
        self.is_inexact = true;
        if self.jitter.is_none() {
            return self.function(Std::fma, [a, b, c]);
        }
        let product = self.real(Op::FMul, a, b);
        self.real(Op::FAdd, product, c)
    }

    pub(super) fn compare(&mut self, op: Op, a: Num, b: Num) -> Num {
        let opposite = match op {
            Op::FOrdEqual | Op::FOrdLessThan | Op::FOrdLessThanEqual => {
                return self.apply(What::Core(op), [a, b], Scalar::Bool);
            }
            Op::FOrdGreaterThan => return self.compare(Op::FOrdLessThan, b, a),
            Op::FOrdGreaterThanEqual => return self.compare(Op::FOrdLessThanEqual, b, a),
            Op::FOrdNotEqual | Op::LessOrGreater | Op::Ordered => {
                let either = if op == Op::Ordered { Op::FOrdLessThanEqual } else { Op::FOrdLessThan };
                let (below, above) = (self.compare(either, a, b), self.compare(either, b, a));
                return self.integer(Op::LogicalOr, below, above);
            }
            Op::FUnordEqual => Op::FOrdNotEqual,
            Op::FUnordNotEqual => Op::FOrdEqual,
            Op::FUnordLessThan => Op::FOrdGreaterThanEqual,
            Op::FUnordLessThanEqual => Op::FOrdGreaterThan,
            Op::FUnordGreaterThan => Op::FOrdLessThanEqual,
            Op::FUnordGreaterThanEqual => Op::FOrdLessThan,
            _ => Op::Ordered,
        };
        let fails = self.compare(opposite, a, b);
        self.not(fails)
    }

    pub(super) fn absolute(&mut self, number: Num) -> Num {
        self.integer_with(Op::BitwiseAnd, number, !number.scalar.sign())
    }

    pub(super) fn classify(&mut self, op: Op, number: Num) -> Num {
        let (size, infinity) = (self.absolute(number), crate::scalar::encode(number.scalar, f64::INFINITY));
        match op {
            Op::IsNan => self.integer_with(Op::UGreaterThan, size, infinity),
            Op::IsInf => self.integer_with(Op::IEqual, size, infinity),
            Op::IsFinite => self.integer_with(Op::ULessThan, size, infinity),
            Op::IsNormal => {
                let smallest = infinity.isolate_lowest_one();
                let above = self.integer_with(Op::ISub, size, smallest);
                self.integer_with(Op::ULessThan, above, infinity - smallest)
            }
            _ => self.integer_with(Op::SLessThan, number, 0),
        }
    }

    pub(super) fn convert(&mut self, number: Num, conversion: Conversion) -> Num {
        let Conversion { to, from_signed, to_signed, saturates, rounding } = conversion;
        let word = match (number.scalar, to, rounding) {
            (Scalar::Int(_), Scalar::Int(_), _) if !saturates => {
                return self.resized(number, to, from_signed);
            }
            (Scalar::Float(_), ..) if number.scalar == to => return number,
            (Scalar::Int(..=32), FLOAT, Rounding::RTE) if from_signed => {
                let word = self.signed_word(number);
                self.alu(Alu::FromSigned, [word])
            }
            (Scalar::Int(_), FLOAT, Rounding::RTE) if number.high == ZERO => {
                self.alu(Alu::FromUnsigned, [number.low])
            }
            (HALF, FLOAT, _) => self.alu(Alu::FromHalf, [number.low]),
            (FLOAT, Scalar::Int(..=32), _) => {
                let whole = match rounding {
                    Rounding::RTZ => number.low,
                    Rounding::RTE => self.alu(Alu::Rint, [number.low]),
                    Rounding::RTP => self.alu(Alu::Ceil, [number.low]),
                    Rounding::RTN => self.alu(Alu::Floor, [number.low]),
                };
                let word = self.alu(if to_signed { Alu::ToSigned } else { Alu::ToUnsigned }, [whole]);
                match to {
                    INT => word,
                    _ if to_signed => {
                        let capped = self.with_constant(Alu::SignedMin, word, to.sign() as u32 - 1);
                        self.with_constant(Alu::SignedMax, capped, to.sign().wrapping_neg() as u32)
                    }
                    _ => self.with_constant(Alu::Min, word, to.mask() as u32),
                }
            }
            _ => return self.apply(What::Convert(conversion), [number], to),
        };
        self.narrowed(to, word)
    }
}
