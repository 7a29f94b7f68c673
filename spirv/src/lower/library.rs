//! The OpenCL.std instructions.

use spirv::Op as Spv;

use super::{Lowering, Num};
use crate::Result;
use crate::alu::Alu;
use crate::code::{Op, Trim, ZERO};
use crate::module::Instruction;
use crate::module::types::{FLOAT, HALF, INT, Scalar};
use crate::scalar::{Conversion, Rounding, Std, What, error_bound};

/// The position of the first operand, after the result, the set and the function.
const FIRST: usize = 4;
/// OpenCL's bound for the `half_` functions. It has none for the `native_` ones.
const REDUCED_ULPS: u32 = 8192;

/// The function that a `half_` or `native_` one approximates.
fn in_full(function: Std) -> Option<Std> {
    use Std::*;
    Some(match function {
        half_cos | native_cos => cos,
        half_exp | native_exp => exp,
        half_exp2 | native_exp2 => exp2,
        half_exp10 | native_exp10 => exp10,
        half_log | native_log => log,
        half_log2 | native_log2 => log2,
        half_log10 | native_log10 => log10,
        half_powr | native_powr => powr,
        half_rsqrt | native_rsqrt => rsqrt,
        half_sin | native_sin => sin,
        half_sqrt | native_sqrt => sqrt,
        half_tan | native_tan => tan,
        _ => return None,
    })
}

impl Lowering<'_> {
    pub(super) fn library(&mut self, instruction: &Instruction) -> Result<Option<Vec<Num>>> {
        use Std::*;
        if instruction.op != Spv::ExtInst {
            return Ok(None);
        }
        let number = instruction.word(3)?;
        let function =
            Std::from_u32(number).ok_or_else(|| invalid!("OpenCL.std has no function {number}"))?;
        Ok(Some(match function {
            vloadn | vload_half | vload_halfn | vloada_halfn => self.load_vector(function, instruction)?,
            vstoren | vstore_half | vstore_half_r | vstore_halfn | vstore_halfn_r | vstorea_halfn
            | vstorea_halfn_r => self.store_vector(function, instruction).map(|()| Vec::new())?,
            prefetch => Vec::new(),
            printf => vec![self.printf(instruction)?],
            fract | frexp | lgamma_r | modf | remquo | sincos => {
                self.with_second_result(function, instruction)?
            }
            cross => {
                let (a, b) = (self.operand(instruction, FIRST)?, self.operand(instruction, FIRST + 1)?);
                self.cross(&a, &b)
            }
            length | distance | normalize | fast_length | fast_distance | fast_normalize => {
                let vector = match function {
                    distance | fast_distance => {
                        self.each(instruction, FIRST, |lowering, [a, b]| lowering.real(Spv::FSub, a, b))?
                    }
                    _ => self.operand(instruction, FIRST)?.to_vec(),
                };
                let result = if let normalize | fast_normalize = function {
                    self.normalize(&vector)
                } else {
                    vec![self.length(&vector)]
                };
                let ulps = if let length | distance | normalize = function { 0 } else { REDUCED_ULPS };
                result.into_iter().map(|number| self.rough(number, ulps)).collect()
            }
            shuffle | shuffle2 => {
                let mask_at = FIRST + 1 + usize::from(function == shuffle2);
                let sources = (FIRST..mask_at)
                    .map(|at| self.operand(instruction, at))
                    .collect::<Result<Vec<_>>>()?
                    .concat();
                self.each(instruction, mask_at, |lowering, [index]| {
                    let index = lowering.integer_with(Spv::BitwiseAnd, index, sources.len() as u64 - 1);
                    lowering.pick(&sources, index)
                })?
            }
            select => {
                let test =
                    if self.operand(instruction, FIRST)?.len() > 1 { Spv::SLessThan } else { Spv::INotEqual };
                self.each(instruction, FIRST, |lowering, [no, yes, choice]| {
                    let is_chosen = lowering.integer_with(test, choice, 0);
                    lowering.select(is_chosen, yes, no)
                })?
            }
            nan => {
                let scalar = self.result_scalar(instruction)?;
                self.each(instruction, FIRST, |lowering, [_]| lowering.float(scalar, f64::NAN))?
            }
            _ => match instruction.words.len() - FIRST {
                1 => self.each(instruction, FIRST, |lowering, [a]| lowering.function(function, [a]))?,
                2 => self.each(instruction, FIRST, |lowering, [a, b]| lowering.function(function, [a, b]))?,
                _ => self
                    .each(instruction, FIRST, |lowering, [a, b, c]| lowering.function(function, [a, b, c]))?,
            },
        }))
    }

    /// A function of one element of each operand.
    pub(super) fn function<const K: usize>(&mut self, function: Std, operands: [Num; K]) -> Num {
        let operands = std::array::from_fn(|at| operands.get(at).copied().unwrap_or(Num::word(INT, ZERO)));
        if let Some(result) =
            self.float_formula(function, operands).or_else(|| self.integer_formula(function, operands))
        {
            return result;
        }
        let scalar = if function == Std::ilogb { INT } else { operands[0].scalar };
        let result = self.apply(What::Library(function), operands, scalar);
        self.rough(result, error_bound(function))
    }

    fn float_formula(&mut self, function: Std, [a, b, c]: [Num; 3]) -> Option<Num> {
        use Std::*;
        let constants =
            |lowering: &mut Self| [0.0, 1.0, 2.0, 3.0].map(|value| lowering.float(a.scalar, value));
        Some(match function {
            _ if let Some(full) = in_full(function) => {
                let result = self.function(full, [a, b]);
                self.rough(result, REDUCED_ULPS)
            }
            half_divide | native_divide | half_recip | native_recip => {
                let [a, b] =
                    if let half_recip | native_recip = function { [constants(self)[1], a] } else { [a, b] };
                let quotient = self.real(Spv::FDiv, a, b);
                self.rough(quotient, REDUCED_ULPS)
            }
            rsqrt if a.scalar == FLOAT => {
                let (root, one) = (self.function(sqrt, [a]), constants(self)[1]);
                self.real(Spv::FDiv, one, root)
            }
            mad => self.multiply_add(a, b, c),
            fabs => self.absolute(a),
            copysign => {
                let sign_bit = self.number(a.scalar, a.scalar.sign());
                self.function(bitselect, [a, b, sign_bit])
            }
            fmax_common => self.function(fmax, [a, b]),
            fmin_common => self.function(fmin, [a, b]),
            mix => {
                let span = self.real(Spv::FSub, b, a);
                self.multiply_add(span, c, a)
            }
            step => {
                let (is_below, [zero, one, ..]) = (self.compare(Spv::FOrdLessThan, b, a), constants(self));
                self.select(is_below, zero, one)
            }
            smoothstep => {
                let (along, span, [zero, one, two, three]) =
                    (self.real(Spv::FSub, c, a), self.real(Spv::FSub, b, a), constants(self));
                let ratio = self.real(Spv::FDiv, along, span);
                let t = self.function(fclamp, [ratio, zero, one]);
                let (square, twice) = (self.real(Spv::FMul, t, t), self.real(Spv::FMul, two, t));
                let rest = self.real(Spv::FSub, three, twice);
                self.real(Spv::FMul, square, rest)
            }
            _ => return None,
        })
    }

    fn integer_formula(&mut self, function: Std, [a, b, c]: [Num; 3]) -> Option<Num> {
        use Std::*;
        Some(match function {
            u_abs => a,
            s_abs => {
                let negated = self.integer(Spv::ISub, Num::word(a.scalar, ZERO), a);
                self.function(s_max, [a, negated])
            }
            fclamp | s_clamp | u_clamp => {
                let [max, min] = match function {
                    fclamp => [fmax, fmin],
                    s_clamp => [s_max, s_min],
                    _ => [u_max, u_min],
                };
                let raised = self.function(max, [a, b]);
                self.function(min, [raised, c])
            }
            u_sub_sat => {
                let larger = self.function(u_max, [a, b]);
                self.integer(Spv::ISub, larger, b)
            }
            s_mad_hi | u_mad_hi => {
                let high = self.function(if function == s_mad_hi { s_mul_hi } else { u_mul_hi }, [a, b]);
                self.integer(Spv::IAdd, high, c)
            }
            s_upsample | u_upsample => {
                self.recut(&[b, a], Scalar::Int((2 * a.scalar.bits()).min(64) as u8))[0]
            }
            bitselect => Num {
                low: self.alu(Alu::Select, [c.low, b.low, a.low]),
                high: self.alu(Alu::Select, [c.high, b.high, a.high]),
                ..a
            },
            rotate if a.scalar == INT => {
                let back = self.alu(Alu::Sub, [ZERO, b.low]);
                let parts = [self.alu(Alu::Shl, [a.low, b.low]), self.alu(Alu::Shr, [a.low, back])];
                Num::word(INT, self.alu(Alu::Or, parts))
            }
            _ => return None,
        })
    }

    fn with_second_result(&mut self, function: Std, instruction: &Instruction) -> Result<Vec<Num>> {
        let is_int = matches!(function, Std::frexp | Std::lgamma_r | Std::remquo);
        let mut stored = Vec::new();
        let mut both = |lowering: &mut Self, [a, b]: [Num; 2]| {
            let second = lowering.apply(What::Stored(function), [a, b], if is_int { INT } else { a.scalar });
            stored.push(lowering.rough(second, if is_int { 0 } else { error_bound(function) }));
            lowering.function(function, [a, b])
        };
        let results = match function {
            Std::remquo => self.each(instruction, FIRST, both)?,
            _ => self.each(instruction, FIRST, |lowering, [a]| both(lowering, [a, a]))?,
        };
        let pointer = self.scalar_operand(instruction, instruction.words.len() - 1)?;
        self.store_numbers(pointer, &stored, stored[0].scalar.bytes());
        Ok(results)
    }

    /// Where the vector at an index starts, given the operands `index, pointer`.
    fn vector_address(&mut self, instruction: &Instruction, at: usize, stride: u32) -> Result<Num> {
        let (index, pointer) =
            (self.scalar_operand(instruction, at)?, self.scalar_operand(instruction, at + 1)?);
        Ok(self.offset(pointer, index, stride))
    }

    fn load_vector(&mut self, function: Std, instruction: &Instruction) -> Result<Vec<Num>> {
        let (scalar, count) =
            (self.result_scalar(instruction)?, self.result_type(instruction)?.scalars as u32);
        let (stored, spacing) = match function {
            Std::vloadn => (scalar, count),
            Std::vloada_halfn => (HALF, count.next_power_of_two()),
            _ => (HALF, count),
        };
        let pointer = self.vector_address(instruction, FIRST, spacing * stored.bytes())?;
        let alignment = stored.bytes() * if function == Std::vloada_halfn { spacing } else { 1 };
        let numbers = self.load_numbers(pointer, stored, count, alignment, Trim::Nothing);
        Ok(numbers
            .into_iter()
            .map(
                |number| {
                    if stored == scalar { number } else { self.convert(number, Conversion::plain(scalar)) }
                },
            )
            .collect())
    }

    fn store_vector(&mut self, function: Std, instruction: &Instruction) -> Result<()> {
        let rounding = instruction
            .words
            .get(FIRST + 3)
            .and_then(|&mode| Rounding::from_u32(mode))
            .unwrap_or(Rounding::RTE);
        let numbers = self.each(instruction, FIRST, |lowering, [number]| match function {
            Std::vstoren => number,
            _ => lowering.convert(number, Conversion { rounding, ..Conversion::plain(HALF) }),
        })?;
        let (bytes, is_aligned) =
            (numbers[0].scalar.bytes(), matches!(function, Std::vstorea_halfn | Std::vstorea_halfn_r));
        let stride =
            bytes * if is_aligned { numbers.len().next_power_of_two() } else { numbers.len() } as u32;
        let pointer = self.vector_address(instruction, FIRST + 1, stride)?;
        self.store_numbers(pointer, &numbers, if is_aligned { stride } else { bytes });
        Ok(())
    }

    fn printf(&mut self, instruction: &Instruction) -> Result<Num> {
        let format = self.scalar_operand(instruction, FIRST)?;
        let arguments = (FIRST + 1..instruction.words.len())
            .map(|at| self.operand(instruction, at))
            .collect::<Result<Vec<_>>>()?;
        self.code
            .printed_types
            .push(arguments.iter().map(|numbers| (numbers[0].scalar, numbers.len())).collect());
        let numbers =
            [format].into_iter().chain(arguments.iter().flat_map(|numbers| numbers.iter().copied()));
        let result = self.fresh(INT);
        self.emit(
            Op::Printf(self.code.printed_types.len() - 1),
            [result.low],
            numbers.flat_map(|number| [number.low, number.high]),
        );
        Ok(result)
    }
}
