//! Sizes, bit fields and opcodes, defined once. The OpenCL header `skc/layout.h` is generated from them.

use std::ops::{BitAnd, Shl, Shr};

/// A range of bits in a word.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    /// The lowest bit.
    pub shift: u32,
    /// The number of bits.
    pub bits: u32,
}

impl Field {
    /// The largest value that the field holds.
    #[inline(always)]
    pub const fn max(self) -> u32 {
        u32::MAX >> (32 - self.bits)
    }

    /// Reads the field from a word, or from lanes of words.
    #[inline(always)]
    pub fn get<W: Shr<u32, Output = W> + BitAnd<u32, Output = W>>(self, word: W) -> W {
        (word >> self.shift) & self.max()
    }

    /// A word with the value's low bits in the field, and zeros elsewhere.
    #[inline(always)]
    pub fn put<W: Shl<u32, Output = W> + BitAnd<u32, Output = W>>(self, value: W) -> W {
        (value & self.max()) << self.shift
    }
}

/// A definition's value as OpenCL C.
trait Macro {
    fn text(self) -> String;
}

impl Macro for u32 {
    fn text(self) -> String {
        format!("{self}u")
    }
}

impl Macro for i32 {
    fn text(self) -> String {
        format!("({self})")
    }
}

impl Macro for f32 {
    fn text(self) -> String {
        format!("as_float({:#x}u)", self.to_bits())
    }
}

/// A field becomes the last two arguments of the header's `get` and `put`.
impl Macro for Field {
    fn text(self) -> String {
        format!("{}u, {}u", self.shift, self.bits)
    }
}

const fn field(shift: u32, bits: u32) -> Field {
    Field { shift, bits }
}

/// Declares constants, and a function `defines` that writes them for OpenCL.
macro_rules! layout {
    ($($(#[$doc:meta])* $name:ident: $type:ty = $value:expr;)*) => {
        $($(#[$doc])* pub const $name: $type = $value;)*

        pub(super) fn defines() -> String {
            [$(format!("#define {} {}\n", stringify!($name), super::Macro::text($name))),*].concat()
        }
    };
}

mod composition;
mod opcodes;
mod path;
mod pool;
mod raster;
mod sort;
mod styling;

pub use composition::*;
pub use opcodes::*;
pub use path::*;
pub use pool::*;
pub use raster::*;
pub use sort::*;
pub use styling::*;

/// The text of `skc/layout.h`.
pub fn header() -> String {
    let parts = [
        pool::defines,
        path::defines,
        raster::defines,
        sort::defines,
        composition::defines,
        styling::defines,
        opcodes::defines,
    ];
    parts.map(|part| part()).concat() + include_str!("fields.h")
}
