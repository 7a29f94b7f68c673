// Turning a batch of segments into subblocks of TTS, each with a key: the segments are flattened to
// lines, which are clipped, cut at pixel borders and packed by tile. A batch fills only half of the
// lanes, but its lines and pieces, which are most of the work, fill them all.

#include "skc/subgroups.h"
#include "skc/layout.h"
#include "expansion.h"
#include "pool.h"

typedef struct {
    global uint *counters;
    global uint *bp_elems;
    global const uint *bp_ids;
    uint bp_mask;
    global uint2 *ttrks;
    uint capacity;
    global const uint *fills;
    global const uint2 *cmds;
    uint count;
    local uint *staged;
    local uint *tiles;
    local float4 *curves;
    local int4 *edges;
} Args;

#include "rasterize/segments.h"
#include "rasterize/flatten.h"
#include "rasterize/clip.h"
#include "rasterize/cut.h"
#include "rasterize/pack.h"

// Packs the pieces of one batch.
SKC_INLINE void rasterize_batch(Subgroup sg, Args args, Packer *packer, uint entry, uint fill, uint only) {
    uint tag = get(args.bp_elems[entry], ENTRY_TAG);
    if (only != NONE && only != tag)
        return;
    Curves curves = load_curves(sg, args, tag, entry, fill);
    float4 clip = load_clip(args, fill);
    uint count = tag == TAG_LINE || is_beyond(curves, clip) ? 1 : line_count(curves);
    put_aside(sg, args, curves, count);
    sg_barrier(sg);

    Expansion lines = expand(sg, sg.lane < SUBBLOCK_WORDS ? count : 0);
    uint round = 0;
    for (uint first_line = 0; first_line < lines.total; first_line += 16) {
        float4 line = tag == TAG_LINE ? own_chord(sg, args) : flatten(sg, args, lines, first_line);
        uint parts = sg_any(sg, is_cut_by(line, clip)) ? 3 : 1;
        sg_barrier(sg);
        clip_line(args.edges + sg.lane, line, clip, parts);
        sg_barrier(sg);
        for (uint part = 0; part < parts; part++) {
            local int4 *edges = args.edges + 16 * part;
            Expansion pieces = expand(sg, piece_count(edges[sg.lane]));
            for (uint first_piece = 0; first_piece < pieces.total; first_piece += 16) {
                if (is_own_turn(packer, round)) {
                    Piece piece = piece_of(edges, items(sg, pieces, first_piece));
                    pack(sg, args, packer, piece);
                }
                round += 1;
            }
        }
        if (packer->hopeless)
            break;
    }
}

// Commands of one fill whose list entries lie in the same `each` words make a run, and share their blocks.
// So the blocks that a fill takes do not depend on where its commands lie.
SKC_INLINE ulong run_of(Args args, uint each, uint command) {
    return upsample(args.cmds[command].hi, args.cmds[command].lo & ~(each - 1));
}

// Takes the runs that start in its `each` commands. `only` may name the only type to draw.
SKC_INLINE void rasterize(Subgroup sg, Args args, uint each, uint only) {
    uint next = sg.index * each, end = min(args.count, next + each);
    while (next > 0 && next < end && run_of(args, each, next) == run_of(args, each, next - 1))
        next += 1;
    clear_staged(sg, args);
    while (next < end) {
        ulong run = run_of(args, each, next);
        uint fill = (uint)(run >> 32) * FILL_WORDS;
        Packer packer = start_packing(args, fill);
        while (next < args.count && run_of(args, each, next) == run) {
            prefetch_batches(args, next);
            rasterize_batch(sg, args, &packer, args.cmds[next].lo, fill, only);
            next += 1;
        }
        finish_packing(sg, args, &packer);
    }
}

#define VARIANT(name, only)                                                                                    \
    SKC_KERNEL name(global uint *counters, global uint *bp_elems, global const uint *bp_ids, uint bp_mask,     \
                    global uint2 *ttrks, uint capacity, global const uint *fills,                              \
                    global const uint2 *cmds, uint count, uint each SKC_PINS) {                                \
        SKC_BEGIN(sg);                                                                                         \
        SKC_LOCAL(uint, staged, 256);                                                                          \
        SKC_LOCAL(uint, tiles, 32);                                                                            \
        SKC_LOCAL(float4, curves, 5 * SUBBLOCK_WORDS);                                                         \
        SKC_LOCAL(int4, edges, 3 * 16);                                                                        \
        Args args = {counters, bp_elems, bp_ids, bp_mask, ttrks, capacity, fills,                              \
                     cmds,     count,    staged, tiles,   curves, edges};                                      \
        rasterize(sg, args, each, only);                                                                       \
    }

#ifdef SKC_WANTS_rasterize_all
VARIANT(skc_kernel_rasterize_all, NONE)
#endif
#ifdef SKC_WANTS_rasterize_lines
VARIANT(skc_kernel_rasterize_lines, TAG_LINE)
#endif
#ifdef SKC_WANTS_rasterize_quads
VARIANT(skc_kernel_rasterize_quads, TAG_QUAD)
#endif
#ifdef SKC_WANTS_rasterize_cubics
VARIANT(skc_kernel_rasterize_cubics, TAG_CUBIC)
#endif
#ifdef SKC_WANTS_rasterize_rat_quads
VARIANT(skc_kernel_rasterize_rat_quads, TAG_RAT_QUAD)
#endif
#ifdef SKC_WANTS_rasterize_rat_cubics
VARIANT(skc_kernel_rasterize_rat_cubics, TAG_RAT_CUBIC)
#endif
