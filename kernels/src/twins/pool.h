// Taking blocks from the pool's ring, returning them, and reserving keys.

// Adds to a counter for the whole subgroup, and returns the old value.
SKC_INLINE uint reserve(Subgroup sg, global uint *counters, uint counter, uint count) {
    uint old = 0;
    if (sg.lane == 0)
        old = sg_atomic_add(sg, counters, counter, count);
    return sg_broadcast(sg, old, 0);
}

// Gives the ring position of `count` blocks, or reports that the pool is full.
SKC_INLINE bool take_blocks(Subgroup sg, global uint *counters, uint count, uint *reads) {
    *reads = reserve(sg, counters, COUNTER_READS, count);
    // Signed, because after one failure `reads` has passed `writes`. No launch both takes and frees.
    bool fits = as_int(counters[COUNTER_WRITES] - *reads) >= as_int(count);
    if (!fits && sg.lane == 0)
        sg_atomic_or(sg, counters, COUNTER_STATUS, STATUS_POOL_FULL);
    return fits;
}

// Whether `count` keys from `first` on fit. If not, reports that the key buffer is full.
SKC_INLINE bool keys_fit(Subgroup sg, global uint *counters, uint first, uint count, uint capacity) {
    bool fits = count <= sub_sat(capacity, first);
    if (!fits && sg.lane == 0)
        sg_atomic_or(sg, counters, COUNTER_STATUS, STATUS_KEYS_FULL);
    return fits;
}

// Whether an id stands for a whole block, which its holder then owns. NONE never does.
SKC_INLINE bool is_block(uint id) { return (id & (BLOCK_SUBBLOCKS - 1)) == 0; }

// Stores those of the lanes' ids that are whole blocks in the ring, and returns the next position.
SKC_INLINE uint free_blocks(Subgroup sg, global uint *bp_ids, uint bp_mask, uint writes, uint id) {
    bool owned = is_block(id);
    uint rank = sg_scan_inclusive_add(sg, owned);
    if (owned)
        bp_ids[(rank + writes - 1) & bp_mask] = id;
    return writes + sg_broadcast(sg, rank, 7);
}

// A hint that the block with this subblock will be read soon.
SKC_INLINE void prefetch_block(global const uint *bp_elems, uint id) {
    if (id != NONE)
        sg_prefetch(bp_elems + get(id, KEY_ID) / BLOCK_SUBBLOCKS * BLOCK_WORDS, BLOCK_WORDS);
}
