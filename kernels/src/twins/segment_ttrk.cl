// Counting each raster's blocks and keys in the cohort's sorted TTRKs.

#include "skc/subgroups.h"
#include "skc/layout.h"
#include "meta.h"
#include "pool.h"

// The three counts share a word, so that one scan serves them all. A slab cannot overflow them.
#define BLOCKS 0, 10
#define TTPKS 10, 10
#define TTRKS 20, 10

SKC_INLINE uint raster_of(uint2 key) {
    return get(key.lo, TTRK_RASTER_HIGH) << bits_of(TTRK_RASTER_LOW) | get(key.hi, TTRK_RASTER_LOW);
}

// Adds one slab's share to the meta table, which starts as zeros.
SKC_KERNEL skc_kernel_segment_ttrk(global const uint2 *ttrks, uint count, uint slab,
                                   global uint *metas SKC_PINS) {
    SKC_BEGIN(sg);
    uint start = sg.index * slab;
    uint end = min(count, start + slab);
    uint carried = 0;
    for (uint first = start; first < end; first += 8) {
        uint index = sg.lane + first;
        bool valid = index < end, has_previous = valid && index > 0, has_next = index + 1 < end;
        uint2 key = valid ? ttrks[index] : 0;
        uint2 previous = has_previous ? ttrks[index - 1] : 0;
        uint2 next = has_next ? ttrks[index + 1] : 0;

        uint raster = raster_of(key);
        bool continues = has_previous && raster_of(previous) == raster;
        uint moved = key.hi ^ previous.hi;
        bool needs_prefix = continues && get(moved, TTRK_Y) == 0 && get(moved, TTRK_X) != 0;
        uint own = valid ? put(is_block(key.lo), BLOCKS) + put(needs_prefix, TTPKS) + put(1, TTRKS) : 0;
        uint up_to = sg_scan_inclusive_add(sg, own) + carried;
        uint counts = up_to - sg_scan_inclusive_max(sg, continues ? 0 : up_to - own);
        carried = sg_broadcast(sg, counts, 7);

        uint meta = meta_of(raster);
        if (valid && !continues)
            metas[meta + META_OFFSET] = index;
        if (valid && !(has_next && raster_of(next) == raster)) {
            sg_atomic_add(sg, metas, meta + META_BLOCKS, get(counts, BLOCKS));
            sg_atomic_add(sg, metas, meta + META_NODES, get(counts, TTPKS));
            sg_atomic_add(sg, metas, meta + META_KEYS, get(counts, TTRKS));
        }
    }
}
