// A parameter of every kind, for the launches in seeds.
typedef struct { char tag; int count; } pair;

kernel void numbers(global char *c, global ushort *s, constant int *i, global ulong *l, global half *h,
                    global float *f, global double *d) {
    size_t at = get_global_id(0);
    l[at] = c[at] + s[at] + i[at];
    d[at] = f[at] + vload_half(at, h);
}

kernel void values(char c, long l, float4 v, pair p, local uint *scratch, global pair *out) {
    scratch[get_local_id(0)] = c + l + v.y + p.count;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(1)].count = scratch[0];
}

kernel void take(global uint *blocks, global uint *ids, global uint *counters) {
    uint id = ids[atomic_inc(counters) % 4];
    blocks[id * 2] = get_global_id(0);
    ids[atomic_inc(counters + 1) % 4] = id;
}
