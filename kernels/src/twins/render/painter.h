// What a lane keeps for its row of pixels.

// A pixel is premultiplied red, green and blue, then transmittance.
#define CLEAR_PIXEL (float4)(0.0f, 0.0f, 0.0f, 1.0f)

// What every layer needs. It stays in registers.
typedef struct {
    float4 pixels[TILE_WIDTH];
    float cover[TILE_WIDTH];
    // Premultiplied red, green, blue and alpha, unless the paint is shaded.
    float4 paint;
    bool is_shaded;
    // Whether all columns are still alike.
    bool is_flat;
    uint depth;
    // The tile's first pixel.
    uint left;
    uint top;
} Painter;

// The rest, for which Gen9 has no registers left.
typedef struct {
    float accumulator[TILE_WIDTH];
    float mask[TILE_WIDTH];
    // The paint, if it is shaded: different from pixel to pixel.
    float4 shades[TILE_WIDTH];
    float4 saved[NEAR_LEVELS][TILE_WIDTH];
    // Where the pixels lie on a gradient's ramp.
    float places[TILE_WIDTH];
    // Copies of the registers, for a rolled loop.
    float cover[TILE_WIDTH];
    float4 pixels[TILE_WIDTH];
} Shelf;

SKC_INLINE void start_painting(Painter *painter, Shelf *shelf, uint left, uint top) {
    EACH_COLUMN {
        painter->pixels[column] = CLEAR_PIXEL;
        painter->cover[column] = shelf->accumulator[column] = shelf->mask[column] = 0.0f;
    }
    painter->paint = 0.0f;
    painter->is_shaded = false;
    painter->is_flat = true;
    painter->depth = 0;
    painter->left = left;
    painter->top = top;
}

// Puts the paint on the shelf, if it is not there yet.
SKC_INLINE void shade(Painter *painter, Shelf *shelf) {
    if (!painter->is_shaded)
        EACH_COLUMN shelf->shades[column] = painter->paint;
    painter->is_shaded = true;
}

// Adds `amount` of a premultiplied colour to a pixel.
SKC_INLINE float4 added(float4 pixel, float4 color, float amount) {
    return (float4)(pixel.xyz + amount * color.xyz, pixel.w - amount * color.w);
}

// Lays `amount` of it behind the pixel.
SKC_INLINE float4 behind(float4 pixel, float4 color, float amount) { return added(pixel, color, pixel.w * amount); }

SKC_INLINE float4 color_of(float4 pixel) { return (float4)(pixel.xyz, 1.0f - pixel.w); }
