// Building a raster from its sorted TTRKs: a TTSK for each, and before each further tile of a row a
// TTPK whose TTPB holds the sum of dy to its left.

#include "skc/subgroups.h"
#include "skc/layout.h"
#include "meta.h"
#include "tts.h"

typedef struct {
    global const uint *bp_ids;
    global uint *bp_elems;
    uint bp_mask;
} Args;

// The raster's chain of nodes. Lanes hold the row of eight slots that is being filled.
typedef struct {
    // The ring position of the next reserved block.
    uint reads;
    uint node;
    uint slot;
    uint low;
    uint high;
    uint keys_left;
} Chain;

SKC_INLINE uint next_block(Args args, uint *reads) { return args.bp_ids[(*reads)++ & args.bp_mask]; }

// Stores the row of slots that ends before `chain->slot`, and starts an empty one.
SKC_INLINE void store_slots(Subgroup sg, Args args, Chain *chain) {
    uint row = chain->node * SUBBLOCK_WORDS + 2 * (chain->slot - 8);
    args.bp_elems[row + sg.lane] = chain->low;
    args.bp_elems[row + 8 + sg.lane] = chain->high;
    chain->low = chain->high = NONE;
}

SKC_INLINE void append(Subgroup sg, Args args, Chain *chain, uint low, uint high) {
    bool here = sg.lane == chain->slot % 8;
    chain->low = here ? low : chain->low;
    chain->high = here ? high : chain->high;
    chain->slot += 1;
    chain->keys_left = sub_sat(chain->keys_left, 1u);
    if (chain->slot == RASTER_LINK_SLOT && chain->keys_left > 0) {
        uint next = next_block(args, &chain->reads);
        chain->low = sg.lane == 7 ? next : chain->low;
        chain->slot += 1;
        store_slots(sg, args, chain);
        chain->node = next;
        chain->slot = 0;
    } else if (chain->slot % 8 == 0) {
        store_slots(sg, args, chain);
    }
}

SKC_INLINE int own_share(Subgroup sg, uint row, int dy) { return row % 8 == sg.lane ? dy * (1 << (row & 8) * 2) : 0; }

// Adds a subblock's dy to the lane's two rows, 8 apart. On the way the two share a word.
SKC_INLINE void add_rows(Subgroup sg, int2 *sums, global const uint *subblock) {
    int both = 0;
#pragma unroll
    for (uint piece = 0; piece < SUBBLOCK_WORDS; piece++) {
        uint tts = subblock[piece];
        if (tts != NONE)
            both += own_share(sg, tts_row(tts), tts_dy(tts));
    }
    int upper = (short)both;
    *sums += (int2)(upper, (both - upper) >> 16);
}

// These are the original's arguments, of which it too leaves three unused.
SKC_KERNEL skc_kernel_prefix(global const uint *bp_atomics, global const uint *bp_ids, global uint *bp_elems,
                             uint bp_mask, global const uint2 *rks, global const uint *map, global const uint *metas,
                             uint count SKC_PINS) {
    SKC_BEGIN(sg);
    Args args = {bp_ids, bp_elems, bp_mask};
    uint meta = meta_of(sg.index);
    uint blocks = metas[meta + META_BLOCKS], next_key = metas[meta + META_OFFSET];
    uint nodes = metas[meta + META_NODES], keys = metas[meta + META_KEYS];
    uint reads = metas[meta_reads_of(sg.index)];
    uint head = next_block(args, &reads);
    uint low = sg.lane == 0 ? blocks : sg.lane == 1 ? nodes : NONE;
    uint high = sg.lane == 0 ? next_key : sg.lane == 1 ? keys : NONE;
    Chain chain = {reads, head, RASTER_HEADER_SLOTS, low, high, keys};

    uint previous = NONE, ttpb = 0;
    int2 sums = 0;
    while (chain.keys_left > 0) {
        uint2 key = rks[next_key];
        // At least half of the keys left are TTRKs, so this one is the raster's own.
        uint2 ahead = rks[next_key + min(LOOK_AHEAD, (chain.keys_left - 1) / 2)];
        sg_prefetch(bp_elems + get(ahead.lo, KEY_ID) * SUBBLOCK_WORDS, SUBBLOCK_WORDS);
        next_key += 1;
        uint id = get(key.lo, KEY_ID), tile = key.hi << shift_of(TTXK_X);

        if (previous == NONE || get(tile, TTXK_Y) != get(previous, TTXK_Y)) {
            sums = 0;
        } else if (tile != previous) {
            if (ttpb % BLOCK_SUBBLOCKS == 0)
                ttpb = next_block(args, &chain.reads);
            uint first = ttpb * SUBBLOCK_WORDS;
            bp_elems[first + sg.lane] = sums.x;
            bp_elems[first + 8 + sg.lane] = sums.y;
            uint start = previous + put(1, TTXK_X);
            uint span = get(tile - start, TTXK_X);
            uint low = ttpb | put(1, TTXK_PREFIX) | put(span, TTPK_SPAN_LOW);
            append(sg, args, &chain, low, start | put(span >> bits_of(TTPK_SPAN_LOW), TTPK_SPAN_HIGH));
            ttpb += TTPB_SUBBLOCKS;
        }
        append(sg, args, &chain, id, tile);
        previous = tile;
        add_rows(sg, &sums, bp_elems + id * SUBBLOCK_WORDS);
    }
    while (chain.slot < RASTER_LINK_SLOT + 1) {
        chain.slot = chain.slot / 8 * 8 + 8;
        store_slots(sg, args, &chain);
    }
}
