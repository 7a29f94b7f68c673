// Returning paths' blocks to the pool.

#include "skc/subgroups.h"
#include "skc/layout.h"
#include "pool.h"
#include "reclaim.h"

// Frees the blocks that each head or node lists, and that block itself once it has been read.
SKC_KERNEL skc_kernel_paths_reclaim(global uint *bp_ids, global const uint *bp_elems, global uint *counters,
                                    uint bp_mask, global const uint *map, global const uint *handles,
                                    uint count, uint each SKC_PINS) {
    SKC_BEGIN(sg);
    Objects paths = reserve_ring(sg, bp_elems, counters, map, handles, count, each, PATH_BLOCKS);
    for (uint path = 0; path < paths.count; path++) {
        uint node = sg_broadcast(sg, paths.head, path), header = PATH_ENTRIES;
        uint first = sg_broadcast(sg, paths.writes, path), blocks = sg_broadcast(sg, paths.blocks, path);
        uint writes = first;
        while (writes - first < blocks) {
            uint first_word = node * SUBBLOCK_WORDS;
            uint next = get(bp_elems[first_word + PATH_LINK], ENTRY_ID);
            uint row = header;
            while (row < BLOCK_WORDS && writes - first < blocks - 1) {
                uint id = get(bp_elems[first_word + row + sg.lane], ENTRY_ID);
                bool is_no_entry = sg.lane + row == PATH_LINK;
                writes = free_blocks(sg, bp_ids, bp_mask, writes, is_no_entry ? NONE : id);
                row += SUBBLOCK_WORDS;
            }
            if (sg.lane == 0)
                bp_ids[writes & bp_mask] = node;
            node = next;
            header = 0;
            writes += 1;
        }
    }
}
