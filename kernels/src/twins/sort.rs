//! One pass of a stable radix sort of 64-bit keys, by the digit of `bits` bits at `shift`.
//!
//! Nothing in it depends on the order of atomics, so every device gives the same bytes.

use skc_sim::{Global, Input, Kernel, Local, Mode, Subgroup, U32, U64, arguments, kernel};

use crate::layout::*;

pub const COUNT: Kernel = kernel!(sort_count, CountArgs, width = 8, group = 8);
pub const SCAN: Kernel = kernel!(sort_scan, ScanArgs, width = 8, group = 8);
pub const SCATTER: Kernel = kernel!(sort_scatter, ScatterArgs, width = 8, group = 8);

const MAX_DIGITS: usize = 1 << SORT_MAX_BITS;

#[inline(always)]
fn digit_of<M: Mode>(key: U64<M>, shift: u32, digits: u32) -> U32<M> {
    let shifted =
        if shift >= 32 { key.high() >> shift } else { key.low() >> shift | key.high() << 1 << (31 - shift) };
    shifted & (digits - 1)
}

arguments! {
    struct CountArgs {
        keys: Input<u64>,
        count: u32,
        shift: u32,
        bits: u32,
        table: Global<u32>,
        counts: Local<u32, MAX_DIGITS>,
    }
}

/// Counts each digit in one chunk.
#[inline(always)]
fn sort_count<M: Mode>(sg: Subgroup<M>, args: CountArgs) {
    let (digits, start) = (1 << args.bits.min(SORT_MAX_BITS), sg.index() * SORT_CHUNK);
    for digit in (0..digits).step_by(8) {
        sg.store_row(args.counts, digit, 0);
    }
    sg.barrier();
    for first in (start..args.count.min(start + SORT_CHUNK)).step_by(8) {
        let keyed = sg.when((sg.lane() + first).lt(args.count));
        keyed.atomic_add(args.counts, digit_of(keyed.load_row(args.keys, first), args.shift, digits), 1);
    }
    sg.barrier();
    for digit in (0..digits).step_by(8) {
        sg.store_row(args.table, sg.index() * digits + digit, sg.load_row(args.counts, digit));
    }
}

arguments! {
    struct ScanArgs {
        table: Global<u32>,
        count: u32,
        bits: u32,
    }
}

/// For one digit in each lane, replaces each chunk's count by the sum of those before it.
#[inline(always)]
fn sort_scan<M: Mode>(sg: Subgroup<M>, args: ScanArgs) {
    let (digits, chunks) = (1 << args.bits.min(SORT_MAX_BITS), args.count.div_ceil(SORT_CHUNK));
    let mut sum = sg.splat(0);
    for chunk in 0..chunks {
        let count = sg.load_row(args.table, chunk * digits + sg.index() * 8);
        sg.store_row(args.table, chunk * digits + sg.index() * 8, sum);
        sum += count;
    }
    sg.store_row(args.table, chunks * digits + sg.index() * 8, sum);
}

arguments! {
    struct ScatterArgs {
        keys: Input<u64>,
        count: u32,
        shift: u32,
        bits: u32,
        table: Input<u32>,
        sorted: Global<u64>,
        places: Local<u32, MAX_DIGITS>,
    }
}

/// Moves one chunk's keys to their places.
#[inline(always)]
fn sort_scatter<M: Mode>(sg: Subgroup<M>, args: ScatterArgs) {
    let (digits, start) = (1 << args.bits.min(SORT_MAX_BITS), sg.index() * SORT_CHUNK);
    let mut smaller = 0;
    for digit in (0..digits).step_by(8) {
        let total = sg.load_row(args.table, args.count.div_ceil(SORT_CHUNK) * digits + digit);
        let up_to = sg.scan_inclusive_add(total) + smaller;
        sg.store_row(
            args.places,
            digit,
            up_to - total + sg.load_row(args.table, sg.index() * digits + digit),
        );
        smaller = sg.broadcast(up_to, 7);
    }
    for first in (start..args.count.min(start + SORT_CHUNK)).step_by(8) {
        let valid = (sg.lane() + first).lt(args.count);
        let keyed = sg.when(valid);
        let key = keyed.load_row(args.keys, first);
        let digit = valid.select(digit_of(key, args.shift, digits), NONE);
        let mut rank = sg.splat(0);
        for back in 1..8 {
            rank += (sg.shuffle(digit, (sg.lane() - back) & 7).eq(digit) & sg.lane().ge(back)).select(1, 0);
        }
        sg.barrier();
        keyed.store(args.sorted, keyed.load(args.places, digit) + rank, key);
        sg.barrier();
        keyed.atomic_add(args.places, digit, 1);
    }
}
