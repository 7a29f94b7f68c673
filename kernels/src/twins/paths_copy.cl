// Moving staged paths into the pool.

#include "skc/subgroups.h"
#include "skc/layout.h"
#include "pool.h"

// Takes a block for each staged one, and notes their ring position.
SKC_KERNEL skc_kernel_paths_alloc(global uint *counters, global uint *bp_alloc, uint count SKC_PINS) {
    SKC_BEGIN(sg);
    uint reads;
    if (take_blocks(sg, counters, count, &reads) && sg.lane == 0)
        bp_alloc[0] = reads;
}

// Copies one staged block, turning block numbers into ids.
SKC_KERNEL skc_kernel_paths_copy(global uint *map, global const uint *bp_ids, global uint *bp_elems, uint bp_mask,
                                 global const uint *bp_alloc, global const uint *pb_cmds,
                                 global const uint *pb_elems SKC_PINS) {
    SKC_BEGIN(sg);
    uint command = pb_cmds[sg.index];
    uint kind = get(command, COPY_KIND);
    uint reads = bp_alloc[0] + sg.index;
    uint head_reads = reads - get(command, STAGED_BLOCK);
    uint id = bp_ids[reads & bp_mask];
    uint staged = sg.index * BLOCK_WORDS;

    for (uint row = 0; row < BLOCK_SUBBLOCKS; row++) {
        uint word = pb_elems[staged + row * SUBBLOCK_WORDS + sg.lane];
        if ((kind == COPY_NODE || (kind == COPY_HEAD && row > 0)) && word != NONE) {
            uint block = bp_ids[(get(word, STAGED_BLOCK) + head_reads) & bp_mask];
            word = (word & 0xFF) | put(block, ENTRY_ID);
        }
        bp_elems[(id + row) * SUBBLOCK_WORDS + sg.lane] = word;
    }
    if (kind == COPY_HEAD && sg.lane == 0)
        map[pb_elems[staged + PATH_HANDLE]] = id;
}
