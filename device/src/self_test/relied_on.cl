// What kernels built on skc/subgroups.h rely on. Each case writes one word for each work-item.

#include "skc/subgroups.h"

SKC_KERNEL skc_kernel_self_test(global const uint *in, global uint *out, global uint *counters SKC_PINS) {
    SKC_BEGIN(sg);
    SKC_LOCAL(uint, shared, SKC_WIDTH);
    uint item = sg.index * SKC_WIDTH + sg.lane, value = in[item];
    out += item * 16;

    out[0] = sg_broadcast(sg, value, sg.index % SKC_WIDTH);
    out[1] = sg_shuffle4(sg, (uint4)(0, 0, 0, value), value % SKC_WIDTH).w;
    out[2] = sg_scan_inclusive_add(sg, value);
    out[3] = sg_scan_inclusive_max(sg, value);
    out[4] = sg_ballot(sg, value & 1);
    out[5] = sg_any(sg, value % 16 == 0);

    shared[sg.lane] = 0;
    sg_barrier(sg);
    atomic_add(shared + value % 4, 1);
    sg_barrier(sg);
    out[6] = shared[sg.lane % 4];
    out[7] = sg_atomic_add(sg, counters, 1 + item, value);
    sg_atomic_add(sg, counters, 0, 1);

    uint sum = 0;
    for (uint trip = 0; trip < 9; trip++) {
        sum += sg_scan_inclusive_add(sg, trip);
        if (trip == sg.index % 5)
            break;
    }
    out[8] = sum;
    out[9] = sg.index % 3 == 0 ? sg_broadcast(sg, value, 1) : value;

    float a = as_float(value >> 9 | 0x3F800000), b = as_float(value * 3 >> 9 | 0x41000000);
    out[10] = as_uint(a / b);
    out[11] = as_uint(sqrt(b));
    out[12] = as_uint(a * b - b);
    out[13] = as_uint(as_float(value >> 10) * a);
}
