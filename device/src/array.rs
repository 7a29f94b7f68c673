//! What is known of a buffer in a user's launch.

use serde::{Deserialize, Serialize};

/// A buffer's contents, and what a kernel may do with them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Array {
    /// The type of its numbers.
    pub element: Element,
    /// Its size. The rest of its last word is not part of it.
    pub bytes: u32,
    /// The accesses that are allowed.
    pub permits: Permits,
    /// How two results are compared.
    pub agreement: Agreement,
}

/// The accesses that a buffer allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Permits {
    Both,
    Reading,
    Writing,
}

/// When two results in a buffer agree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Agreement {
    /// When they differ only in what OpenCL leaves to the device: contraction, and the library's accuracy.
    #[default]
    Portable,
    /// When they have the same bytes.
    Exact,
    /// When no element is further off than this many representable numbers.
    Ulp(u32),
    /// When they hold the same elements, in any order.
    Unordered,
    /// The same, for records of this many elements.
    UnorderedRecords(u32),
    /// Always.
    Ignored,
}

/// A scalar type of OpenCL C.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs, reason = "named as in OpenCL")]
pub enum Element {
    Char,
    Uchar,
    Short,
    Ushort,
    Int,
    Uint,
    Long,
    Ulong,
    Half,
    Float,
    Double,
}

impl Element {
    /// The type with this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::deserialize(serde::de::value::StrDeserializer::<serde::de::value::Error>::new(name)).ok()
    }

    /// Its size.
    #[inline]
    pub fn bytes(self) -> usize {
        match self {
            Self::Char | Self::Uchar => 1,
            Self::Short | Self::Ushort | Self::Half => 2,
            Self::Int | Self::Uint | Self::Float => 4,
            Self::Long | Self::Ulong | Self::Double => 8,
        }
    }

    /// Whether it is `half`, `float` or `double`.
    pub fn is_float(self) -> bool {
        matches!(self, Self::Half | Self::Float | Self::Double)
    }

    /// Whether it is a signed integer.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::Char | Self::Short | Self::Int | Self::Long)
    }

    /// The bits of each whole element in these bytes.
    pub fn bits_in(self, bytes: &[u8]) -> impl ExactSizeIterator<Item = u64> {
        bytes
            .chunks_exact(self.bytes())
            .map(|bytes| bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    }

    /// The integer that these bits stand for.
    pub fn integer(self, bits: u64) -> i128 {
        let spare = 64 - 8 * self.bytes();
        if self.is_signed() { ((bits << spare) as i64 >> spare).into() } else { bits.into() }
    }

    /// The number that these bits stand for, or the nearest `f64`.
    pub fn number(self, bits: u64) -> f64 {
        match self {
            Self::Half => half::f16::from_bits(bits as u16).into(),
            Self::Float => f32::from_bits(bits as u32).into(),
            Self::Double => f64::from_bits(bits),
            _ => self.integer(bits) as f64,
        }
    }
}
