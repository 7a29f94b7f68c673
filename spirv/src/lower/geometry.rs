//! Functions of whole vectors.

use spirv::Op;

use super::{Lowering, Num};
use crate::code::ZERO;
use crate::module::types::{DOUBLE, FLOAT, HALF};
use crate::scalar::{Conversion, Std};

impl Lowering<'_> {
    pub(super) fn dot(&mut self, a: &[Num], b: &[Num]) -> Num {
        let first = self.real(Op::FMul, a[0], b[0]);
        a.iter().zip(b).skip(1).fold(first, |sum, (&a, &b)| self.multiply_add(a, b, sum))
    }

    pub(super) fn cross(&mut self, a: &[Num], b: &[Num]) -> Vec<Num> {
        let element = |at: usize| {
            let mut product = |i: usize, j: usize| {
                self.real(Op::FMul, a[(at + i) % 3 % a.len()], b[(at + j) % 3 % b.len()])
            };
            let (plus, minus) = (product(1, 2), product(2, 1));
            if at < 3 { self.real(Op::FSub, plus, minus) } else { Num::word(a[0].scalar, ZERO) }
        };
        (0..a.len()).map(element).collect()
    }

    pub(super) fn length(&mut self, vector: &[Num]) -> Num {
        let (scaled, scale) = self.within_range(vector);
        let squares = self.dot(&scaled, &scaled);
        let root = self.function(Std::sqrt, [squares]);
        let length = self.real(Op::FDiv, root, scale);
        self.convert(length, Conversion::plain(vector[0].scalar))
    }

    pub(super) fn normalize(&mut self, vector: &[Num]) -> Vec<Num> {
        // Beside an infinity, which counts as 1, all else is 0.
        let infinite = Vec::from_iter(vector.iter().map(|&element| self.classify(Op::IsInf, element)));
        let has_infinity =
            infinite.iter().fold(infinite[0], |any, &one| self.integer(Op::LogicalOr, any, one));
        let tame = |(&element, &is_infinite): (&Num, &Num)| {
            let [zero, one] = [0.0, 1.0].map(|value| self.float(element.scalar, value));
            let (unit, nothing) =
                (self.function(Std::copysign, [one, element]), self.real(Op::FMul, element, zero));
            let beside = self.select(is_infinite, unit, nothing);
            self.select(has_infinity, beside, element)
        };
        let tamed = Vec::from_iter(vector.iter().zip(&infinite).map(tame));
        let (scaled, _) = self.within_range(&tamed);
        let squares = self.dot(&scaled, &scaled);
        let (root, is_zero) = (
            self.function(Std::sqrt, [squares]),
            self.compare(Op::FOrdEqual, squares, Num::word(squares.scalar, ZERO)),
        );
        let unit = |element| {
            let quotient = self.real(Op::FDiv, element, root);
            let chosen = self.select(is_zero, element, quotient);
            self.convert(chosen, Conversion::plain(vector[0].scalar))
        };
        scaled.into_iter().map(unit).collect()
    }

    /// A vector times a power of two, such that its squares neither overflow nor vanish; and that power.
    fn within_range(&mut self, vector: &[Num]) -> (Vec<Num>, Num) {
        let scalar = if vector[0].scalar == HALF { FLOAT } else { vector[0].scalar };
        let vector =
            Vec::from_iter(vector.iter().map(|&element| self.convert(element, Conversion::plain(scalar))));
        let largest = vector.iter().fold(Num::word(scalar, ZERO), |largest, &element| {
            let size = self.absolute(element);
            self.function(Std::fmax, [largest, size])
        });
        let (limit, step) = if scalar == DOUBLE { (400, 600) } else { (40, 100) };
        let [huge, tiny, down, up, one] =
            [limit, -limit, -step, step, 0].map(|power| self.float(scalar, 2f64.powi(power)));
        let (is_huge, is_tiny) =
            (self.compare(Op::FOrdLessThan, huge, largest), self.compare(Op::FOrdLessThan, largest, tiny));
        let unless_huge = self.select(is_tiny, up, one);
        let scale = self.select(is_huge, down, unless_huge);
        (vector.into_iter().map(|element| self.real(Op::FMul, element, scale)).collect(), scale)
    }
}
