//! Launching the radix sort's passes.

use skc_device::Buffer;
use skc_kernels::layout::*;
use skc_kernels::{SORT_COUNT, SORT_SCAN, SORT_SCATTER};

use super::work::{Work, args};
use crate::Result;

/// A field of the keys: its lowest bit in all 64, and the greatest value that it holds in any key.
#[derive(Clone, Copy)]
pub(super) struct Rank {
    shift: u32,
    greatest: u32,
}

impl Rank {
    pub fn low(field: Field, greatest: u32) -> Self {
        Self { shift: field.shift, greatest }
    }

    pub fn high(field: Field, greatest: u32) -> Self {
        Self { shift: 32 + field.shift, greatest }
    }
}

/// Sorts by the ranks, the last one foremost. Only the bits in use get a pass. Returns the buffer that
/// holds the result: `keys`, or the spare one with this name.
pub(super) fn sort(
    work: &mut Work,
    mut keys: Buffer,
    spare: &'static str,
    count: u32,
    ranks: &[Rank],
) -> Result<Buffer> {
    let mut spare = work.buffer(spare, keys.words as usize)?;
    for rank in ranks.iter().filter(|rank| rank.greatest > 0 && count > 1) {
        let used = rank.greatest.ilog2() + 1;
        let bits = used.div_ceil(used.div_ceil(SORT_MAX_BITS)).max(SORT_MIN_BITS);
        let table = work.buffer("table", (count.div_ceil(SORT_CHUNK) as usize + 1) << bits)?;
        for shift in (rank.shift..rank.shift + used).step_by(bits as usize) {
            work.launch(&SORT_COUNT, count, args![keys, count, shift, bits, table])?;
            work.launch(&SORT_SCAN, 1 << bits, args![table, count, bits])?;
            work.launch(&SORT_SCATTER, count, args![keys, count, shift, bits, table, spare])?;
            std::mem::swap(&mut keys, &mut spare);
        }
    }
    Ok(keys)
}
