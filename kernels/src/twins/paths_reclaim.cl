// Returning paths' blocks to the pool.

#include "skc/subgroups.h"
#include "skc/layout.h"
#include "pool.h"
#include "reclaim.h"

// The head owns itself, and every other block has one entry or link that owns it.
SKC_KERNEL skc_kernel_paths_reclaim(global uint *bp_ids, global const uint *bp_elems, global uint *counters,
                                    uint bp_mask, global const uint *map, global const uint *handles,
                                    uint count SKC_PINS) {
    SKC_BEGIN(sg);
    Objects paths = reserve_ring(sg, bp_elems, counters, map, handles, count, PATH_BLOCKS);
    for (uint path = 0; path < paths.count; path++) {
        uint head = sg_broadcast(sg, paths.head, path);
        uint first = sg_broadcast(sg, paths.writes, path), blocks = sg_broadcast(sg, paths.blocks, path);
        if (sg.lane == 0)
            bp_ids[first & bp_mask] = head;

        uint node = head * SUBBLOCK_WORDS, row = PATH_ENTRIES, writes = first + 1;
        while (writes - first < blocks) {
            uint id = get(bp_elems[node + row + sg.lane], ENTRY_ID);
            writes = free_blocks(sg, bp_ids, bp_mask, writes, id);
            row = (row + SUBBLOCK_WORDS) % BLOCK_WORDS;
            if (row == 0)
                node = get(bp_elems[node + PATH_LINK], ENTRY_ID) * SUBBLOCK_WORDS;
        }
    }
}
