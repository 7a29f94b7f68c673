// Adding up a layer's keys in the tile to each pixel's signed area.

// A place in the tile's sorted keys.
typedef struct {
    uint next;
    // The pages begun, and the end of the last one's keys.
    uint pages;
    uint end;
    // The tile's word in a page's table, and the table's length.
    uint table_word;
    uint table_words;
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

SKC_INLINE Keys first_keys(Args args, uint x, uint y) {
    uint columns = (args.width + TILE_WIDTH - 1) / TILE_WIDTH, rows = (args.height + TILE_HEIGHT - 1) / TILE_HEIGHT;
    Keys keys = {NONE, 0, 0, y * columns + x, rows * columns + 1, put(x, TTCK_X) | put(y, TTCK_Y), 0, false};
    return keys;
}

SKC_INLINE uint layer_of(Keys *keys, uint2 key) {
    uint in_page = get(key.hi, TTCK_LAYER_HIGH) << bits_of(TTCK_LAYER_LOW) | get(key.lo, TTCK_LAYER_LOW);
    return (keys->pages - 1) * PAGE_LAYERS + in_page;
}

// Fetches one later key's subblock and layer, and a sooner one's commands.
SKC_INLINE void prefetch_keys(Args args, Keys *keys) {
    uint2 later = args.ttcks[min(keys->next + LOOK_AHEAD, keys->end - 1)];
    sg_prefetch(args.bp_elems + get(later.lo, KEY_ID) * SUBBLOCK_WORDS, SUBBLOCK_WORDS);
    sg_prefetch(args.layers + layer_of(keys, later) * LAYER_WORDS, 1);
    uint2 sooner = args.ttcks[min(keys->next + LOOK_AHEAD / 2, keys->end - 1)];
    sg_prefetch(args.commands + args.layers[layer_of(keys, sooner) * LAYER_WORDS + LAYER_COMMANDS], 1);
}

// Loads the next key, and returns its layer: NONE once the tile has no more.
SKC_INLINE uint next_layer(Args args, Keys *keys) {
    while (true) {
        if (keys->next < keys->end) {
            uint2 key = args.ttcks[keys->next];
            if (get(key.hi ^ keys->tile, TTCK_TILE) == 0) {
                prefetch_keys(args, keys);
                keys->low = key.lo;
                return layer_of(keys, key);
            }
        }
        if (keys->pages == args.pages)
            return NONE;
        uint table = keys->pages++ * keys->table_words;
        keys->next = args.tile_starts[table + keys->table_word];
        keys->end = args.tile_starts[table + keys->table_words - 1];
    }
}

// Two lanes share a TTS: one adds the area to its right in its own pixel, the other the rest of its
// height in the next.
SKC_INLINE void add_edges(Subgroup sg, Args args, uint id) {
    uint tts = args.bp_elems[id * SUBBLOCK_WORDS + (sg.lane & 7)], spill = sg.lane >> 3;
    uint x = get(tts, TTS_TX);
    int left = 2 * (x & (SUBPIXELS - 1)) + get(tts, TTS_SX);
    int share = spill == 0 ? 2 * SUBPIXELS - left : left;
    uint column = (x >> SUBPIXEL_BITS) + spill;
    if (tts != NONE && column < TILE_WIDTH)
        atomic_add(args.edges + column * TILE_HEIGHT + tts_row(tts), tts_dy(tts) * share);
}

// Takes all the keys of `layer`, which then becomes the following one.
SKC_INLINE Area gather_area(Subgroup sg, Args args, Keys *keys, uint *layer) {
    Area area = {0, false};
    uint own = *layer;
    if (!keys->edges_are_clear)
        EACH_COLUMN args.edges[IN_TILE] = 0;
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
