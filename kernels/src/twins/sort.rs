//! One pass of a stable radix sort of 64-bit keys, by a digit of at most `bits` bits, taken from `ranges` of each key.
//!
//! Nothing in it depends on the order of atomics, so every device gives the same bytes.

use skc_sim::{Global, Input, Kernel, Local, Mode, Subgroup, U32, U64, arguments, kernel};

use crate::layout::*;

pub const COUNT: Kernel = kernel!(sort_count, CountArgs, width = 16, group = 16);
pub const SCAN: Kernel = kernel!(sort_scan, ScanArgs, width = 16, group = 16);
pub const SCATTER: Kernel = kernel!(sort_scatter, ScatterArgs, width = 16, group = 16);

const MAX_DIGITS: usize = 1 << SORT_MAX_BITS;

#[inline(always)]
fn range_of<M: Mode>(key: U64<M, 16>, shift: u32, bits: u32) -> U32<M, 16> {
    let shifted =
        if shift >= 32 { key.high() >> shift } else { key.low() >> shift | key.high() << 1 << (31 - shift) };
    shifted & ((1 << bits) - 1)
}

#[inline(always)]
fn digit_of<M: Mode>(key: U64<M, 16>, ranges: u32) -> U32<M, 16> {
    let low_bits = DIGIT_LOW_BITS.get(ranges);
    range_of(key, DIGIT_LOW_SHIFT.get(ranges), low_bits)
        | range_of(key, DIGIT_HIGH_SHIFT.get(ranges), DIGIT_HIGH_BITS.get(ranges)) << low_bits
}

arguments! {
    struct CountArgs {
        keys: Input<u64>,
        count: u32,
        chunk: u32,
        ranges: u32,
        bits: u32,
        table: Global<u32>,
        counts: Local<u32, MAX_DIGITS>,
    }
}

/// Counts each digit in one chunk.
#[inline(always)]
fn sort_count<M: Mode>(sg: Subgroup<M, 16>, args: CountArgs) {
    let (digits, start) = (1 << args.bits.min(SORT_MAX_BITS), sg.index() * args.chunk);
    for digit in (0..digits).step_by(16) {
        sg.store_row(args.counts, digit, 0);
    }
    sg.barrier();
    for first in (start..args.count.min(start + args.chunk)).step_by(16) {
        let keyed = sg.when((sg.lane() + first).lt(args.count));
        keyed.atomic_add(args.counts, digit_of(keyed.load_row(args.keys, first), args.ranges), 1);
    }
    sg.barrier();
    for digit in (0..digits).step_by(16) {
        sg.store_row(args.table, sg.index() * digits + digit, sg.load_row(args.counts, digit));
    }
}

arguments! {
    struct ScanArgs {
        table: Global<u32>,
        chunks: u32,
        bits: u32,
    }
}

/// For one digit in each lane, replaces each chunk's count by the sum of those before it.
#[inline(always)]
fn sort_scan<M: Mode>(sg: Subgroup<M, 16>, args: ScanArgs) {
    let (digits, chunks) = (1 << args.bits.min(SORT_MAX_BITS), args.chunks);
    let mut sum = sg.splat(0);
    for chunk in 0..chunks {
        let count = sg.load_row(args.table, chunk * digits + sg.index() * 16);
        sg.store_row(args.table, chunk * digits + sg.index() * 16, sum);
        sum += count;
    }
    sg.store_row(args.table, chunks * digits + sg.index() * 16, sum);
}

arguments! {
    struct ScatterArgs {
        keys: Input<u64>,
        count: u32,
        chunk: u32,
        ranges: u32,
        bits: u32,
        table: Input<u32>,
        sorted: Global<u64>,
        places: Local<u32, MAX_DIGITS>,
    }
}

/// Moves one chunk's keys to their places.
#[inline(always)]
fn sort_scatter<M: Mode>(sg: Subgroup<M, 16>, args: ScatterArgs) {
    let (digits, start) = (1 << args.bits.min(SORT_MAX_BITS), sg.index() * args.chunk);
    let (chunks, mut smaller) = (args.count.div_ceil(args.chunk.max(1)), 0);
    for digit in (0..digits).step_by(16) {
        let total = sg.load_row(args.table, chunks * digits + digit);
        let up_to = sg.scan_inclusive_add(total) + smaller;
        sg.store_row(
            args.places,
            digit,
            up_to - total + sg.load_row(args.table, sg.index() * digits + digit),
        );
        smaller = sg.broadcast(up_to, 15);
    }
    for first in (start..args.count.min(start + args.chunk)).step_by(16) {
        let valid = (sg.lane() + first).lt(args.count);
        let keyed = sg.when(valid);
        let key = keyed.load_row(args.keys, first);
        let digit = valid.select(digit_of(key, args.ranges), NONE);
        let mut rank = sg.splat(0);
        for back in 1..16 {
            rank += (sg.shuffle(digit, (sg.lane() - back) & 15).eq(digit) & sg.lane().ge(back)).select(1, 0);
        }
        sg.barrier();
        keyed.store(args.sorted, keyed.load(args.places, digit) + rank, key);
        sg.barrier();
        keyed.atomic_add(args.places, digit, 1);
    }
}
