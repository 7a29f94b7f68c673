//! The prefix invariant, on one raster's keys.

use super::walks::Key;
use super::{Checked, PREFIX, broken, word};
use crate::layout::*;

const ROWS: usize = TILE_HEIGHT as usize;

fn is_prefix(key: &Key) -> bool {
    TTXK_PREFIX.get(key.low) != 0
}

fn first_word(key: &Key) -> usize {
    (KEY_ID.get(key.low) * SUBBLOCK_WORDS) as usize
}

/// Returns the number of TTPBs.
pub(super) fn check(pool: &[u32], keys: &[Key]) -> Checked<usize> {
    if let Some([_, key]) = keys.array_windows().find(|[a, b]| TTXK_Y.get(a.high) > TTXK_Y.get(b.high)) {
        return broken(PREFIX, "bp_elems", key.at + 8, "the keys are not sorted by row".into());
    }
    for row in keys.chunk_by(|a, b| TTXK_Y.get(a.high) == TTXK_Y.get(b.high)) {
        check_tile_row(pool, row)?;
    }
    Ok(keys.iter().filter(|key| is_prefix(key)).count())
}

fn check_tile_row(pool: &[u32], keys: &[Key]) -> Checked {
    let mut sums = [0i64; ROWS];
    // The column that the sums have been carried to.
    let mut column = TTXK_X.get(keys[0].high);
    for key in keys {
        let x = TTXK_X.get(key.high);
        if x != column + u32::from(is_prefix(key)) {
            return broken(
                PREFIX,
                "bp_elems",
                key.at + 8,
                format!("a key in column {x} follows column {column}"),
            );
        }
        if is_prefix(key) {
            column = x + (TTPK_SPAN_HIGH.get(key.high) << TTPK_SPAN_LOW.bits) + TTPK_SPAN_LOW.get(key.low);
            for (at, sum) in (first_word(key)..).zip(sums) {
                let stored = word(pool, "bp_elems", at)? as i32;
                if i64::from(stored) != sum {
                    return broken(
                        PREFIX,
                        "bp_elems",
                        at,
                        format!("it is {stored}, but dy to its left sums to {sum}"),
                    );
                }
            }
        } else {
            for at in first_word(key)..first_word(key) + SUBBLOCK_WORDS as usize {
                add(&mut sums, word(pool, "bp_elems", at)?);
            }
        }
    }
    let last = keys[keys.len() - 1];
    match sums.iter().position(|&sum| sum != 0) {
        Some(row) => broken(
            PREFIX,
            "bp_elems",
            last.at,
            format!("pixel row {row} sums to {}: an outline is open", sums[row]),
        ),
        None if is_prefix(&last) => {
            broken(PREFIX, "bp_elems", last.at, "a row ends with a prefix key".into())
        }
        None => Ok(()),
    }
}

fn add(sums: &mut [i64; ROWS], tts: u32) {
    if tts != NONE {
        let stored = i64::from(TTS_DY.get(tts));
        sums[(TTS_TY.get(tts) / SUBPIXELS as u32) as usize % ROWS] +=
            if stored < 32 { stored + 1 } else { stored - 64 };
    }
}
