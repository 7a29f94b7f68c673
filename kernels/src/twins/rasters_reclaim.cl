// Returning rasters' blocks to the pool.

#include "skc/subgroups.h"
#include "skc/layout.h"
#include "pool.h"
#include "reclaim.h"

// Frees the blocks that each head or node lists, and that block itself once it has been read.
SKC_KERNEL skc_kernel_rasters_reclaim(global uint *bp_ids, global const uint *bp_elems, global uint *counters,
                                      uint bp_mask, global const uint *map, global const uint *handles,
                                      uint count, uint each SKC_PINS) {
    SKC_BEGIN(sg);
    Objects rasters = reserve_ring(sg, bp_elems, counters, map, handles, count, each, RASTER_BLOCKS);
    for (uint raster = 0; raster < rasters.count; raster++) {
        uint node = sg_broadcast(sg, rasters.head, raster), header = RASTER_HEADER_SLOTS;
        uint first = sg_broadcast(sg, rasters.writes, raster), blocks = sg_broadcast(sg, rasters.blocks, raster);
        uint writes = first;
        while (writes - first < blocks) {
            uint first_word = node * SUBBLOCK_WORDS;
            uint next = bp_elems[first_word + RASTER_LINK];
            uint row = 0;
            while (row < BLOCK_WORDS && writes - first < blocks - 1) {
                uint id = get(bp_elems[first_word + row + sg.lane], KEY_ID);
                bool is_no_entry = sg.lane + row == RASTER_LINK || sg.lane + row < header;
                writes = free_blocks(sg, bp_ids, bp_mask, writes, is_no_entry ? NONE : id);
                row += 2 * SUBBLOCK_WORDS;
            }
            if (sg.lane == 0)
                bp_ids[writes & bp_mask] = node;
            node = next;
            header = 0;
            writes += 1;
        }
    }
}
