//! Taking blocks from the pool's ring, returning them, and reserving keys.

use skc_sim::{Array, Global, Mask, Mode, Space, Subgroup, U32};

use crate::layout::*;

/// Adds to a counter for the whole subgroup, and returns the old value.
#[inline(always)]
#[track_caller]
pub fn reserve<M: Mode, const N: usize>(
    sg: Subgroup<M, N>,
    counters: Global<u32>,
    counter: u32,
    count: u32,
) -> u32 {
    sg.broadcast(sg.leader().atomic_add(counters, counter, count), 0)
}

/// Returns the ring position of `count` blocks, or reports that the pool is full.
#[inline(always)]
pub fn take_blocks<M: Mode, const N: usize>(
    sg: Subgroup<M, N>,
    counters: Global<u32>,
    count: u32,
) -> Option<u32> {
    let reads = reserve(sg, counters, COUNTER_READS, count);
    // Signed, because after one failure `reads` has passed `writes`. No launch both takes and frees.
    let fits = sg.load_uniform(counters, COUNTER_WRITES).wrapping_sub(reads) as i32 >= count as i32;
    if !fits {
        sg.leader().atomic_or(counters, COUNTER_STATUS, STATUS_POOL_FULL);
    }
    fits.then_some(reads)
}

/// Whether `count` keys from `first` on fit. If not, reports that the key buffer is full.
#[inline(always)]
pub fn keys_fit<M: Mode, const N: usize>(
    sg: Subgroup<M, N>,
    counters: Global<u32>,
    first: u32,
    count: u32,
    capacity: u32,
) -> bool {
    let fits = count <= capacity.saturating_sub(first);
    if !fits {
        sg.leader().atomic_or(counters, COUNTER_STATUS, STATUS_KEYS_FULL);
    }
    fits
}

/// Whether an id stands for a whole block, which its holder then owns. `NONE` never does.
#[inline(always)]
pub fn is_block<M: Mode>(id: U32<M>) -> Mask<M> {
    (id & (BLOCK_SUBBLOCKS - 1)).eq(0)
}

/// Stores those of the lanes' ids that are whole blocks in the ring, and returns the next position.
#[inline(always)]
pub fn free_blocks<M: Mode>(
    sg: Subgroup<M>,
    bp_ids: Global<u32>,
    bp_mask: u32,
    writes: u32,
    id: U32<M>,
) -> u32 {
    let owned = is_block(id);
    let rank = sg.scan_inclusive_add(owned.select(1, 0));
    sg.when(owned).store(bp_ids, (rank + writes - 1) & bp_mask, id);
    writes.wrapping_add(sg.broadcast(rank, 7))
}

/// A hint that the block with this subblock will be read soon. Any id is allowed.
#[inline(always)]
pub fn prefetch_block<M: Mode, const N: usize>(
    sg: Subgroup<M, N>,
    bp_elems: Array<u32, impl Space>,
    id: u32,
) {
    for line in 0..BLOCK_WORDS / 16 {
        sg.prefetch(bp_elems, KEY_ID.get(id) / BLOCK_SUBBLOCKS * BLOCK_WORDS + 16 * line);
    }
}
