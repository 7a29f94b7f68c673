#include "skc/subgroups.h"

// Appends the values that are not zero to `kept`, with one atomic for each subgroup.
SKC_KERNEL skc_kernel_compact(global const uint *values, uint count, global uint *kept, global uint *total SKC_PINS) {
    SKC_BEGIN(sg);
    uint index = sg.lane + sg.index * 8;
    uint value = index < count ? values[index] : 0;
    uint rank = sg_scan_inclusive_add(sg, value != 0);
    uint wanted = sg_broadcast(sg, rank, 7);
    uint first = sg_broadcast(sg, sg.lane == 0 ? sg_atomic_add(sg, total, 0, wanted) : 0, 0);
    if (value != 0)
        kept[rank + first - 1] = value;
}
