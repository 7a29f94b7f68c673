// Counts hashed values in each work-group's local bins, then adds those to the global ones.
kernel void histogram(global const uint *values, uint count, global uint *bins) {
    local uint own[256];
    own[get_local_id(0)] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint at = get_global_id(0); at < count; at += get_global_size(0))
        atomic_inc(&own[values[at] * 2654435761u >> 24]);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&bins[get_local_id(0)], own[get_local_id(0)]);
}
