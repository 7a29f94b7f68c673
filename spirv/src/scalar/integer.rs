//! Integers. Division by zero gives zero, and a remainder that is the dividend.

use spirv::Op;

use super::Std;
use crate::module::types::Scalar;

#[inline(always)]
pub fn signed(on: Scalar, bits: u64) -> i128 {
    let spare = 64 - on.bits();
    ((bits << spare) as i64 >> spare).into()
}

pub fn saturate(on: Scalar, is_signed: bool, value: i128) -> u64 {
    let (mask, sign) = (i128::from(on.mask()), i128::from(on.sign()));
    (if is_signed { value.clamp(-sign, sign - 1) } else { value.clamp(0, mask) } & mask) as u64
}

#[inline(always)]
pub fn core(op: Op, on: Scalar, [a, b, _]: [u64; 3]) -> u64 {
    let (x, y, count) = (signed(on, a) as i64, signed(on, b) as i64, b as u32 % on.bits());
    let remainder = || if y == 0 { x } else { x.wrapping_rem(y) };
    on.mask()
        & match op {
            Op::IAdd => a.wrapping_add(b),
            Op::IMul => a.wrapping_mul(b),
            Op::BitwiseAnd => a & b,
            Op::BitwiseOr => a | b,
            Op::BitwiseXor => a ^ b,
            Op::UDiv => a.checked_div(b).unwrap_or(0),
            Op::UMod => a.checked_rem(b).unwrap_or(a),
            Op::SDiv if y != 0 => x.wrapping_div(y) as u64,
            Op::SMod if remainder() != 0 && (remainder() < 0) != (y < 0) => (remainder() + y) as u64,
            Op::SRem | Op::SMod => remainder() as u64,
            Op::ShiftLeftLogical => a << count,
            Op::ShiftRightLogical => a >> count,
            Op::ShiftRightArithmetic => (x >> count) as u64,
            Op::BitReverse => a.reverse_bits() >> (64 - on.bits()),
            _ => 0,
        }
}

pub fn library(function: Std, on: Scalar, operands: [u64; 3]) -> u64 {
    use Std::*;
    let is_signed = matches!(
        function,
        s_abs_diff | s_add_sat | s_sub_sat | s_hadd | s_rhadd | s_mad_sat | s_mul_hi | s_min | s_max
    );
    let ([a, b, _], bits) = (operands, on.bits());
    let [x, y, z] = operands.map(|operand| if is_signed { signed(on, operand) } else { operand.into() });
    on.mask()
        & match function {
            s_min | u_min => x.min(y) as u64,
            s_max | u_max => x.max(y) as u64,
            s_abs_diff | u_abs_diff => x.abs_diff(y) as u64,
            s_add_sat | u_add_sat => saturate(on, is_signed, x + y),
            s_sub_sat | u_sub_sat => saturate(on, is_signed, x - y),
            s_mad_sat | u_mad_sat => saturate(on, is_signed, x.saturating_mul(y).saturating_add(z)),
            s_hadd | u_hadd => ((x + y) >> 1) as u64,
            s_rhadd | u_rhadd => ((x + y + 1) >> 1) as u64,
            s_mul_hi | u_mul_hi => (x.wrapping_mul(y) >> bits) as u64,
            clz => (a.leading_zeros() + bits).wrapping_sub(64).into(),
            ctz => a.trailing_zeros().min(bits).into(),
            popcount => a.count_ones().into(),
            rotate => a << (b as u32 % bits) | a >> ((b as u32).wrapping_neg() % bits),
            _ => 0,
        }
}
