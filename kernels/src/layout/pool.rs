//! The block pool: `bp_elems` holds the blocks, and `bp_ids` is a ring of the free ones' ids.
//!
//! An id counts subblocks, so a block's id is a multiple of 8. Each data block is referred to exactly
//! once by such an id; counting and freeing rest on that.

layout! {
    /// An empty entry, key, TTS or link.
    NONE: u32 = u32::MAX;
    /// Words in a subblock: one for each lane.
    SUBBLOCK_WORDS: u32 = 8;
    /// Subblocks in a block.
    BLOCK_SUBBLOCKS: u32 = 8;
    /// Words in a block.
    BLOCK_WORDS: u32 = SUBBLOCK_WORDS * BLOCK_SUBBLOCKS;
    /// The largest pool, 512 MiB: an id has 24 bits.
    MAX_BLOCKS: u32 = 1 << 21;
    /// How many keys ahead kernels prefetch: neighbouring keys' subblocks lie all over the pool.
    LOOK_AHEAD: u32 = 8;

    /// `counters`: the ring position of the next block to take. It wraps at 32 bits.
    COUNTER_READS: u32 = 0;
    /// `counters`: the ring position of the next block to be freed.
    COUNTER_WRITES: u32 = 1;
    /// `counters`: the overflows since the host last cleared it.
    COUNTER_STATUS: u32 = 2;
    /// `counters`: the keys reserved, including those that did not fit.
    COUNTER_KEYS: u32 = 3;
    /// Words in `counters`.
    COUNTER_WORDS: u32 = 4;

    /// A status bit: the pool ran out.
    STATUS_POOL_FULL: u32 = 1;
    /// A status bit: the key buffer ran out.
    STATUS_KEYS_FULL: u32 = 2;
}
