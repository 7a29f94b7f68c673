// Every subgroup function, in a kernel that leaves the width open. Each work-item has 16 results.
kernel void k(global const uint *in, global uint *out, global float *sums) {
    uint item = get_global_id(0), lane = get_sub_group_local_id(), width = get_max_sub_group_size();
    uint first = item - lane, value = in[item] * 2654435761u;
    uint2 rows = intel_sub_group_block_read2(in + 2 * first);
    uint8 exchanged = (uint8)(
        sub_group_broadcast((ulong)value << 20, 3) >> 30,
        intel_sub_group_shuffle((uint2)(value, rows.y), lane * 5 % width).y,
        intel_sub_group_shuffle_xor(value, 5),
        intel_sub_group_shuffle_up(rows.x, value, lane % 3 + 1),
        intel_sub_group_shuffle_down(value, rows.x, 3),
        sub_group_any(value % 16 == 0) != 0,
        sub_group_all(value % 16 != 0) != 0,
        get_sub_group_id() + 100 * get_num_sub_groups() + 10000 * get_sub_group_size());
    uint8 scanned = (uint8)(
        sub_group_reduce_add(value),
        sub_group_reduce_min((int)value),
        sub_group_reduce_max((long)value << 8) >> 12,
        sub_group_scan_inclusive_add((ulong)value) >> 4,
        sub_group_scan_inclusive_max(value),
        sub_group_scan_exclusive_add(value),
        sub_group_scan_exclusive_min(value),
        sub_group_scan_exclusive_max((int)value));
    sub_group_barrier(CLK_GLOBAL_MEM_FENCE);
    intel_sub_group_block_write8(out + 16 * first, exchanged);
    intel_sub_group_block_write8(out + 16 * first + 8 * width, scanned);
    sums[item] = sub_group_reduce_add(1.0f / (value % 100 + 1)) + sub_group_reduce_max((float)value / 1e9f);
}
