// Adding up a layer's keys in the tile to each pixel's signed area.

// A place in the tile's sorted keys.
typedef struct {
    uint next;
    // The tile, as in a key's high word.
    uint tile;
    // The next key's low word.
    uint low;
    bool edges_are_clear;
} Keys;

// A pixel's area is `entering` plus, if there are edges, its row's `edges` up to its column.
typedef struct {
    int entering;
    bool has_edges;
} Area;

// Loads the next key, and returns its layer: NONE once the tile has no more.
SKC_INLINE uint next_layer(Args args, Keys *keys) {
    if (keys->next >= args.key_count)
        return NONE;
    uint2 key = args.ttcks[keys->next];
    keys->low = key.lo;
    uint2 ahead = args.ttcks[min(keys->next + LOOK_AHEAD, args.key_count - 1)];
    prefetch(args.bp_elems + get(ahead.lo, KEY_ID) * SUBBLOCK_WORDS, (size_t)SUBBLOCK_WORDS);
    uint layer = get(key.hi, TTCK_LAYER_HIGH) << bits_of(TTCK_LAYER_LOW) | get(key.lo, TTCK_LAYER_LOW);
    return get(key.hi ^ keys->tile, TTCK_TILE) == 0 ? layer : NONE;
}

// Two lanes share a TTS: one adds the area to its right in its own pixel, the other the rest of its
// height in the next.
SKC_INLINE void add_edges(Subgroup sg, Args args, uint id) {
    uint tts = args.bp_elems[id * SUBBLOCK_WORDS + (sg.lane & 7)], spill = sg.lane >> 3;
    uint x = get(tts, TTS_TX);
    int left = 2 * (x & (SUBPIXELS - 1)) + get(tts, TTS_SX);
    int share = spill == 0 ? 2 * SUBPIXELS - left : left;
    uint column = (x >> SUBPIXEL_BITS) + spill;
    if (tts != NONE)
        atomic_add(args.edges + column * TILE_HEIGHT + tts_row(tts), tts_dy(tts) * share);
}

// Takes all the keys of `layer`, which then becomes the following one.
SKC_INLINE Area gather_area(Subgroup sg, Args args, Keys *keys, uint *layer) {
    Area area = {0, false};
    uint own = *layer;
    if (!keys->edges_are_clear)
        for (uint column = 0; column <= TILE_WIDTH; column++)
            args.edges[column * TILE_HEIGHT + sg.lane] = 0;
    sg_barrier(sg);
    while (*layer == own) {
        uint id = get(keys->low, KEY_ID);
        if (get(keys->low, TTCK_PREFIX) != 0) {
            area.entering += as_int(args.bp_elems[id * SUBBLOCK_WORDS + sg.lane]) * (2 * SUBPIXELS);
        } else {
            add_edges(sg, args, id);
            area.has_edges = true;
        }
        keys->next += 1;
        *layer = next_layer(args, keys);
    }
    sg_barrier(sg);
    keys->edges_are_clear = !area.has_edges;
    return area;
}
