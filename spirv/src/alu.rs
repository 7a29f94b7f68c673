//! The operations on 32-bit words that run a whole register at a time. All else is built from these,
//! or goes lane by lane through [`scalar`](crate::scalar).

use skc_sim::interpreted::each_lane;

/// A true comparison.
pub const TRUE: u32 = u32::MAX;

#[inline(always)]
pub fn truth(holds: bool) -> u32 {
    if holds { TRUE } else { 0 }
}

#[inline(always)]
pub fn float(bits: u32) -> f32 {
    f32::from_bits(bits)
}

/// Hands a macro the table of operations, as `Name => result` of the operands `a`, `b` and `c`.
macro_rules! with_alu_operations {
    ($then:ident) => {
        $then! { |a, b, c|
            Copy => a,
            Add => a.wrapping_add(b),
            Sub => a.wrapping_sub(b),
            Mul => a.wrapping_mul(b),
            MulAdd => a.wrapping_mul(b).wrapping_add(c),
            MulHigh => ((u64::from(a) * u64::from(b)) >> 32) as u32,
            // A double holds every quotient exactly enough, and hosts divide those as vectors.
            Div => if b == 0 { 0 } else { $crate::alu::whole(f64::from(a) / f64::from(b)) },
            And => a & b,
            Or => a | b,
            Xor => a ^ b,
            Shl => a << (b & 31),
            Shr => a >> (b & 31),
            Sar => (a as i32 >> (b & 31)) as u32,
            Min => a.min(b),
            Max => a.max(b),
            SignedMin => (a as i32).min(b as i32) as u32,
            SignedMax => (a as i32).max(b as i32) as u32,
            LeadingZeros => a.leading_zeros(),
            CountOnes => a.count_ones(),
            Equal => truth(a == b),
            Unequal => truth(a != b),
            Less => truth(a < b),
            AtMost => truth(a <= b),
            SignedLess => truth((a as i32) < b as i32),
            SignedAtMost => truth(a as i32 <= b as i32),
            Select => (a & b) | (!a & c),
            FloatAdd => (float(a) + float(b)).to_bits(),
            FloatSub => (float(a) - float(b)).to_bits(),
            FloatMul => (float(a) * float(b)).to_bits(),
            FloatDiv => (float(a) / float(b)).to_bits(),
            Fma => float(a).mul_add(float(b), float(c)).to_bits(),
            FloatMin => if float(b) < float(a) || float(a).is_nan() { b } else { a },
            FloatMax => if float(a) < float(b) || float(a).is_nan() { b } else { a },
            Sqrt => float(a).sqrt().to_bits(),
            Floor => float(a).floor().to_bits(),
            Ceil => float(a).ceil().to_bits(),
            Rint => float(a).round_ties_even().to_bits(),
            Trunc => float(a).trunc().to_bits(),
            FloatEqual => truth(float(a) == float(b)),
            FloatLess => truth(float(a) < float(b)),
            FloatAtMost => truth(float(a) <= float(b)),
            FromSigned => (a as i32 as f32).to_bits(),
            FromUnsigned => (a as f32).to_bits(),
            FromHalf => $crate::alu::from_half(a),
            ToSigned => $crate::alu::saturated(a, i32::MIN.into(), i32::MAX.into()),
            ToUnsigned => $crate::alu::saturated(a, 0.0, u32::MAX.into()),
        }
    };
}

/// The low word of a number's integer part. Unlike `as`, this compiles to vector instructions.
#[inline(always)]
pub fn whole(number: f64) -> u32 {
    const PUTS_ONES_LAST: f64 = (3u64 << 51) as f64;
    (number.trunc() + PUTS_ONES_LAST).to_bits() as u32
}

/// A float as an integer within bounds. NaN gives 0.
#[inline(always)]
pub fn saturated(bits: u32, lowest: f64, highest: f64) -> u32 {
    let number = f64::from(float(bits));
    whole(if number > highest {
        highest
    } else if number > lowest {
        number
    } else {
        lowest
    }) & truth(!number.is_nan())
}

macro_rules! declare {
    (|$a:ident, $b:ident, $c:ident| $($name:ident => $result:expr,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Alu {
            $($name,)*
        }

        impl Alu {
            pub fn apply(self, [$a, $b, $c]: [u32; 3]) -> u32 {
                match self {
                    $(Self::$name => $result,)*
                }
            }

            /// With two operands, in every lane.
            #[inline(always)]
            pub fn apply_to_all<const N: usize>(self, first: [u32; N], second: [u32; N]) -> [u32; N] {
                match self {
                    $(Self::$name => each_lane(#[inline(always)] |lane| {
                        let ($a, $b, $c) = (first[lane], second[lane], 0u32);
                        let _ = ($b, $c);
                        $result
                    }),)*
                }
            }
        }
    };
}

with_alu_operations!(declare);

impl Alu {
    pub const fn has_third_operand(self) -> bool {
        matches!(self, Self::MulAdd | Self::Select | Self::Fma)
    }
}

/// A half as a float, in a form that compiles to vector instructions.
#[inline(always)]
pub fn from_half(bits: u32) -> u32 {
    let (sign, size) = ((bits & 0x8000) << 16, bits & 0x7FFF);
    let finite = if size < 0x400 {
        (size as i32 as f32 / (1 << 24) as f32).to_bits()
    } else {
        (size << 13) + (112 << 23)
    };
    sign | finite | truth(size >= 0x7C00) & f32::INFINITY.to_bits()
}
