// Putting a raster on the surface: a TTCK for each tile that one of its keys covers there.

#include "skc/subgroups.h"
#include "skc/layout.h"
#include "expansion.h"
#include "pool.h"

// Whether a TTPB is not all zeros. The inside of a stroked outline is.
SKC_INLINE bool winds(global const uint *bp_elems, uint id) {
    global const uint4 *sums = (global const uint4 *)(bp_elems + id * SUBBLOCK_WORDS);
    uint4 bits = sums[0] | sums[1] | sums[2] | sums[3];
    return (bits.x | bits.y | bits.z | bits.w) != 0;
}

SKC_INLINE uint head_of(global const uint *cmds, global const uint *map, uint command) {
    return map[cmds[command * PLACE_WORDS + PLACE_RASTER]];
}

// Takes the raster's slots sixteen at a time: half a node.
SKC_KERNEL skc_kernel_place(global const uint *bp_elems, global uint *counters, global uint2 *ttcks, uint capacity,
                            global const uint *cmds, global const uint *map, uint count SKC_PINS) {
    SKC_BEGIN(sg);
    uint command = sg.index * PLACE_WORDS;
    uint layer = cmds[command + PLACE_LAYER];
    int offset_x = as_int(cmds[command + PLACE_X]);
    int offset_y = as_int(cmds[command + PLACE_Y]);
    int4 clip = as_int4(vload4(0, cmds + command + PLACE_CLIP));
    uint node = head_of(cmds, map, sg.index);
    // Rasters lie all over the pool, and most are so small that waiting for them is most of the work.
    if (sg.index + LOOK_AHEAD < count) {
        prefetch_block(bp_elems, head_of(cmds, map, sg.index + LOOK_AHEAD));
        uint sooner = head_of(cmds, map, sg.index + LOOK_AHEAD / 2) * SUBBLOCK_WORDS;
        prefetch_block(bp_elems, bp_elems[sooner + RASTER_HEADER_SLOTS + 1]);
    }
    uint keys_left = bp_elems[node * SUBBLOCK_WORDS + RASTER_KEYS];

    uint first_slot = RASTER_HEADER_SLOTS, part = 0;
    while (keys_left > 0) {
        if (part == 0 && keys_left > RASTER_LINK_SLOT)
            prefetch_block(bp_elems, bp_elems[node * SUBBLOCK_WORDS + RASTER_LINK]);
        uint slot = sg.lane + 16 * part;
        uint word = (slot & ~7u) + slot + node * SUBBLOCK_WORDS;
        uint low = bp_elems[word], high = bp_elems[word + 8];
        uint end_slot = min(min(first_slot + min(keys_left, 16u), 16 * part + 16), RASTER_LINK_SLOT);
        uint id = get(low, KEY_ID), is_prefix = get(low, TTXK_PREFIX);

        uint span = get(high, TTPK_SPAN_HIGH) << bits_of(TTPK_SPAN_LOW) | get(low, TTPK_SPAN_LOW);
        int x = (int)get(high, TTXK_X) + offset_x, y = (int)get(high, TTXK_Y) + offset_y;
        int left = max(x, clip.x), right = min(x + (int)span + 1, clip.z);
        bool shows = slot >= first_slot && slot < end_slot && left < right && y >= clip.y && y < clip.w;
        bool matters = shows && (!is_prefix || winds(bp_elems, id));

        low = id | put(is_prefix, TTCK_PREFIX) | put(layer, TTCK_LAYER_LOW);
        high = put(left, TTCK_X) | put(y, TTCK_Y) | put(layer >> bits_of(TTCK_LAYER_LOW), TTCK_LAYER_HIGH);
        Expansion tiles = expand(sg, matters ? right - left : 0);
        uint first_key = reserve(sg, counters, COUNTER_KEYS, tiles.total);
        uint to_write = keys_fit(sg, counters, first_key, tiles.total, capacity) ? tiles.total : 0;
        for (uint first = 0; first < to_write; first += 16) {
            Items item = items(sg, tiles, first);
            uint2 key = sg_shuffle4(sg, (uint4)(low, high, 0, 0), item.source).xy;
            if (item.valid)
                ttcks[first_key + first + sg.lane] = (uint2)(key.lo, key.hi + put(item.number, TTCK_X));
        }

        keys_left -= end_slot - first_slot;
        part ^= 1;
        first_slot = 16 * part;
        if (part == 0)
            node = bp_elems[node * SUBBLOCK_WORDS + RASTER_LINK];
    }
}
