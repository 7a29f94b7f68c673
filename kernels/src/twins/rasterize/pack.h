// Packing pieces into subblocks, and writing those to the pool two blocks at a time.
//
// Pieces come in order along the outline, so each run of them in one tile simply fills subblocks in
// turn. Local memory stages twice that: a round opens at most sixteen subblocks.

#define FLUSH_SUBBLOCKS (2 * BLOCK_SUBBLOCKS)
#define STAGED_SUBBLOCKS (2 * FLUSH_SUBBLOCKS)

typedef struct {
    uint raster;
    uint share;
    // The tile of the last piece, and the pieces in its open subblock.
    uint tile;
    uint filled;
    // Subblocks opened, and written to the pool.
    uint opened;
    uint flushed;
    // The cohort needs more than the largest pool, so counting on is a waste.
    bool hopeless;
} Packer;

// Once is enough: each flush clears what it wrote.
SKC_INLINE void clear_staged(Subgroup sg, Args args) {
    for (uint word = 0; word < STAGED_SUBBLOCKS * SUBBLOCK_WORDS; word += 16)
        args.staged[word + sg.lane] = NONE;
    sg_barrier(sg);
}

SKC_INLINE Packer start_packing(Args args, uint fill) {
    Packer packer = {args.fills[fill + FILL_RASTER], args.fills[fill + FILL_SHARE], NONE, 0, 0, 0, false};
    return packer;
}

// Whether a round of a batch's pieces is this fill's to pack.
SKC_INLINE bool is_own_turn(Packer *packer, uint round) {
    return (round / TURN_ROUNDS & get(packer->share, SHARE_LAST_TURN)) == get(packer->share, SHARE_TURN);
}

// Writes the older staged blocks and `count` keys. After an overflow it only counts what is needed.
SKC_INLINE void flush(Subgroup sg, Args args, Packer *packer, uint count) {
    sg_barrier(sg);
    uint first = packer->flushed % STAGED_SUBBLOCKS;
    uint first_key = reserve(sg, args.counters, COUNTER_KEYS, count);
    uint blocks = (count + BLOCK_SUBBLOCKS - 1) / BLOCK_SUBBLOCKS, reads;
    bool blocks_fit = take_blocks(sg, args.counters, blocks, &reads);
    if (keys_fit(sg, args.counters, first_key, count, args.capacity) && blocks_fit) {
        uint own_id = 0;
        for (uint block = 0; block < blocks; block++) {
            uint id = args.bp_ids[(reads + block) & args.bp_mask];
            for (uint word = sg.lane; word < BLOCK_WORDS; word += 16)
                args.bp_elems[id * SUBBLOCK_WORDS + word] = args.staged[first * SUBBLOCK_WORDS + block * BLOCK_WORDS + word];
            own_id = sg.lane >= block * BLOCK_SUBBLOCKS ? id : own_id;
        }
        if (sg.lane < count) {
            uint tile = args.tiles[first + sg.lane];
            uint raster = (get(tile, TTRK_Y) >> get(packer->share, SHARE_BAND_SHIFT)) + packer->raster;
            uint low = (sg.lane % 8 + own_id) | put(raster >> bits_of(TTRK_RASTER_LOW), TTRK_RASTER_HIGH);
            uint high = tile | put(raster, TTRK_RASTER_LOW);
            args.ttrks[first_key + sg.lane] = (uint2)(low, high);
        }
    }
    for (uint word = 0; word < FLUSH_SUBBLOCKS * SUBBLOCK_WORDS; word += 16)
        args.staged[first * SUBBLOCK_WORDS + word + sg.lane] = NONE;
    sg_barrier(sg);
    packer->flushed += count;
    packer->hopeless = first_key > MAX_TTRKS;
}

SKC_INLINE void pack(Subgroup sg, Args args, Packer *packer, Piece piece) {
    uint neighbour = sg_shuffle(sg, piece.tile, (sg.lane - 1) & 15);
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

    uint4 last = sg_shuffle4(sg, (uint4)(piece.tile, slot + own, opened, 0), 15);
    packer->tile = last.x;
    packer->filled = last.y % SUBBLOCK_WORDS;
    packer->opened = last.z;
    if (packer->opened - packer->flushed > FLUSH_SUBBLOCKS)
        flush(sg, args, packer, FLUSH_SUBBLOCKS);
}

SKC_INLINE void finish_packing(Subgroup sg, Args args, Packer *packer) {
    if (packer->opened > packer->flushed)
        flush(sg, args, packer, packer->opened - packer->flushed);
}
