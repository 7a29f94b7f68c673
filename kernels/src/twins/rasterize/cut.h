// Cutting edges at pixel borders. Any piece can be computed alone, from its number.
//
// An edge is first mirrored so that it runs towards larger `u` and `v`, and faster along `u`.

// The part of an edge within one pixel.
typedef struct {
    uint tts;
    // Its tile, as in a TTRK's high word.
    uint tile;
    // Whether it has any height, and so any effect.
    bool counts;
} Piece;

// One axis of a mirrored edge.
typedef struct {
    int start;
    int length;
    // The pixel borders strictly between the ends.
    int borders;
} Axis;

SKC_INLINE Axis axis(int from, int to) {
    int start = to < from ? -from : from, length = abs(to - from);
    Axis made = {start, length, max(((start + length - 1) >> SUBPIXEL_BITS) - (start >> SUBPIXEL_BITS), 0)};
    return made;
}

// The start of the pixel that lies `borders` further on.
SKC_INLINE int border(Axis along, int borders) { return ((along.start >> SUBPIXEL_BITS) + borders) * SUBPIXELS; }

SKC_INLINE uint piece_count(int4 edge) {
    return edge.y == edge.w ? 0 : axis(edge.x, edge.z).borders + axis(edge.y, edge.w).borders + 1;
}

// How many of the first `k` borders lie across `v`. After `k` borders the edge is in a pixel on a
// known diagonal, and where it meets that diagonal tells which. `share` is at most a half, so the
// count never rises by two, however it rounds.
SKC_INLINE int v_borders_among(Axis u, Axis v, float share, int k) {
    int u_inset = u.start & (SUBPIXELS - 1), v_inset = v.start & (SUBPIXELS - 1);
    int to_diagonal = (k + 1) * SUBPIXELS - u_inset - v_inset;
    int along_v = (int)((float)to_diagonal * share);
    return min(max((along_v + v_inset) >> SUBPIXEL_BITS, max(k - u.borders, 0)), min(k, v.borders));
}

// Where the edge crosses its `k`th border, given how many lay across `v` before and after it.
SKC_INLINE int2 crossing(Axis u, Axis v, int k, int before, int after) {
    int corner_u = border(u, k - after), corner_v = border(v, after);
    bool across_v = after > before;
    float travelled = across_v ? corner_v - v.start : corner_u - u.start;
    float rise = across_v ? u.length : v.length;
    float run = max(across_v ? v.length : u.length, 1);
    int other = (int)rint(travelled * rise / run);
    return (int2)(across_v ? clamp(u.start + other, corner_u, corner_u + SUBPIXELS) : corner_u,
                  across_v ? corner_v : clamp(v.start + other, corner_v, corner_v + SUBPIXELS));
}

SKC_INLINE Piece encode(int2 start, int2 end, bool valid) {
    const uint ACROSS = TILE_WIDTH * SUBPIXELS, DOWN = TILE_HEIGHT * SUBPIXELS;
    uint x = min(start.x, end.x), y = min(start.y, end.y);
    int dy = end.y - start.y;
    uint tts = put(x % ACROSS, TTS_TX) | put(abs(end.x - start.x), TTS_SX) | put(y % DOWN, TTS_TY) |
               put(dy > 0 ? dy - 1 : dy, TTS_DY);
    Piece piece = {tts, put(x / ACROSS, TTRK_X) | put(y / DOWN, TTRK_Y), valid && dy != 0};
    return piece;
}

SKC_INLINE Piece piece_of(local int4 *edges, Items item) {
    int4 edge = edges[item.source];
    int x0 = edge.x, y0 = edge.y, x1 = edge.z, y1 = edge.w;
    bool steep = abs(y1 - y0) > abs(x1 - x0);
    Axis u = axis(steep ? y0 : x0, steep ? y1 : x1);
    Axis v = axis(steep ? x0 : y0, steep ? x1 : y1);
    float share = (float)v.length / (float)(u.length + v.length);

    int k = item.number;
    int previous = v_borders_among(u, v, share, k - 1);
    int current = v_borders_among(u, v, share, k);
    int next = v_borders_among(u, v, share, k + 1);
    bool is_first = k == 0, is_last = k == u.borders + v.borders;
    int2 start = is_first ? (int2)(u.start, v.start) : crossing(u, v, k, previous, current);
    int2 end = is_last ? (int2)(u.start + u.length, v.start + v.length) : crossing(u, v, k + 1, current, next);

    // Clipped coordinates are never negative, so the absolute value undoes the mirror.
    return encode(as_int2(abs(steep ? start.yx : start)), as_int2(abs(steep ? end.yx : end)), item.valid);
}
