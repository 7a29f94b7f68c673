//! Integers of every size, out of operations on 32-bit words.

use spirv::Op;

use super::{Lowering, Num};
use crate::alu::{Alu, TRUE};
use crate::code::{Reg, ZERO};
use crate::module::types::{INT, Scalar};
use crate::scalar::What;

impl Lowering<'_> {
    /// A word cut down to a type.
    pub(super) fn narrowed(&mut self, scalar: Scalar, word: Reg) -> Num {
        Num::word(scalar, self.with_constant(Alu::And, word, scalar.mask() as u32))
    }

    /// The low word, with a narrow number's sign extended through it.
    pub(super) fn signed_word(&mut self, number: Num) -> Reg {
        let spare = 32u32.saturating_sub(number.scalar.bits());
        let raised = self.with_constant(Alu::Shl, number.low, spare);
        self.with_constant(Alu::Sar, raised, spare)
    }

    /// An integer extended or cut to another size.
    pub(super) fn resized(&mut self, number: Num, to: Scalar, is_signed: bool) -> Num {
        let low = if is_signed { self.signed_word(number) } else { number.low };
        match to.bits() {
            64 if number.is_wide() => Num { scalar: to, ..number },
            64 if is_signed => {
                let high = self.with_constant(Alu::Sar, low, 31);
                self.signs.insert(high, low);
                Num { scalar: to, low, high }
            }
            64 => Num::word(to, low),
            _ => self.narrowed(to, low),
        }
    }

    pub(super) fn not(&mut self, condition: Num) -> Num {
        Num::word(Scalar::Bool, self.with_constant(Alu::Xor, condition.low, TRUE))
    }

    pub(super) fn integer_with(&mut self, op: Op, a: Num, b: u64) -> Num {
        let b = self.number(a.scalar, b);
        self.integer(op, a, b)
    }

    /// An integer operation or comparison of two operands.
    pub(super) fn integer(&mut self, op: Op, a: Num, b: Num) -> Num {
        let mut both = |operation| {
            let high = if a.is_wide() { self.alu(operation, [a.high, b.high]) } else { ZERO };
            Num { low: self.alu(operation, [a.low, b.low]), high, ..a }
        };
        match op {
            Op::BitwiseAnd | Op::LogicalAnd => both(Alu::And),
            Op::BitwiseOr | Op::LogicalOr => both(Alu::Or),
            Op::BitwiseXor | Op::LogicalNotEqual => both(Alu::Xor),
            Op::IEqual | Op::LogicalEqual | Op::PtrEqual => self.compare_words(Alu::Equal, Alu::And, a, b),
            Op::INotEqual | Op::PtrNotEqual => self.compare_words(Alu::Unequal, Alu::Or, a, b),
            Op::ULessThan => self.order([Alu::Less, Alu::Less, Alu::Less], a, b),
            Op::ULessThanEqual => self.order([Alu::AtMost, Alu::AtMost, Alu::Less], a, b),
            Op::SLessThan => self.order([Alu::SignedLess, Alu::Less, Alu::SignedLess], a, b),
            Op::SLessThanEqual => self.order([Alu::SignedAtMost, Alu::AtMost, Alu::SignedLess], a, b),
            Op::UGreaterThan => self.integer(Op::ULessThan, b, a),
            Op::UGreaterThanEqual => self.integer(Op::ULessThanEqual, b, a),
            Op::SGreaterThan => self.integer(Op::SLessThan, b, a),
            Op::SGreaterThanEqual => self.integer(Op::SLessThanEqual, b, a),
            Op::UDiv | Op::UMod
                if let Some(divisor) = self.known_number(b).filter(|it| it.is_power_of_two()) =>
            {
                let (op, by) = if op == Op::UDiv {
                    (Op::ShiftRightLogical, divisor.ilog2().into())
                } else {
                    (Op::BitwiseAnd, divisor - 1)
                };
                self.integer_with(op, a, by)
            }
            Op::SMod => self.apply(What::Core(op), [a.bits(), b], a.scalar),
            _ if a.is_wide() => self.wide(op, a, b),
            _ => {
                let word = self.narrow(op, a, b);
                self.narrowed(a.scalar, word)
            }
        }
    }

    fn compare_words(&mut self, comparison: Alu, join: Alu, a: Num, b: Num) -> Num {
        let words = [self.alu(comparison, [a.low, b.low]), self.alu(comparison, [a.high, b.high])];
        Num::word(Scalar::Bool, self.alu(join, words))
    }

    /// Takes the comparisons for one word, for the low words of two, and for their high words.
    fn order(&mut self, [sole, low, high]: [Alu; 3], a: Num, b: Num) -> Num {
        let holds = if a.is_wide() {
            let is_tied = self.alu(Alu::Equal, [a.high, b.high]);
            let choices = [is_tied, self.alu(low, [a.low, b.low]), self.alu(high, [a.high, b.high])];
            self.alu(Alu::Select, choices)
        } else {
            let words = if high == Alu::SignedLess {
                [self.signed_word(a), self.signed_word(b)]
            } else {
                [a.low, b.low]
            };
            self.alu(sole, words)
        };
        Num::word(Scalar::Bool, holds)
    }

    fn narrow(&mut self, op: Op, a: Num, b: Num) -> Reg {
        let bits = a.scalar.bits();
        let count = |lowering: &mut Self| {
            if bits == 32 { b.low } else { lowering.with_constant(Alu::And, b.low, bits - 1) }
        };
        let (operation, operands) = match op {
            Op::IAdd => (Alu::Add, [a.low, b.low]),
            Op::ISub => (Alu::Sub, [a.low, b.low]),
            Op::IMul => (Alu::Mul, [a.low, b.low]),
            Op::UDiv => (Alu::Div, [a.low, b.low]),
            Op::ShiftLeftLogical => (Alu::Shl, [a.low, count(self)]),
            Op::ShiftRightLogical => (Alu::Shr, [a.low, count(self)]),
            Op::ShiftRightArithmetic => (Alu::Sar, [self.signed_word(a), count(self)]),
            Op::SDiv => {
                let [(a, a_sign), (b, b_sign)] = [a, b].map(|number| {
                    let word = self.signed_word(number);
                    let sign = self.with_constant(Alu::Sar, word, 31);
                    let flipped = self.alu(Alu::Xor, [word, sign]);
                    (Num::word(INT, self.alu(Alu::Sub, [flipped, sign])), sign)
                });
                let (size, sign) = (self.integer(Op::UDiv, a, b).low, self.alu(Alu::Xor, [a_sign, b_sign]));
                (Alu::Sub, [self.alu(Alu::Xor, [size, sign]), sign])
            }
            _ => {
                let quotient = self.narrow(if op == Op::UMod { Op::UDiv } else { Op::SDiv }, a, b);
                (Alu::Sub, [a.low, self.alu(Alu::Mul, [quotient, b.low])])
            }
        };
        self.alu(operation, operands)
    }

    fn wide(&mut self, op: Op, a: Num, b: Num) -> Num {
        // A comparison gives -1 for a carry or a borrow.
        let (low, high) = match (op, self.known(b.low).map(|count| count % 64)) {
            (Op::IAdd, _) => {
                let (low, high) = (self.alu(Alu::Add, [a.low, b.low]), self.alu(Alu::Add, [a.high, b.high]));
                let carry = self.alu(Alu::Less, [low, b.low]);
                (low, self.alu(Alu::Sub, [high, carry]))
            }
            (Op::ISub, _) => {
                let words = [self.alu(Alu::Sub, [a.high, b.high]), self.alu(Alu::Less, [a.low, b.low])];
                (self.alu(Alu::Sub, [a.low, b.low]), self.alu(Alu::Add, words))
            }
            (Op::IMul, _) => {
                let carried = self.alu(Alu::MulHigh, [a.low, b.low]);
                let crossed = self.alu(Alu::MulAdd, [a.high, b.low, carried]);
                (self.alu(Alu::Mul, [a.low, b.low]), self.alu(Alu::MulAdd, [a.low, b.high, crossed]))
            }
            (Op::UDiv | Op::UMod | Op::SDiv | Op::SRem, _) if [a.high, b.high] == [ZERO; 2] => {
                let op = if matches!(op, Op::UDiv | Op::SDiv) { Op::UDiv } else { Op::UMod };
                (self.narrow(op, Num::word(INT, a.low), b), ZERO)
            }
            (Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic, Some(0)) => {
                (a.low, a.high)
            }
            (Op::ShiftLeftLogical, Some(count @ 32..)) => {
                (ZERO, self.with_constant(Alu::Shl, a.low, count - 32))
            }
            (Op::ShiftLeftLogical, Some(count)) => {
                (self.with_constant(Alu::Shl, a.low, count), self.middle(a, 32 - count))
            }
            (Op::ShiftRightLogical, Some(count @ 32..)) => {
                (self.with_constant(Alu::Shr, a.high, count - 32), ZERO)
            }
            (Op::ShiftRightLogical, Some(count)) => {
                (self.middle(a, count), self.with_constant(Alu::Shr, a.high, count))
            }
            (Op::ShiftRightArithmetic, Some(count @ 32..)) => {
                (self.with_constant(Alu::Sar, a.high, count - 32), self.with_constant(Alu::Sar, a.high, 31))
            }
            (Op::ShiftRightArithmetic, Some(count)) => {
                (self.middle(a, count), self.with_constant(Alu::Sar, a.high, count))
            }
            _ => return self.apply(What::Core(op), [a.bits(), b], a.scalar),
        };
        Num { low, high, ..a }
    }

    /// The 32 bits from bit `first` on, which is 1 to 31.
    fn middle(&mut self, number: Num, first: u32) -> Reg {
        let parts = [
            self.with_constant(Alu::Shr, number.low, first),
            self.with_constant(Alu::Shl, number.high, 32 - first),
        ];
        self.alu(Alu::Or, parts)
    }
}
