// Painting one tile, from the front layer to the back. A lane has a row of its pixels.

#include "skc/subgroups.h"
#include "skc/layout.h"
#include "tts.h"

// An edge in the last column spills into one more, which nothing reads.
#define AREA_WORDS ((TILE_WIDTH + 1) * TILE_HEIGHT)
#define EACH_COLUMN _Pragma("unroll") for (uint column = 0; column < TILE_WIDTH; column++)

typedef struct {
    global const uint *commands;
    global const uint2 *ttcks;
    uint key_count;
    global const uint *bp_elems;
    global float *stack;
    uint stack_levels;
    global uint *pixels;
    uint width;
    uint height;
    local int *edges;
} Args;

#include "render/area.h"
#include "render/commands.h"
#include "render/pixels.h"

SKC_INLINE uint group_word(global const uint *groups, uint group, uint word) { return groups[group * GROUP_WORDS + word]; }

// Each turn of the loop leaves a group, enters one or paints a layer, and runs that one's commands.
SKC_KERNEL skc_kernel_render(global const uint *layers, global const uint *groups, global const uint *commands,
                             global const uint2 *ttcks, uint key_count, global const uint *tile_starts,
                             global const uint *bp_elems, global float *stack, uint stack_levels, global uint *pixels,
                             uint width, uint height, uint first_tile SKC_PINS) {
    SKC_BEGIN(sg);
    SKC_LOCAL(int, edges, AREA_WORDS);
    Args args = {commands, ttcks, key_count, bp_elems, stack, stack_levels, pixels, width, height, edges};
    uint tile = first_tile + sg.index, columns = max((width + TILE_WIDTH - 1) / TILE_WIDTH, 1u);
    uint x = tile % columns, y = tile / columns;
    Keys keys = {tile_starts[tile], put(x, TTCK_X) | put(y, TTCK_Y), 0, false};
    Painter painter;
    start_painting(sg, args, &painter);

    uint layer = next_layer(args, &keys), group = ROOT_GROUP;
    while (group != NONE) {
        Area area = {0, false};
        uint list;
        if (layer == NONE || layer > group_word(groups, group, GROUP_LAST)) {
            list = group_word(groups, group, GROUP_LEAVE);
            group = group_word(groups, group, GROUP_PARENT);
        } else {
            uint inner = layers[layer * LAYER_WORDS + LAYER_GROUP];
            if (inner == group) {
                list = layers[layer * LAYER_WORDS + LAYER_COMMANDS];
                area = gather_area(sg, args, &keys, &layer);
            } else {
                while (group_word(groups, inner, GROUP_PARENT) != group)
                    inner = group_word(groups, inner, GROUP_PARENT);
                list = group_word(groups, inner, GROUP_ENTER);
                group = inner;
            }
        }
        if (run_commands(sg, args, &painter, area, list))
            layer = NONE;
    }
    store_pixels(sg, args, &painter, x * TILE_WIDTH, y * TILE_HEIGHT);
}
