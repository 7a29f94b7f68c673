// Shading the paint: each pixel's centre has a place on a ramp of colours.

// Brings a place to between 0 and 1. A NaN gives 0.
SKC_INLINE float spread_out(float place, uint spread) {
    if (spread == SPREAD_REPEAT)
        place = place - floor(place);
    if (spread == SPREAD_REFLECT)
        place = fabs(place - 2.0f * rint(place * 0.5f));
    return clamped(place, 0.0f, 1.0f);
}

SKC_INLINE void place_linearly(Args args, Shelf *shelf, float x, float y, uint spread, uint operands) {
    float3 line = as_float3(vload3(0, args.commands + operands));
    EACH_COLUMN_IN_TURN shelf->places[column] = spread_out((x + column) * line.x + (y * line.y + line.z), spread);
}

// Solves cone * t^2 - 2 * b * t + c = 0 in a way that stays accurate as `cone` nears 0.
SKC_INLINE void place_radially(Args args, Shelf *shelf, float x, float y, uint spread, uint operands) {
    float3 across = as_float3(vload3(0, args.commands + operands)), down = as_float3(vload3(1, args.commands + operands));
    float4 circles = as_float4(vload4(0, args.commands + operands + 6));
    float shift = circles.x, radius = circles.y, growth = circles.z, cone = circles.w;
    EACH_COLUMN_IN_TURN {
        float u = (x + column) * across.x + (y * across.y + across.z), v = (x + column) * down.x + (y * down.y + down.z);
        float b = u * shift + radius * growth, c = u * u + v * v - radius * radius;
        float square = b * b - c * cone, root = sqrt(greater(square, 0.0f));
        float q = b < 0.0f ? b - root : b + root;
        float near = c / q, far = cone == 0.0f ? near : q * (1.0f / cone);
        float high = greater(near, far), place = high * growth + radius >= 0.0f ? high : lesser(near, far);
        bool is_reached = square >= 0.0f && place * growth + radius >= 0.0f;
        shelf->places[column] = is_reached ? spread_out(place, spread) : RAMP_OUTSIDE;
    }
}

SKC_INLINE float interval_start(Args args, uint ramp, uint interval) {
    return as_float(args.commands[ramp + interval * INTERVAL_WORDS + INTERVAL_START]);
}

// Visits only the intervals that the lane's row spans. (The port's lanes share one range: the tile's.)
SKC_INLINE void look_up(Args args, Shelf *shelf, uint ramp, uint intervals, float opacity) {
    float least = RAMP_OUTSIDE, most = 0.0f;
    EACH_COLUMN_IN_TURN {
        least = lesser(shelf->places[column], least);
        most = greater(shelf->places[column], most);
    }

    uint first = 0;
    for (uint left = intervals; left > 1; left -= left / 2)
        first += interval_start(args, ramp, first + left / 2) <= least ? left / 2 : 0;
    for (uint interval = first; interval < intervals; interval++) {
        float start = interval_start(args, ramp, interval);
        if (start > most)
            break;
        global const uint *record = args.commands + ramp + interval * INTERVAL_WORDS;
        float4 color = as_float4(vload4(0, record + INTERVAL_COLOR)), slope = as_float4(vload4(0, record + INTERVAL_SLOPE));
        EACH_COLUMN_IN_TURN {
            float along = shelf->places[column] - start;
            float4 straight = along * slope + color;
            float alpha = straight.w * opacity;
            if (shelf->places[column] >= start)
                shelf->shades[column] = (float4)(straight.xyz * alpha, alpha);
        }
    }
}

SKC_INLINE void shade_gradient(Subgroup sg, Args args, Painter *painter, Shelf *shelf, bool is_radial, uint operands) {
    uint spread = args.commands[operands], ramp = args.commands[operands + 1], intervals = args.commands[operands + 2];
    float x = painter->left + 0.5f, y = (sg.lane + painter->top) + 0.5f;
    if (is_radial)
        place_radially(args, shelf, x, y, spread, operands + 4);
    else
        place_linearly(args, shelf, x, y, spread, operands + 4);
    look_up(args, shelf, ramp, intervals, as_float(args.commands[operands + 3]));
    painter->is_shaded = true;
    painter->is_flat = false;
}
