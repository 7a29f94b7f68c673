// A bitonic sort of each work-group's 512 hashed keys, in local memory.
kernel void sort(global uint *keys) {
    local uint own[512];
    uint item = get_local_id(0), first = get_group_id(0) * 512;
    own[item] = keys[first + item] * 2654435761u;
    own[item + 256] = keys[first + item + 256] * 2654435761u;
    for (uint run = 2; run <= 512; run *= 2) {
        for (uint gap = run / 2; gap > 0; gap /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            uint low = 2 * item - (item & (gap - 1)), a = own[low], b = own[low + gap];
            if ((a > b) == ((low & run) == 0)) {
                own[low] = b;
                own[low + gap] = a;
            }
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    keys[first + item] = own[item];
    keys[first + item + 256] = own[item + 256];
}
