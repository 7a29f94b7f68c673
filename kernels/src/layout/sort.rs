//! The radix sort's table: a row of counts for each chunk of keys, then a row of totals.

use super::{Field, field};

layout! {
    /// A digit is made of two ranges of a key's bits, since the bits in use have gaps between them.
    /// This is the lower range's first bit, in all 64.
    DIGIT_LOW_SHIFT: Field = field(0, 8);
    /// The lower range's width.
    DIGIT_LOW_BITS: Field = field(8, 8);
    /// The upper range's first bit.
    DIGIT_HIGH_SHIFT: Field = field(16, 8);
    /// The upper range's width, which may be 0.
    DIGIT_HIGH_BITS: Field = field(24, 8);

    /// The narrowest digit: a row of the table must fill a subgroup.
    SORT_MIN_BITS: u32 = 4;
    /// The widest digit.
    SORT_MAX_BITS: u32 = 11;
    /// The most sorted keys in a *slab*, which one subgroup of `segment_ttrk` or `segment_ttck` reads.
    MAX_SLAB_KEYS: u32 = 512;
}
