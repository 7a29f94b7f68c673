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

SKC_INLINE void store_pixels(Subgroup sg, Args args, Painter *painter) {
    uint rgba[TILE_WIDTH];
    EACH_COLUMN rgba[column] = column > 0 && painter->is_flat ? rgba[0] : to_rgba(painter->pixels[column]);
    uint left = painter->left, y = sg.lane + painter->top;
    if (y >= args.height)
        return;
    global uint *first = args.pixels + ((y - args.first_row) * args.width + left);
    if (left + TILE_WIDTH <= args.width) {
        vstore8((uint8)(rgba[0], rgba[1], rgba[2], rgba[3], rgba[4], rgba[5], rgba[6], rgba[7]), 0, first);
    } else {
        EACH_COLUMN if (left + column < args.width) first[column] = rgba[column];
    }
}
