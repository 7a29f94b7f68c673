//! Arithmetic, comparisons and conversions, lane by lane.

use std::ops;

use super::element::{Class, Element, Integer, op};
use super::mask::Mask;
use super::taint::Taint;
use super::{F32, I32, Lanes, Operand, vector};
use crate::Mode;

impl<M: Mode, T: Element, const N: usize> Lanes<M, T, N> {
    const IS_FLOAT: bool = matches!(T::CLASS, Class::Float);

    #[inline(always)]
    pub(crate) fn apply<const OP: u8>(mut self, other: impl Operand<M, T, N>) -> Self {
        compiled_once!(self.mode, {
            let (simd, other) = (self.mode.simd(), other.lanes(self.mode));
            let taint = self.taint.or(other.taint);
            if const { size_of::<T>() == 4 && Self::IS_FLOAT } {
                self.set_plane(0, vector::float::<_, N, OP>(simd, self.plane(0), other.plane(0)));
            } else if const { size_of::<T>() == 4 && OP != op::DIV && OP != op::REM } {
                self.set_plane(0, vector::integer::<_, N, OP>(simd, T::CLASS, self.plane(0), other.plane(0)));
            } else {
                let (a, b) = (self.to_array(), other.to_array());
                self = Self::from_array(self.mode, std::array::from_fn(|lane| a[lane].apply::<OP>(b[lane])));
            }
            self.tainted(taint)
        })
    }

    #[inline(always)]
    fn compare<const OP: u8>(self, other: Self) -> Mask<M, N> {
        let bits = compiled_once!(self.mode, {
            if const { size_of::<T>() == 4 } {
                return vector::compare::<_, N, OP>(
                    self.mode.simd(),
                    T::CLASS,
                    self.plane(0),
                    other.plane(0),
                );
            }
            let (a, b) = (self.to_array(), other.to_array());
            let holds = |lane: usize| match OP {
                op::EQ => a[lane] == b[lane],
                op::LT => a[lane] < b[lane],
                _ => a[lane] <= b[lane],
            };
            (0..N).fold(0, |bits, lane| bits | u32::from(holds(lane)) << lane)
        });
        Mask { mode: self.mode, bits, taint: self.taint.or(other.taint) }
    }

    /// `self == other`
    #[inline(always)]
    pub fn eq(self, other: impl Operand<M, T, N>) -> Mask<M, N> {
        self.compare::<{ op::EQ }>(other.lanes(self.mode))
    }

    /// `self != other`
    #[inline(always)]
    pub fn ne(self, other: impl Operand<M, T, N>) -> Mask<M, N> {
        !self.eq(other)
    }

    /// `self < other`
    #[inline(always)]
    pub fn lt(self, other: impl Operand<M, T, N>) -> Mask<M, N> {
        self.compare::<{ op::LT }>(other.lanes(self.mode))
    }

    /// `self <= other`
    #[inline(always)]
    pub fn le(self, other: impl Operand<M, T, N>) -> Mask<M, N> {
        self.compare::<{ op::LE }>(other.lanes(self.mode))
    }

    /// `self > other`
    #[inline(always)]
    pub fn gt(self, other: impl Operand<M, T, N>) -> Mask<M, N> {
        other.lanes(self.mode).lt(self)
    }

    /// `self >= other`
    #[inline(always)]
    pub fn ge(self, other: impl Operand<M, T, N>) -> Mask<M, N> {
        other.lanes(self.mode).le(self)
    }

    /// `self < other ? self : other`, so a NaN in `self` gives `other`.
    #[inline(always)]
    pub fn min(self, other: impl Operand<M, T, N>) -> Self {
        self.apply::<{ op::MIN }>(other)
    }

    /// `self > other ? self : other`, so a NaN in `self` gives `other`.
    #[inline(always)]
    pub fn max(self, other: impl Operand<M, T, N>) -> Self {
        self.apply::<{ op::MAX }>(other)
    }

    /// `self.max(low).min(high)`, so a NaN gives `low`.
    #[inline(always)]
    pub fn clamp(self, low: impl Operand<M, T, N>, high: impl Operand<M, T, N>) -> Self {
        self.max(low).min(high)
    }

    /// Converts as Rust's `as` does: integers wrap; floats round towards zero and saturate, and NaN
    /// gives 0, like OpenCL's `convert_type_sat`.
    #[inline(always)]
    pub fn cast<U: Element>(self) -> Lanes<M, U, N> {
        compiled_once!(self.mode, {
            let (simd, mut out) = (self.mode.simd(), Lanes::<M, U, N>::zeroed(self.mode));
            let words = match const { (size_of::<T>(), T::CLASS, size_of::<U>(), U::CLASS) } {
                (4, Class::Signed, 4, Class::Float) => vector::i32_to_f32(simd, self.plane(0)),
                (4, Class::Float, 4, Class::Signed) => vector::f32_to_i32(simd, self.plane(0)),
                (4 | 8, Class::Signed | Class::Unsigned, 4, Class::Signed | Class::Unsigned) => self.plane(0),
                _ => return self.map(|value| U::from_number(value.to_number())),
            };
            out.set_plane(0, words);
            out.tainted(self.taint)
        })
    }
}

macro_rules! operators {
    ($bound:ident: $($trait:ident $method:ident $assign_trait:ident $assign:ident $op:ident,)*) => {$(
        impl<M: Mode, T: $bound, const N: usize, R: Operand<M, T, N>> ops::$trait<R> for Lanes<M, T, N> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: R) -> Self {
                self.apply::<{ op::$op }>(other)
            }
        }

        impl<M: Mode, T: $bound, const N: usize, R: Operand<M, T, N>> ops::$assign_trait<R> for Lanes<M, T, N> {
            #[inline(always)]
            fn $assign(&mut self, other: R) {
                *self = self.apply::<{ op::$op }>(other);
            }
        }
    )*};
}

operators! { Element:
    Add add AddAssign add_assign ADD,
    Sub sub SubAssign sub_assign SUB,
    Mul mul MulAssign mul_assign MUL,
    Div div DivAssign div_assign DIV,
}

operators! { Integer:
    Rem rem RemAssign rem_assign REM,
    BitAnd bitand BitAndAssign bitand_assign AND,
    BitOr bitor BitOrAssign bitor_assign OR,
    BitXor bitxor BitXorAssign bitxor_assign XOR,
    Shl shl ShlAssign shl_assign SHL,
    Shr shr ShrAssign shr_assign SHR,
}

impl<M: Mode, T: Integer, const N: usize> ops::Not for Lanes<M, T, N> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        self ^ T::from_raw(u64::MAX)
    }
}

impl<M: Mode, const N: usize> ops::Neg for I32<M, N> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        0i32.lanes(self.mode) - self
    }
}

impl<M: Mode, const N: usize> I32<M, N> {
    /// The absolute value; `i32::MIN` stays as it is.
    #[inline(always)]
    pub fn abs(self) -> Self {
        self.max(-self)
    }
}

const SIGN_BIT: u32 = 1 << 31;

impl<M: Mode, const N: usize> ops::Neg for F32<M, N> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        (self.bitcast::<u32>() ^ SIGN_BIT).bitcast()
    }
}

impl<M: Mode, const N: usize> F32<M, N> {
    /// The absolute value.
    #[inline(always)]
    pub fn abs(self) -> Self {
        (self.bitcast::<u32>() & !SIGN_BIT).bitcast()
    }

    /// The correctly rounded square root.
    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self { planes: [vector::sqrt(self.mode.simd(), self.plane(0))], ..self }
    }

    /// Rounds down.
    #[inline(always)]
    pub fn floor(self) -> Self {
        Self { planes: [vector::floor(self.mode.simd(), self.plane(0))], ..self }
    }

    /// Rounds up.
    #[inline(always)]
    pub fn ceil(self) -> Self {
        Self { planes: [vector::ceil(self.mode.simd(), self.plane(0))], ..self }
    }

    /// Rounds to the nearest whole number, ties to even.
    #[inline(always)]
    pub fn rint(self) -> Self {
        Self { planes: [vector::round_ties_even(self.mode.simd(), self.plane(0))], ..self }
    }
}

macro_rules! scalar_on_the_left {
    ($($type:ty)*) => {$(
        scalar_on_the_left!($type: Add add, Sub sub, Mul mul, Div div);
    )*};
    ($type:ty: $($trait:ident $method:ident),*) => {$(
        impl<M: Mode, const N: usize> ops::$trait<Lanes<M, $type, N>> for $type {
            type Output = Lanes<M, $type, N>;

            #[inline(always)]
            fn $method(self, other: Self::Output) -> Self::Output {
                ops::$trait::$method(self.lanes(other.mode), other)
            }
        }
    )*};
}

scalar_on_the_left!(u32 i32 f32);
