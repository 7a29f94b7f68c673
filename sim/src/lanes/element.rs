//! The types that a lane can hold, and what each operation means on one lane.

use std::fmt::Debug;

/// Operations of two operands. They are constants so that each compiles alone.
pub(crate) mod op {
    pub const ADD: u8 = 0;
    pub const SUB: u8 = 1;
    pub const MUL: u8 = 2;
    pub const DIV: u8 = 3;
    pub const REM: u8 = 4;
    pub const AND: u8 = 5;
    pub const OR: u8 = 6;
    pub const XOR: u8 = 7;
    pub const SHL: u8 = 8;
    pub const SHR: u8 = 9;
    pub const MIN: u8 = 10;
    pub const MAX: u8 = 11;
    pub const EQ: u8 = 12;
    pub const LT: u8 = 13;
    pub const LE: u8 = 14;
}

/// How an element's bits are read.
#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Unsigned,
    Signed,
    Float,
}

/// An element of any type, for conversions.
pub enum Number {
    Integer(i128),
    Float(f64),
}

/// What the machine needs of an element. Its privacy seals [`Element`].
pub trait Scalar: bytemuck::Pod + PartialOrd + Debug {
    /// A register holds 32 bits a lane, so 64-bit values take two: low, then high.
    type Planes<const N: usize>: Copy + AsRef<[[u32; N]]> + AsMut<[[u32; N]]>;
    const CLASS: Class;
    const LOWEST: Self;
    const HIGHEST: Self;

    fn empty_planes<const N: usize>() -> Self::Planes<N>;
    /// Zero-extended.
    fn to_raw(self) -> u64;
    fn from_raw(raw: u64) -> Self;
    fn to_number(self) -> Number;
    fn from_number(number: Number) -> Self;
    fn apply<const OP: u8>(self, other: Self) -> Self;
}

/// A type that a lane can hold: an integer of 8 to 64 bits, `f32` or `f64`.
pub trait Element: Scalar {}

/// An integer element. Arithmetic wraps, shift counts are masked and division by zero gives zero.
pub trait Integer: Element {}

/// An element that atomics work on: `u32` or `i32`.
pub trait Word: Integer {}

impl Word for u32 {}
impl Word for i32 {}

macro_rules! element {
    ($type:ty, $raw:ty, $class:ident, $number:ident, $lowest:ident, $highest:ident, |$a:ident, $b:ident| $ops:expr) => {
        impl Element for $type {}

        impl Scalar for $type {
            type Planes<const N: usize> = [[u32; N]; size_of::<$type>().div_ceil(4)];
            const CLASS: Class = Class::$class;
            const LOWEST: Self = <$type>::$lowest;
            const HIGHEST: Self = <$type>::$highest;

            #[inline(always)]
            fn empty_planes<const N: usize>() -> Self::Planes<N> {
                [[0; N]; _]
            }
            #[inline(always)]
            fn to_raw(self) -> u64 {
                <$raw>::from_ne_bytes(self.to_ne_bytes()).into()
            }
            #[inline(always)]
            fn from_raw(raw: u64) -> Self {
                Self::from_ne_bytes((raw as $raw).to_ne_bytes())
            }
            #[inline(always)]
            fn to_number(self) -> Number {
                Number::$number(self.into())
            }
            #[inline(always)]
            fn from_number(number: Number) -> Self {
                match number {
                    Number::Integer(value) => value as Self,
                    Number::Float(value) => value as Self,
                }
            }
            #[inline(always)]
            fn apply<const OP: u8>(self, other: Self) -> Self {
                let ($a, $b) = (self, other);
                match OP {
                    op::MIN => {
                        if $a < $b {
                            $a
                        } else {
                            $b
                        }
                    }
                    op::MAX => {
                        if $a > $b {
                            $a
                        } else {
                            $b
                        }
                    }
                    _ => $ops,
                }
            }
        }
    };
}

macro_rules! integers {
    ($($type:ty, $raw:ty, $class:ident;)*) => {$(
        impl Integer for $type {}

        element!($type, $raw, $class, Integer, MIN, MAX, |a, b| match OP {
            op::ADD => a.wrapping_add(b),
            op::SUB => a.wrapping_sub(b),
            op::MUL => a.wrapping_mul(b),
            op::DIV => a.checked_div(b).unwrap_or(0),
            op::REM => a.checked_rem(b).unwrap_or(0),
            op::AND => a & b,
            op::OR => a | b,
            op::XOR => a ^ b,
            op::SHL => a.wrapping_shl(b as u32),
            op::SHR => a.wrapping_shr(b as u32),
            _ => unreachable!(),
        });
    )*};
}

macro_rules! floats {
    ($($type:ty, $raw:ty;)*) => {$(
        element!($type, $raw, Float, Float, NEG_INFINITY, INFINITY, |a, b| match OP {
            op::ADD => a + b,
            op::SUB => a - b,
            op::MUL => a * b,
            op::DIV => a / b,
            _ => unreachable!(),
        });
    )*};
}

integers! {
    u8, u8, Unsigned;
    u16, u16, Unsigned;
    u32, u32, Unsigned;
    u64, u64, Unsigned;
    i8, u8, Signed;
    i16, u16, Signed;
    i32, u32, Signed;
    i64, u64, Signed;
}

floats! {
    f32, u32;
    f64, u64;
}
