// Painting tiles, from the front layer to the back. A lane has a row of a tile's pixels.

#include "skc/subgroups.h"
#include "skc/layout.h"
#include "tts.h"

#define TILE_PIXELS (TILE_WIDTH * TILE_HEIGHT)
#define COLUMN_LOOP for (uint column = 0; column < TILE_WIDTH; column++)
// In such a loop, the lane's pixel in a plane of local memory.
#define IN_TILE (column * TILE_HEIGHT + sg.lane)

// Where a lane keeps its row of pixels. NVIDIA's GPUs have registers for it. Gen9 has too few, even for
// the addresses in an unrolled loop.
#ifdef SKC_PTX
#define SHELVED private
#define PLANES(name, count) float name[(count) * PLANE_WORDS]
#define PLANE_WORDS TILE_WIDTH
#define OWN column
#define EACH_COLUMN _Pragma("unroll") COLUMN_LOOP
#else
#define SHELVED local
#define PLANES(name, count) SKC_LOCAL(float, name, (count) * PLANE_WORDS)
#define PLANE_WORDS TILE_PIXELS
#define OWN IN_TILE
#define EACH_COLUMN _Pragma("unroll 1") COLUMN_LOOP
#endif

typedef struct {
    global const uint *layers;
    global const uint *groups;
    global const uint *commands;
    global const uint2 *ttcks;
    global const uint *tile_starts;
    uint pages;
    global const uint *bp_elems;
    global float *stack;
    uint stack_levels;
    global uint *pixels;
    uint width;
    uint height;
    uint first_row;
    local int *edges;
} Args;

#include "render/area.h"
#include "render/painter.h"
#include "render/stack.h"
#include "render/gradient.h"
#include "render/mix.h"
#include "render/commands.h"
#include "render/pixels.h"

SKC_INLINE uint group_word(Args args, uint group, uint word) { return args.groups[group * GROUP_WORDS + word]; }

// Each turn of the loop leaves a group, enters one or paints a layer, and runs that one's commands.
SKC_INLINE void render_tile(Subgroup sg, Args args, Shelf shelf, uint x, uint y) {
    Keys keys = first_keys(args, x, y);
    Painter painter;
    start_painting(sg, &painter, shelf, x * TILE_WIDTH, y * TILE_HEIGHT);

    uint layer = next_layer(args, &keys), group = ROOT_GROUP;
    while (group != NONE) {
        Area area = {0, false};
        uint list;
        if (layer == NONE || layer > group_word(args, group, GROUP_LAST)) {
            list = group_word(args, group, GROUP_LEAVE);
            group = group_word(args, group, GROUP_PARENT);
        } else {
            uint inner = args.layers[layer * LAYER_WORDS + LAYER_GROUP];
            if (inner == group) {
                list = args.layers[layer * LAYER_WORDS + LAYER_COMMANDS];
                area = gather_area(sg, args, &keys, &layer);
            } else {
                while (group_word(args, inner, GROUP_PARENT) != group) {
                    uint jump = group_word(args, inner, GROUP_JUMP);
                    inner = jump > group ? jump : group_word(args, inner, GROUP_PARENT);
                }
                list = group_word(args, inner, GROUP_ENTER);
                group = inner;
            }
        }
        Next next = run_commands(sg, args, &painter, shelf, area, list);
        if (next == LEAVE_GROUPS)
            layer = NONE;
        if (next == FINISH)
            group = NONE;
    }
    store_pixels(sg, args, &painter, shelf);
}

// The launch paints `tiles`, in rows of `columns` from (`left`, `top`); each subgroup a `run` of them.
SKC_KERNEL skc_kernel_render(global const uint *layers, global const uint *groups, global const uint *commands,
                             global const uint2 *ttcks, global const uint *tile_starts, uint pages,
                             global const uint *bp_elems, global float *stack, uint stack_levels, global uint *pixels,
                             uint width, uint height, uint first_row, uint left, uint top, uint columns, uint tiles,
                             uint run SKC_PINS) {
    SKC_BEGIN(sg);
    SKC_LOCAL(int, edges, TILE_PIXELS);
    PLANES(cover, 1);
    PLANES(accumulator, 1);
    PLANES(mask, 1);
    PLANES(painted, 4);
    PLANES(shades, 4);
    PLANES(saved, 4 * NEAR_LEVELS);
    Shelf shelf = {cover, accumulator, mask, painted, shades, saved};
    Args args = {layers,       groups, commands, ttcks,  tile_starts, pages, bp_elems, stack,
                 stack_levels, pixels, width,    height, first_row,   edges};
    uint first = sg.index * run;
    for (uint tile = first; tile < min(first + run, tiles); tile++)
        render_tile(sg, args, shelf, left + tile % max(columns, 1u), top + tile / max(columns, 1u));
}
