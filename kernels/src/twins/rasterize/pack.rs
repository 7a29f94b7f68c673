//! Packing pieces into subblocks, and writing those to the pool two blocks at a time.
//!
//! Pieces come in order along the outline, so each run of them in one tile simply fills subblocks in
//! turn. Local memory stages twice that: a round opens at most sixteen subblocks.

use skc_sim::{Mode, Subgroup, U64};

use super::Args;
use super::cut::Piece;
use crate::layout::*;
use crate::twins::pool::{keys_fit, reserve, take_blocks};

const FLUSH_SUBBLOCKS: u32 = 2 * BLOCK_SUBBLOCKS;
const STAGED_SUBBLOCKS: u32 = 2 * FLUSH_SUBBLOCKS;
/// Rows of lanes in a block.
const BLOCK_ROWS: usize = BLOCK_WORDS as usize / 16;

pub struct Packer {
    raster: u32,
    share: u32,
    /// The tile of the last piece, and the pieces in its open subblock.
    tile: u32,
    filled: u32,
    /// Subblocks opened, and written to the pool.
    opened: u32,
    flushed: u32,
    /// The cohort needs more than the largest pool, so counting on is a waste.
    pub hopeless: bool,
}

/// Once is enough: each flush clears what it wrote.
#[inline(always)]
pub fn clear_staged<M: Mode>(sg: Subgroup<M, 16>, args: Args) {
    sg.store_rows(args.staged, 0, [sg.splat(NONE); 4 * BLOCK_ROWS]);
    sg.barrier();
}

#[inline(always)]
pub fn start_packing<M: Mode>(sg: Subgroup<M, 16>, args: Args, fill: u32) -> Packer {
    let raster = sg.load_uniform(args.fills, fill + FILL_RASTER);
    let share = sg.load_uniform(args.fills, fill + FILL_SHARE);
    Packer { raster, share, tile: NONE, filled: 0, opened: 0, flushed: 0, hopeless: false }
}

/// Whether a round of a batch's pieces is this fill's to pack.
#[inline(always)]
pub fn is_own_turn(packer: &Packer, round: u32) -> bool {
    (round / TURN_ROUNDS) & SHARE_LAST_TURN.get(packer.share) == SHARE_TURN.get(packer.share)
}

/// Writes the older staged blocks and `count` keys. After an overflow it only counts what is needed.
#[inline(always)]
fn flush<M: Mode>(sg: Subgroup<M, 16>, args: Args, packer: &mut Packer, count: u32) {
    sg.barrier();
    let first = packer.flushed % STAGED_SUBBLOCKS;
    let first_key = reserve(sg, args.counters, COUNTER_KEYS, count);
    let blocks = count.div_ceil(BLOCK_SUBBLOCKS);
    let reads = take_blocks(sg, args.counters, blocks);
    let keys_fit = keys_fit(sg, args.counters, first_key, count, args.capacity);
    if let (Some(reads), true) = (reads, keys_fit) {
        let mut own_id = sg.splat(0);
        for block in 0..blocks {
            let id = sg.load_uniform(args.bp_ids, reads.wrapping_add(block) & args.bp_mask);
            let tts: [_; BLOCK_ROWS] =
                sg.load_rows(args.staged, first * SUBBLOCK_WORDS + block * BLOCK_WORDS);
            sg.store_rows(args.bp_elems, id * SUBBLOCK_WORDS, tts);
            own_id = sg.lane().ge(block * BLOCK_SUBBLOCKS).select(id, own_id);
        }
        let keyed = sg.when(sg.lane().lt(count));
        let tile = keyed.load_row(args.tiles, first);
        let raster = (TTRK_Y.get(tile) >> SHARE_BAND_SHIFT.get(packer.share)) + packer.raster;
        let low = ((sg.lane() & 7) + own_id) | TTRK_RASTER_HIGH.put(raster >> TTRK_RASTER_LOW.bits);
        let high = tile | TTRK_RASTER_LOW.put(raster);
        keyed.store_row(args.ttrks, first_key, U64::join(low, high));
    }
    sg.store_rows(args.staged, first * SUBBLOCK_WORDS, [sg.splat(NONE); 2 * BLOCK_ROWS]);
    sg.barrier();
    packer.flushed += count;
    packer.hopeless = first_key > MAX_TTRKS;
}

#[inline(always)]
pub fn pack<M: Mode>(sg: Subgroup<M, 16>, args: Args, packer: &mut Packer, piece: Piece<M>) {
    let previous = sg.lane().eq(0).select(packer.tile, sg.shuffle(piece.tile, (sg.lane() - 1) & 15));
    let own = piece.counts.select(1, 0);
    let before = sg.scan_inclusive_add(own) - own + packer.filled;
    let in_run = before - sg.scan_inclusive_max(piece.tile.ne(previous).select(before, 0));
    let slot = in_run & (SUBBLOCK_WORDS - 1);
    let opens = piece.counts & slot.eq(0);
    let opened = sg.scan_inclusive_add(opens.select(1, 0)) + packer.opened;
    let subblock = (opened - 1) & (STAGED_SUBBLOCKS - 1);
    sg.when(piece.counts).store(args.staged, subblock * SUBBLOCK_WORDS + slot, piece.tts);
    sg.when(opens).store(args.tiles, subblock, piece.tile);

    packer.tile = sg.broadcast(piece.tile, 15);
    packer.filled = sg.broadcast(slot + own, 15) % SUBBLOCK_WORDS;
    packer.opened = sg.broadcast(opened, 15);
    if packer.opened - packer.flushed > FLUSH_SUBBLOCKS {
        flush(sg, args, packer, FLUSH_SUBBLOCKS);
    }
}

#[inline(always)]
pub fn finish_packing<M: Mode>(sg: Subgroup<M, 16>, args: Args, packer: &mut Packer) {
    if packer.opened > packer.flushed {
        flush(sg, args, packer, packer.opened - packer.flushed);
    }
}
