// Turning each fill into a rasterize command for every batch of its path.

#include "skc/subgroups.h"
#include "skc/layout.h"
#include "pool.h"

// A command is the pool index of a batch's list entry, and the fill's second word.
SKC_KERNEL skc_kernel_fills_expand(global const uint *blocks, global uint *atomics, global const uint *map,
                                   global const uint2 *cmds_in, global uint2 *cmds_out SKC_PINS) {
    SKC_BEGIN(sg);
    uint2 fill = cmds_in[sg.index];
    uint node = map[fill.lo] * SUBBLOCK_WORDS;
    uint header = blocks[node + sg.lane];
    uint prims = sg_broadcast(sg, header, PATH_PRIMS);
    uint first = reserve(sg, atomics, 0, prims);

    uint row = PATH_ENTRIES, done = 0;
    while (done < prims) {
        uint entry = blocks[node + row + sg.lane];
        bool is_batch = get(entry, ENTRY_TAG) < TAG_NEXT;
        uint rank = sg_scan_inclusive_add(sg, is_batch);
        uint2 command = (uint2)(sg.lane + node + row, fill.hi);
        if (is_batch)
            cmds_out[rank + first + done - 1] = command;
        done += sg_broadcast(sg, rank, 7);

        row = (row + SUBBLOCK_WORDS) % BLOCK_WORDS;
        if (row == 0)
            node = get(blocks[node + PATH_LINK], ENTRY_ID) * SUBBLOCK_WORDS;
    }
}
