//! Launching the radix sort's passes.

use skc_device::Buffer;
use skc_kernels::layout::*;
use skc_kernels::{SORT_COUNT, SORT_SCAN, SORT_SCATTER};

use super::work::{Work, args};
use crate::Result;

/// The bits of a field that any key uses: the lowest one's place in all 64, and their number.
#[derive(Clone, Copy, Default)]
pub(super) struct Rank {
    shift: u32,
    bits: u32,
}

impl Rank {
    pub fn low(field: Field, greatest: u32) -> Self {
        Self { shift: field.shift, bits: greatest.bit_width() }
    }

    pub fn high(field: Field, greatest: u32) -> Self {
        Self { shift: 32 + field.shift, ..Self::low(field, greatest) }
    }
}

/// Cuts the ranks into digits of at most `width` bits, each made of two ranges.
fn digits(ranks: &[Rank], width: u32) -> Vec<[Rank; 2]> {
    let (mut left, mut digits) =
        (Vec::from_iter(ranks.iter().rev().filter(|rank| rank.bits > 0).copied()), Vec::new());
    while !left.is_empty() {
        let mut room = width;
        digits.push([(); 2].map(|()| {
            let Some(Rank { shift, bits }) = left.pop() else { return Rank::default() };
            let taken = bits.min(room);
            left.extend((taken < bits).then_some(Rank { shift: shift + taken, bits: bits - taken }));
            room -= taken;
            Rank { shift, bits: taken }
        }));
    }
    digits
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
    let chunk = work.breadth.sort_chunk(count);
    // Each chunk has a count for every digit.
    let (chunks, widest) = (count.div_ceil(chunk), chunk.bit_width().min(SORT_MAX_BITS));
    // The fewest passes, and of those the narrowest digits.
    let plan = (SORT_MIN_BITS..=widest).map(|width| digits(ranks, width)).min_by_key(Vec::len);
    for [low, high] in plan.filter(|_| count > 1).unwrap_or_default() {
        let bits = (low.bits + high.bits).max(SORT_MIN_BITS);
        let ranges = DIGIT_LOW_SHIFT.put(low.shift)
            | DIGIT_LOW_BITS.put(low.bits)
            | DIGIT_HIGH_SHIFT.put(high.shift)
            | DIGIT_HIGH_BITS.put(high.bits);
        let table = work.buffer("table", (chunks as usize + 1) << bits)?;
        work.launch(&SORT_COUNT, chunks, args![keys, count, chunk, ranges, bits, table])?;
        work.launch(&SORT_SCAN, 1 << bits, args![table, chunks, bits])?;
        work.launch(&SORT_SCATTER, chunks, args![keys, count, chunk, ranges, bits, table, spare])?;
        std::mem::swap(&mut keys, &mut spare);
    }
    Ok(keys)
}
