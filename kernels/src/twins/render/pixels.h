// Writing the tile as RGBA8 with straight alpha.

// Adding 2^23 leaves the nearest whole number in a float's low bits.
SKC_INLINE uint to_byte(float value) { return as_uint(clamped(value, 0.0f, 255.0f) + 8388608.0f) & 0xFF; }

SKC_INLINE uint to_rgba(float4 pixel) {
    float alpha = 1.0f - pixel.w;
    uint alpha_byte = to_byte(alpha * 255.0f);
    float scale = 255.0f / greater(alpha, 0.001f);
    uint rgba = to_byte(pixel.x * scale) | to_byte(pixel.y * scale) << 8 | to_byte(pixel.z * scale) << 16 | alpha_byte << 24;
    return alpha_byte == 0 ? 0 : rgba;
}

// The plane of edges is free by now, and holds the finished pixels.
SKC_INLINE void store_pixels(Subgroup sg, Args args, Painter *painter, Shelf shelf) {
    uint left = painter->left, y = sg.lane + painter->top, rgba = 0;
    if (y >= args.height)
        return;
    local uint *done = (local uint *)args.edges;
    EACH_COLUMN {
        if (column == 0 || !painter->is_flat)
            rgba = to_rgba(color_at(shelf.pixels, OWN));
        done[IN_TILE] = rgba;
    }
    global uint *first = args.pixels + ((y - args.first_row) * args.width + left);
    if (left + TILE_WIDTH <= args.width) {
        local uint *own = done + sg.lane;
        vstore8((uint8)(own[0], own[TILE_HEIGHT], own[2 * TILE_HEIGHT], own[3 * TILE_HEIGHT], own[4 * TILE_HEIGHT],
                        own[5 * TILE_HEIGHT], own[6 * TILE_HEIGHT], own[7 * TILE_HEIGHT]), 0, first);
    } else {
        EACH_COLUMN if (left + column < args.width) first[column] = done[IN_TILE];
    }
}
