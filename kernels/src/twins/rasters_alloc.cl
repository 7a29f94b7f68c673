// Taking the blocks that `prefix` will need: each raster's head, nodes and TTPBs.

#include "skc/subgroups.h"
#include "skc/layout.h"
#include "meta.h"
#include "pool.h"

// One raster in each lane.
SKC_KERNEL skc_kernel_rasters_alloc(global uint *counters, global const uint *bp_ids, uint bp_mask, global uint *map,
                                    global uint *metas, global const uint *raster_ids, uint count SKC_PINS) {
    SKC_BEGIN(sg);
    const uint BLOCK_TTPBS = BLOCK_SUBBLOCKS / TTPB_SUBBLOCKS;
    uint raster = sg.lane + sg.index * 16;
    bool valid = raster < count;
    uint meta = meta_of(raster);
    uint ttpks = valid ? metas[meta + META_NODES] : 0;
    uint keys = valid ? metas[meta + META_KEYS] + ttpks : 0;
    uint nodes = (keys + RASTER_HEADER_SLOTS - 1) / RASTER_LINK_SLOT;
    uint extra = valid ? 1 + nodes + (ttpks + BLOCK_TTPBS - 1) / BLOCK_TTPBS : 0;

    uint up_to = sg_scan_inclusive_add(sg, extra);
    uint first;
    if (!take_blocks(sg, counters, sg_broadcast(sg, up_to, 15), &first) || !valid)
        return;
    uint reads = up_to - extra + first;
    metas[meta + META_BLOCKS] += extra;
    metas[meta + META_NODES] = nodes;
    metas[meta + META_KEYS] = keys;
    metas[meta_reads_of(raster)] = reads;
    map[raster_ids[raster]] = bp_ids[reads & bp_mask];
}
