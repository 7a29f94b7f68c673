// Finding where each tile's keys start in the composition's sorted TTCKs.

#include "skc/subgroups.h"
#include "skc/layout.h"

// Covers one slab of a page. Tiles without keys keep the NONE that the host put there.
SKC_KERNEL skc_kernel_segment_ttck(global const uint2 *ttcks, uint count, uint slab, global uint *tile_starts,
                                   uint columns, uint first_word, uint first_key SKC_PINS) {
    SKC_BEGIN(sg);
    uint start = sg.index * slab;
    uint end = min(count, start + slab);
    for (uint first = start; first < end; first += 8) {
        uint index = sg.lane + first;
        bool valid = index < end, has_previous = valid && index > 0;
        uint high = valid ? ttcks[index].hi : 0;
        uint previous = has_previous ? ttcks[index - 1].hi : 0;
        bool starts_tile = valid && !(has_previous && get(high ^ previous, TTCK_TILE) == 0);
        if (starts_tile)
            tile_starts[get(high, TTCK_Y) * columns + get(high, TTCK_X) + first_word] = index + first_key;
    }
}
