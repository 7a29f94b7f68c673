// What a lane keeps for its row of pixels.

// A pixel is premultiplied red, green and blue, then transmittance.
#define CLEAR_PIXEL (float4)(0.0f, 0.0f, 0.0f, 1.0f)

typedef struct {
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

// What differs from pixel to pixel. A plane has a word for each pixel, and a colour takes four planes.
// No lane touches another's words.
typedef struct {
    SHELVED float *cover;
    SHELVED float *accumulator;
    SHELVED float *mask;
    SHELVED float *pixels;
    // The paint, if it is shaded.
    SHELVED float *shades;
    SHELVED float *saved;
} Shelf;

SKC_INLINE float4 color_at(SHELVED float *planes, uint at) {
    return (float4)(planes[at], planes[at + PLANE_WORDS], planes[at + 2 * PLANE_WORDS], planes[at + 3 * PLANE_WORDS]);
}

SKC_INLINE void set_color(SHELVED float *planes, uint at, float4 color) {
    planes[at] = color.x, planes[at + PLANE_WORDS] = color.y;
    planes[at + 2 * PLANE_WORDS] = color.z, planes[at + 3 * PLANE_WORDS] = color.w;
}

SKC_INLINE void start_painting(Subgroup sg, Painter *painter, Shelf shelf, uint left, uint top) {
    EACH_COLUMN {
        set_color(shelf.pixels, OWN, CLEAR_PIXEL);
        shelf.cover[OWN] = shelf.accumulator[OWN] = shelf.mask[OWN] = 0.0f;
    }
    Painter start = {(float4)(0.0f), false, true, 0, left, top};
    *painter = start;
}

// Puts the paint on the shelf, if it is not there yet.
SKC_INLINE void shade(Subgroup sg, Painter *painter, Shelf shelf) {
    if (!painter->is_shaded)
        EACH_COLUMN set_color(shelf.shades, OWN, painter->paint);
    painter->is_shaded = true;
}

// Adds `amount` of a premultiplied colour to a pixel.
SKC_INLINE float4 added(float4 pixel, float4 color, float amount) {
    return (float4)(pixel.xyz + amount * color.xyz, pixel.w - amount * color.w);
}

// Lays `amount` of it behind the pixel.
SKC_INLINE float4 behind(float4 pixel, float4 color, float amount) { return added(pixel, color, pixel.w * amount); }

SKC_INLINE float4 color_of(float4 pixel) { return (float4)(pixel.xyz, 1.0f - pixel.w); }
