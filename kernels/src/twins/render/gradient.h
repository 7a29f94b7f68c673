// Shading the paint: each pixel's centre has a place on a ramp of colours.

// Brings a place to between 0 and 1. A NaN gives 0.
SKC_INLINE float spread_out(float place, uint spread) {
    if (spread == SPREAD_REPEAT)
        place = place - floor(place);
    if (spread == SPREAD_REFLECT)
        place = fabs(place - 2.0f * rint(place * 0.5f));
    return clamped(place, 0.0f, 1.0f);
}

SKC_INLINE float place_linearly(Args args, float x, float y, uint spread, uint operands) {
    float3 line = as_float3(vload3(0, args.commands + operands));
    return spread_out(x * line.x + (y * line.y + line.z), spread);
}

// Solves cone * t^2 - 2 * b * t + c = 0 in a way that stays accurate as `cone` nears 0.
SKC_INLINE float place_radially(Args args, float x, float y, uint spread, uint operands) {
    float3 across = as_float3(vload3(0, args.commands + operands)), down = as_float3(vload3(1, args.commands + operands));
    float4 circles = as_float4(vload4(0, args.commands + operands + 6));
    float shift = circles.x, radius = circles.y, growth = circles.z, cone = circles.w;
    float u = x * across.x + (y * across.y + across.z), v = x * down.x + (y * down.y + down.z);
    float b = u * shift + radius * growth, c = u * u + v * v - radius * radius;
    float square = b * b - c * cone, root = sqrt(greater(square, 0.0f));
    float q = b < 0.0f ? b - root : b + root;
    float near = c / q, far = cone == 0.0f ? near : q * (1.0f / cone);
    float high = greater(near, far), place = high * growth + radius >= 0.0f ? high : lesser(near, far);
    bool is_reached = square >= 0.0f && place * growth + radius >= 0.0f;
    return is_reached ? spread_out(place, spread) : RAMP_OUTSIDE;
}

SKC_INLINE float interval_start(Args args, uint ramp, uint interval) {
    return as_float(args.commands[ramp + interval * INTERVAL_WORDS + INTERVAL_START]);
}

// Takes the last interval that starts at or before the place.
SKC_INLINE float4 look_up(Args args, float place, uint ramp, uint intervals, float opacity) {
    uint interval = 0;
    for (uint left = intervals; left > 1; left -= left / 2)
        interval += interval_start(args, ramp, interval + left / 2) <= place ? left / 2 : 0;
    global const uint *record = args.commands + ramp + interval * INTERVAL_WORDS;
    float4 color = as_float4(vload4(0, record + INTERVAL_COLOR)), slope = as_float4(vload4(0, record + INTERVAL_SLOPE));
    float4 straight = (place - interval_start(args, ramp, interval)) * slope + color;
    float alpha = straight.w * opacity;
    return (float4)(straight.xyz * alpha, alpha);
}

SKC_INLINE void shade_gradient(Subgroup sg, Args args, Painter *painter, Shelf shelf, bool is_radial, uint operands) {
    uint4 common = vload4(0, args.commands + operands);
    uint spread = common.x, ramp = common.y, intervals = common.z;
    _Pragma("unroll 1") COLUMN_LOOP {
        float x = (painter->left + column) + 0.5f, y = (sg.lane + painter->top) + 0.5f;
        float place = is_radial ? place_radially(args, x, y, spread, operands + 4) : place_linearly(args, x, y, spread, operands + 4);
        set_color(shelf.shades, OWN, look_up(args, place, ramp, intervals, as_float(common.w)));
    }
    painter->is_shaded = true;
    painter->is_flat = false;
}
