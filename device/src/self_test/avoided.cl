// Shapes that drivers have got wrong, and that skc's own kernels avoid. Each kernel is one case, built
// alone, because a runtime may lack one of the functions.

#define CASE(name) kernel __attribute__((intel_reqd_sub_group_size(8))) void name(global const uint *in, global uint *out)
#define ITEM get_global_id(0)

#ifdef BROADCAST_64
CASE(broadcast_64) { out[ITEM] = sub_group_broadcast(upsample(in[ITEM], 1u), 3) >> 32; }
#endif

#ifdef SHUFFLE_16
CASE(shuffle_16) {
    ushort narrow = in[ITEM];
    out[ITEM] = 1;
    if (intel_sub_group_shuffle((uint)narrow, 7 - get_sub_group_local_id()) >= 0x8000)
        out[ITEM] = 2;
}
#endif

#ifdef SHUFFLE_UP
CASE(shuffle_up) { out[ITEM] = intel_sub_group_shuffle_up(~in[ITEM], in[ITEM], 2u); }
#endif

#ifdef NARROW_GROUP
CASE(narrow_group) { out[ITEM] = sub_group_reduce_add(in[ITEM]); }
#endif

#ifdef UNEVEN_LOOPS
CASE(uneven_loops) {
    uint sum = 0;
    for (uint trip = 0; trip < 9; trip++) {
        sum += sub_group_scan_inclusive_add(trip);
        if (trip == get_sub_group_id())
            break;
    }
    out[ITEM] = sum;
}
#endif

#ifdef DIFFERENT_COLLECTIVES
CASE(different_collectives) {
    if (get_sub_group_id() % 2 == 0)
        out[ITEM] = sub_group_broadcast(in[ITEM], 1);
    else
        out[ITEM] = sub_group_reduce_max(in[ITEM]);
}
#endif
