// What both reclaim kernels share: reserving room in the ring for up to eight objects' blocks.

// One object in each of the first `count` lanes.
typedef struct {
    uint count;
    uint head;
    // The ring position for its first block, and how many it has.
    uint writes;
    uint blocks;
} Objects;

// `blocks_word` is where a head says how many blocks its object has.
SKC_INLINE Objects reserve_ring(Subgroup sg, global const uint *bp_elems, global uint *counters, global const uint *map,
                                global const uint *handles, uint all, uint each, uint blocks_word) {
    uint count = min(min(sub_sat(all, sg.index * each), each), 8u);
    bool valid = sg.lane < count;
    uint head = valid ? map[handles[sg.index * each + sg.lane]] : 0;
    prefetch_block(bp_elems, valid ? head : NONE);
    uint blocks = valid ? bp_elems[head * SUBBLOCK_WORDS + blocks_word] : 0;
    uint up_to = sg_scan_inclusive_add(sg, blocks);
    uint first = reserve(sg, counters, COUNTER_WRITES, sg_broadcast(sg, up_to, 7));
    Objects objects = {count, head, up_to - blocks + first, blocks};
    return objects;
}
