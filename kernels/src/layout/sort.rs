//! The radix sort's table: a row of counts for each chunk of keys, then a row of totals.

layout! {
    /// Keys that one subgroup sorts in a pass.
    SORT_CHUNK: u32 = 2048;
    /// The narrowest digit: a row of the table must fill a subgroup.
    SORT_MIN_BITS: u32 = 3;
    /// The widest digit.
    SORT_MAX_BITS: u32 = 10;
    /// Sorted keys that one subgroup of `segment_ttrk` or `segment_ttck` reads.
    SLAB_KEYS: u32 = 512;
}
