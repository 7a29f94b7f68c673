// Loading a batch: every type of segment becomes a rational cubic curve, in subpixels.

typedef struct {
    // The ends: x0, y0, x1, y1. Neighbours compute a shared end alike, which keeps outlines watertight.
    float4 chord;
    // x and y, each times the weight; then the weight.
    float3 c0, c1, c2, c3;
} Curves;

// Walks a batch's subblocks.
typedef struct {
    uint entry;
    uint id;
    bool in_block;
} Cursor;

SKC_INLINE float next_subblock(Subgroup sg, Args args, Cursor *cursor) {
    if (!cursor->in_block) {
        if (cursor->entry % BLOCK_WORDS == PATH_LINK)
            cursor->entry = get(args.bp_elems[cursor->entry], ENTRY_ID) * SUBBLOCK_WORDS;
        cursor->id = get(args.bp_elems[cursor->entry], ENTRY_ID);
        cursor->entry += 1;
    }
    uint value = sg.lane >= SUBBLOCK_WORDS ? 0 : args.bp_elems[cursor->id * SUBBLOCK_WORDS + sg.lane];
    cursor->id += 1;
    cursor->in_block = cursor->id % BLOCK_SUBBLOCKS != 0;
    return as_float(value);
}

// The next control point on the surface: x, y, and the perspective divisor.
SKC_INLINE float3 next_point(Subgroup sg, Args args, Cursor *cursor, float8 transform) {
    float sx = transform.s0, shx = transform.s1, tx = transform.s2;
    float shy = transform.s3, sy = transform.s4, ty = transform.s5;
    float x = next_subblock(sg, args, cursor);
    float y = next_subblock(sg, args, cursor);
    float w = clamped(x * transform.s6 + y * transform.s7 + 1.0f, MIN_WEIGHT, MAX_WEIGHT);
    return (float3)(clamped((x * sx + y * shx + tx) / w, -MAX_COORDINATE, MAX_COORDINATE),
                    clamped((x * shy + y * sy + ty) / w, -MAX_COORDINATE, MAX_COORDINATE), w);
}

// Unused lanes hold 0, and count as plain curves.
SKC_INLINE float next_weight(Subgroup sg, Args args, Cursor *cursor) {
    float weight = next_subblock(sg, args, cursor);
    return weight > 0.0f ? clamped(weight, MIN_WEIGHT, MAX_WEIGHT) : 1.0f;
}

SKC_INLINE float3 weighted(float3 point) { return (float3)(point.x * point.z, point.y * point.z, point.z); }

SKC_INLINE float3 two_thirds_towards(float3 a, float3 b) { return a + (b - a) * 0.6666667f; }

SKC_INLINE Curves load_curves(Subgroup sg, Args args, uint tag, uint entry, uint fill) {
    bool is_quad = tag == TAG_QUAD || tag == TAG_RAT_QUAD;
    float8 transform = as_float8(vload8(0, args.fills + fill + FILL_TRANSFORM));
    Cursor cursor = {entry, 0, false};

    float3 p0 = next_point(sg, args, &cursor, transform);
    float3 p1 = next_point(sg, args, &cursor, transform);
    float3 p2 = tag == TAG_LINE || is_quad ? p1 : next_point(sg, args, &cursor, transform);
    float3 p3 = tag == TAG_LINE ? p1 : next_point(sg, args, &cursor, transform);
    if (tag >= TAG_RAT_QUAD)
        p1.z *= next_weight(sg, args, &cursor);
    if (tag == TAG_RAT_CUBIC)
        p2.z *= next_weight(sg, args, &cursor);

    Curves curves = {(float4)(p0.xy, p3.xy), weighted(p0), weighted(p1), weighted(p2), weighted(p3)};
    if (is_quad) {
        curves.c2 = two_thirds_towards(curves.c3, curves.c1);
        curves.c1 = two_thirds_towards(curves.c0, curves.c1);
    }
    return curves;
}

// Fetches one later command's list entry, and a sooner one's segments.
SKC_INLINE void prefetch_batches(Args args, uint command) {
    if (command + 2 < args.count) {
        sg_prefetch(args.bp_elems + args.cmds[command + 2].lo, 1);
        prefetch_block(args.bp_elems, get(args.bp_elems[args.cmds[command + 1].lo], ENTRY_ID));
    }
}
