// Setting up the pool, and setting it up again after an overflow.

#include "skc/subgroups.h"
#include "skc/layout.h"

// Puts `count` new blocks in the ring, from position `writes` on.
SKC_KERNEL skc_kernel_block_pool_init_ids(global uint *bp_ids, uint bp_mask, uint writes, uint first_block,
                                          uint count SKC_PINS) {
    SKC_BEGIN(sg);
    uint block = sg.lane + sg.index * 8;
    uint id = (block + first_block) * BLOCK_SUBBLOCKS;
    if (block < count)
        bp_ids[(block + writes) & bp_mask] = id;
}

// Sets the ring's counters and clears the others.
SKC_KERNEL skc_kernel_block_pool_init_atomics(global uint *counters, uint reads, uint writes SKC_PINS) {
    SKC_BEGIN(sg);
    uint value = sg.lane == COUNTER_READS ? reads : sg.lane == COUNTER_WRITES ? writes : 0;
    if (sg.lane < COUNTER_WORDS)
        counters[sg.lane] = value;
}
