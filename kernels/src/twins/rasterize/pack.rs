//! Packing pieces into subblocks, and writing those to the pool a block at a time.
//!
//! Pieces come in order along the outline, so each run of them in one tile simply fills subblocks in
//! turn. Local memory stages two blocks: a round opens at most eight subblocks.

use skc_sim::{Mode, Subgroup, U64};

use super::Args;
use super::cut::Piece;
use crate::layout::*;
use crate::twins::pool::{keys_fit, reserve, take_blocks};

const STAGED_SUBBLOCKS: u32 = 2 * BLOCK_SUBBLOCKS;

pub struct Packer {
    raster: u32,
    /// The tile of the last piece, and the pieces in its open subblock.
    tile: u32,
    filled: u32,
    /// Subblocks opened, and written to the pool.
    opened: u32,
    flushed: u32,
    /// The cohort needs more than the largest pool, so counting on is a waste.
    pub hopeless: bool,
}

#[inline(always)]
pub fn start_packing<M: Mode>(sg: Subgroup<M>, args: Args, fill: u32) -> Packer {
    sg.store_rows(args.staged, 0, [sg.splat(NONE); STAGED_SUBBLOCKS as usize]);
    sg.barrier();
    let raster = sg.load_uniform(args.fills, fill + FILL_RASTER);
    Packer { raster, tile: NONE, filled: 0, opened: 0, flushed: 0, hopeless: false }
}

/// Writes the older staged block and `count` keys. After an overflow it only counts what is needed.
#[inline(always)]
fn flush<M: Mode>(sg: Subgroup<M>, args: Args, packer: &mut Packer, count: u32) {
    sg.barrier();
    let first = packer.flushed % STAGED_SUBBLOCKS;
    let first_key = reserve(sg, args.counters, COUNTER_KEYS, count);
    let reads = take_blocks(sg, args.counters, 1);
    let keys_fit = keys_fit(sg, args.counters, first_key, count, args.capacity);
    if let (Some(reads), true) = (reads, keys_fit) {
        let id = sg.load_uniform(args.bp_ids, reads & args.bp_mask);
        let tts: [_; BLOCK_SUBBLOCKS as usize] = sg.load_rows(args.staged, first * SUBBLOCK_WORDS);
        sg.store_rows(args.bp_elems, id * SUBBLOCK_WORDS, tts);
        let keyed = sg.when(sg.lane().lt(count));
        let low = (sg.lane() + id) | TTRK_RASTER_HIGH.put(packer.raster >> TTRK_RASTER_LOW.bits);
        let high = keyed.load_row(args.tiles, first) | TTRK_RASTER_LOW.put(packer.raster);
        keyed.store_row(args.ttrks, first_key, U64::join(low, high));
    }
    sg.store_rows(args.staged, first * SUBBLOCK_WORDS, [sg.splat(NONE); BLOCK_SUBBLOCKS as usize]);
    sg.barrier();
    packer.flushed += count;
    packer.hopeless = first_key > MAX_TTRKS;
}

#[inline(always)]
pub fn pack<M: Mode>(sg: Subgroup<M>, args: Args, packer: &mut Packer, piece: Piece<M>) {
    let previous = sg.lane().eq(0).select(packer.tile, sg.shuffle(piece.tile, (sg.lane() - 1) & 7));
    let own = piece.counts.select(1, 0);
    let before = sg.scan_inclusive_add(own) - own + packer.filled;
    let in_run = before - sg.scan_inclusive_max(piece.tile.ne(previous).select(before, 0));
    let slot = in_run & (SUBBLOCK_WORDS - 1);
    let opens = piece.counts & slot.eq(0);
    let opened = sg.scan_inclusive_add(opens.select(1, 0)) + packer.opened;
    let subblock = (opened - 1) & (STAGED_SUBBLOCKS - 1);
    sg.when(piece.counts).store(args.staged, subblock * SUBBLOCK_WORDS + slot, piece.tts);
    sg.when(opens).store(args.tiles, subblock, piece.tile);

    packer.tile = sg.broadcast(piece.tile, 7);
    packer.filled = sg.broadcast(slot + own, 7) % SUBBLOCK_WORDS;
    packer.opened = sg.broadcast(opened, 7);
    if packer.opened - packer.flushed > BLOCK_SUBBLOCKS {
        flush(sg, args, packer, BLOCK_SUBBLOCKS);
    }
}

#[inline(always)]
pub fn finish_packing<M: Mode>(sg: Subgroup<M>, args: Args, packer: &mut Packer) {
    if packer.opened > packer.flushed {
        flush(sg, args, packer, packer.opened - packer.flushed);
    }
}
