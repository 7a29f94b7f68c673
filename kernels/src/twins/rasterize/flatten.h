// Replacing curves by lines.

SKC_INLINE float norm(float x, float y) { return sqrt(x * x + y * y); }

// A control point as seen from the curve's start.
SKC_INLINE float3 from_start(float3 control, float4 chord) {
    return (float3)(control.xy - chord.xy * control.z, control.z);
}

SKC_INLINE float distance_to(float3 control) { return norm(control.x, control.y) / control.z; }

// Bounds the second derivative near three control points, for a curve within `radius` of its start.
SKC_INLINE float bend(float3 a, float3 b, float3 c, float radius) {
    float3 second = a - b + (c - b);
    return norm(second.x, second.y) + radius * fabs(second.z);
}

// Wang's formula, in Zheng and Sederberg's form for rational curves.
SKC_INLINE uint line_count(Curves curves) {
    float3 c0 = from_start(curves.c0, curves.chord), c1 = from_start(curves.c1, curves.chord);
    float3 c2 = from_start(curves.c2, curves.chord), c3 = from_start(curves.c3, curves.chord);
    float radius = greater(greater(distance_to(c1), distance_to(c2)), distance_to(c3));
    float most_bend = greater(bend(c0, c1, c2, radius), bend(c1, c2, c3, radius));
    float least_weight = greater(lesser(lesser(c0.z, c1.z), lesser(c2.z, c3.z)), MIN_WEIGHT);
    float count = ceil(sqrt(most_bend * 0.75f / (least_weight * FLATNESS)));
    return (int)greater(lesser(count, MAX_CURVE_LINES), 1.0f);
}

SKC_INLINE float2 point_at(Curves curves, float t) {
    float s = 1.0f - t;
    float b0 = s * s * s, b1 = s * s * t * 3.0f, b2 = s * t * t * 3.0f, b3 = t * t * t;
    float3 sum = curves.c0 * b0 + curves.c1 * b1 + (curves.c2 * b2 + curves.c3 * b3);
    float w = greater(sum.z, MIN_WEIGHT * MIN_WEIGHT);
    return (float2)(clamped(sum.x / w, -MAX_COORDINATE, MAX_COORDINATE),
                    clamped(sum.y / w, -MAX_COORDINATE, MAX_COORDINATE));
}

// Curves wait in local memory while their lines are cut: Gen9 has no registers to spare for them.
SKC_INLINE void put_aside(Subgroup sg, Args args, Curves curves, uint count) {
    if (sg.lane < SUBBLOCK_WORDS) {
        local float4 *own = args.curves + sg.lane * 5;
        own[0] = curves.chord, own[1] = (float4)(curves.c0, (int)count);
        own[2] = curves.c1.xyzz, own[3] = curves.c2.xyzz, own[4] = curves.c3.xyzz;
    }
}

SKC_INLINE float4 own_chord(Subgroup sg, Args args) { return sg.lane < SUBBLOCK_WORDS ? args.curves[sg.lane * 5] : 0.0f; }

// Sixteen of the batch's lines, from `first` on. Lanes beyond the last get a line of no length.
SKC_INLINE float4 flatten(Subgroup sg, Args args, Expansion lines, uint first) {
    Items item = items(sg, lines, first);
    local float4 *source = args.curves + item.source * 5;
    Curves curves = {source[0], source[1].xyz, source[2].xyz, source[3].xyz, source[4].xyz};
    float count = source[1].w;

    float number = (int)item.number;
    float2 start = number == 0.0f ? curves.chord.lo : point_at(curves, number / count);
    float2 end = number + 1.0f == count ? curves.chord.hi : point_at(curves, (number + 1.0f) / count);
    return (float4)(item.valid ? start : end, end);
}
