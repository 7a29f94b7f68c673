// Packing pieces into subblocks, and writing those to the pool a block at a time.
//
// Pieces come in order along the outline, so each run of them in one tile simply fills subblocks in
// turn. Local memory stages two blocks: a round opens at most eight subblocks.

#define STAGED_SUBBLOCKS (2 * BLOCK_SUBBLOCKS)

typedef struct {
    uint raster;
    // The tile of the last piece, and the pieces in its open subblock.
    uint tile;
    uint filled;
    // Subblocks opened, and written to the pool.
    uint opened;
    uint flushed;
    // The cohort needs more than the largest pool, so counting on is a waste.
    bool hopeless;
} Packer;

SKC_INLINE Packer start_packing(Subgroup sg, Args args, uint fill) {
    for (uint subblock = 0; subblock < STAGED_SUBBLOCKS; subblock++)
        args.staged[subblock * SUBBLOCK_WORDS + sg.lane] = NONE;
    sg_barrier(sg);
    Packer packer = {args.fills[fill + FILL_RASTER], NONE, 0, 0, 0, false};
    return packer;
}

// Writes the older staged block and `count` keys. After an overflow it only counts what is needed.
SKC_INLINE void flush(Subgroup sg, Args args, Packer *packer, uint count) {
    sg_barrier(sg);
    uint first = packer->flushed % STAGED_SUBBLOCKS;
    uint first_key = reserve(sg, args.counters, COUNTER_KEYS, count);
    uint reads;
    bool block_fits = take_blocks(sg, args.counters, 1, &reads);
    if (keys_fit(sg, args.counters, first_key, count, args.capacity) && block_fits) {
        uint id = args.bp_ids[reads & args.bp_mask];
        for (uint row = 0; row < BLOCK_SUBBLOCKS; row++) {
            uint tts = args.staged[(first + row) * SUBBLOCK_WORDS + sg.lane];
            args.bp_elems[(id + row) * SUBBLOCK_WORDS + sg.lane] = tts;
        }
        if (sg.lane < count) {
            uint low = (sg.lane + id) | put(packer->raster >> bits_of(TTRK_RASTER_LOW), TTRK_RASTER_HIGH);
            uint high = args.tiles[first + sg.lane] | put(packer->raster, TTRK_RASTER_LOW);
            args.ttrks[first_key + sg.lane] = (uint2)(low, high);
        }
    }
    for (uint row = 0; row < BLOCK_SUBBLOCKS; row++)
        args.staged[(first + row) * SUBBLOCK_WORDS + sg.lane] = NONE;
    sg_barrier(sg);
    packer->flushed += count;
    packer->hopeless = first_key > MAX_TTRKS;
}

SKC_INLINE void pack(Subgroup sg, Args args, Packer *packer, Piece piece) {
    uint neighbour = sg_shuffle(sg, piece.tile, (sg.lane - 1) & 7);
    uint previous = sg.lane == 0 ? packer->tile : neighbour;
    uint own = piece.counts;
    uint before = sg_scan_inclusive_add(sg, own) - own + packer->filled;
    uint in_run = before - sg_scan_inclusive_max(sg, piece.tile != previous ? before : 0);
    uint slot = in_run % SUBBLOCK_WORDS;
    bool opens = piece.counts && slot == 0;
    uint opened = sg_scan_inclusive_add(sg, opens) + packer->opened;
    uint subblock = (opened - 1) % STAGED_SUBBLOCKS;
    if (piece.counts)
        args.staged[subblock * SUBBLOCK_WORDS + slot] = piece.tts;
    if (opens)
        args.tiles[subblock] = piece.tile;

    uint4 last = sg_shuffle4(sg, (uint4)(piece.tile, slot + own, opened, 0), 7);
    packer->tile = last.x;
    packer->filled = last.y % SUBBLOCK_WORDS;
    packer->opened = last.z;
    if (packer->opened - packer->flushed > BLOCK_SUBBLOCKS)
        flush(sg, args, packer, BLOCK_SUBBLOCKS);
}

SKC_INLINE void finish_packing(Subgroup sg, Args args, Packer *packer) {
    if (packer->opened > packer->flushed)
        flush(sg, args, packer, packer->opened - packer->flushed);
}
