// Clipping lines without changing any winding inside the clip.
//
// What lies above or below is dropped. What lies to the left or right is pressed flat against that
// side, so a line becomes up to three: down one side, across, and down the other.

SKC_INLINE float4 load_clip(Args args, uint fill) {
    float4 given = as_float4(vload4(0, args.fills + fill + FILL_CLIP));
    float limit = MAX_SIDE * SUBPIXELS;
    return (float4)(clamped(given.x, 0.0f, limit), clamped(given.y, 0.0f, limit), clamped(given.z, 0.0f, limit),
                    clamped(given.w, 0.0f, limit));
}

// Level lines have no effect, wherever they lie.
SKC_INLINE bool is_cut_by(float4 line, float4 clip) {
    float x0 = line.x, y0 = line.y, x1 = line.z, y1 = line.w;
    return (y0 != y1) & ((lesser(x0, x1) < clip.x) | (lesser(y0, y1) < clip.y) | (greater(x0, x1) > clip.z) |
                         (greater(y0, y1) > clip.w));
}

// The line's `v` where its `u` is `at`, reckoned from the nearer end: the other may be very far away.
SKC_INLINE float intercept(float4 line, float at) {
    float u0 = line.x, v0 = line.y, u1 = line.z, v1 = line.w;
    bool from_start = fabs(at - u0) <= fabs(at - u1);
    float u = from_start ? u0 : u1, v = from_start ? v0 : v1;
    return clamped(v + (at - u) / (u1 - u0) * (v1 - v0), lesser(v0, v1), greater(v0, v1));
}

SKC_INLINE int4 rounded(float x0, float y0, float x1, float y1) { return convert_int4(rint((float4)(x0, y0, x1, y1))); }

// Puts the `parts` that a line becomes in the lane's edges, in whole subpixels. With one part, the line
// must not be cut by the clip.
SKC_INLINE void clip_line(local int4 *edges, float4 line, float4 clip, uint parts) {
    float x0 = line.x, y0 = line.y, x1 = line.z, y1 = line.w;
    float left = clip.x, top = clip.y, right = clip.z, bottom = clip.w;
    float start_y = clamped(y0, top, bottom), end_y = clamped(y1, top, bottom);
    if (parts == 1) {
        edges[0] = rounded(clamped(x0, left, right), start_y, clamped(x1, left, right), end_y);
        return;
    }
    float start_x = start_y == y0 ? x0 : intercept(line.yxwz, start_y);
    float end_x = end_y == y1 ? x1 : intercept(line.yxwz, end_y);
    float enter_x = clamped(start_x, left, right), leave_x = clamped(end_x, left, right);
    float low = lesser(start_y, end_y), high = greater(start_y, end_y);
    float enter_y = enter_x == start_x ? start_y : clamped(intercept(line, enter_x), low, high);
    float leave_y = leave_x == end_x ? end_y : clamped(intercept(line, leave_x), low, high);
    edges[0] = rounded(enter_x, start_y, enter_x, enter_y);
    edges[16] = rounded(enter_x, enter_y, leave_x, leave_y);
    edges[32] = rounded(leave_x, leave_y, leave_x, end_y);
}

// Whether a curve lies wholly beyond one side of the clip. Its chord then has the same effect.
SKC_INLINE bool is_beyond(Curves curves, float4 clip) {
    float3 controls[4] = {curves.c0, curves.c1, curves.c2, curves.c3};
    bool left = true, above = true, right = true, below = true;
#pragma unroll
    for (uint at = 0; at < 4; at++) {
        float x = controls[at].x, y = controls[at].y, w = controls[at].z;
        left &= x < clip.x * w, above &= y < clip.y * w, right &= x > clip.z * w, below &= y > clip.w * w;
    }
    return left || above || right || below;
}
