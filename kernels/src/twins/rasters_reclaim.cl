// Returning rasters' blocks to the pool.

#include "skc/subgroups.h"
#include "skc/layout.h"
#include "pool.h"
#include "reclaim.h"

// The head owns itself, and every other block has one key or link that owns it.
SKC_KERNEL skc_kernel_rasters_reclaim(global uint *bp_ids, global const uint *bp_elems, global uint *counters,
                                      uint bp_mask, global const uint *map, global const uint *handles,
                                      uint count SKC_PINS) {
    SKC_BEGIN(sg);
    Objects rasters = reserve_ring(sg, bp_elems, counters, map, handles, count, RASTER_BLOCKS);
    for (uint raster = 0; raster < rasters.count; raster++) {
        uint head = sg_broadcast(sg, rasters.head, raster);
        uint first = sg_broadcast(sg, rasters.writes, raster), blocks = sg_broadcast(sg, rasters.blocks, raster);
        if (sg.lane == 0)
            bp_ids[first & bp_mask] = head;

        uint node = head * SUBBLOCK_WORDS, row = 0, writes = first + 1;
        uint header_slots = RASTER_HEADER_SLOTS;
        while (writes - first < blocks) {
            uint id = sg.lane < header_slots ? NONE : get(bp_elems[node + row + sg.lane], KEY_ID);
            writes = free_blocks(sg, bp_ids, bp_mask, writes, id);
            header_slots = 0;
            row = (row + 2 * SUBBLOCK_WORDS) % BLOCK_WORDS;
            if (row == 0)
                node = bp_elems[node + RASTER_LINK] * SUBBLOCK_WORDS;
        }
    }
}
