//! What may differ between two runs of a kernel whose atomics were ordered differently.
//!
//! Both runs take the same stretch of the ring and of a key buffer, so they write the same words. Only
//! who got which block, and the order of the reserved runs, is free.

use skc_device::{Comparison, Difference, Meaning, Outcome};

use crate::layout::*;

type Verdict = Result<(), Difference>;

pub const FILLS_EXPAND: Meaning = Meaning::new(&["cmds_out"], |both| both.unordered::<2>("cmds_out"));
pub const PLACE: Meaning = Meaning::new(&["ttcks"], |both| both.unordered::<2>("ttcks"));
pub const RECLAIM: Meaning = Meaning::new(&["bp_ids"], |both| both.unordered::<1>("bp_ids"));
/// Under relaxed math an edge may fall in other pixels, so only the invariants can judge it.
pub const RASTERIZE: Meaning =
    Meaning { relaxed: Some(|_| Ok(())), ..Meaning::new(&["bp_elems", "ttrks"], same_blocks_renamed) };
pub const RENDER: Meaning = Meaning { relaxed: Some(nearly_same_pixels), ..Meaning::EXACT };
pub const RASTERS_ALLOC: Meaning = Meaning::new(&["map", "metas"], same_runs_reordered);

const WORDS: usize = BLOCK_WORDS as usize;
const KEY_WORDS: usize = 2 * BLOCK_SUBBLOCKS as usize;

/// A block of TTS without its id: the keys of its subblocks, then its words.
type Content = [u32; KEY_WORDS + WORDS];

/// Where a block's [`Content`] came from.
#[derive(Clone, Copy)]
struct Source {
    block: usize,
    keys: [usize; BLOCK_SUBBLOCKS as usize],
}

fn contents(both: &Comparison, outcome: &Outcome) -> Result<Vec<(Content, Source)>, Difference> {
    let (pool, ttrks) = (outcome.words("bp_elems"), outcome.words("ttrks"));
    let mut blocks: Vec<usize> = both.written("bp_elems").map(|word| word / WORDS).collect();
    blocks.dedup();
    let first_key = both.written("ttrks").next().unwrap_or(0);
    let content = |&block: &usize| {
        let mut content = [NONE; _];
        content[KEY_WORDS..].iter_mut().zip(&pool[block * WORDS..]).for_each(|(to, from)| *to = *from);
        (content, Source { block, keys: [first_key; _] })
    };
    let mut contents: Vec<(Content, Source)> = blocks.iter().map(content).collect();
    for word in both.written("ttrks").filter(|word| word % 2 == 0 && word + 1 < ttrks.len()) {
        let id = KEY_ID.get(ttrks[word]) as usize;
        let (block, subblock) = (id / BLOCK_SUBBLOCKS as usize, id % BLOCK_SUBBLOCKS as usize);
        let Ok(at) = blocks.binary_search(&block) else {
            return Err(Difference::new(
                "ttrks",
                word,
                format!("it names block {block}, which this launch did not take"),
            ));
        };
        let (content, source) = &mut contents[at];
        if content[2 * subblock] != NONE {
            return Err(Difference::new("ttrks", word, format!("subblock {id} already has a key")));
        }
        (content[2 * subblock], content[2 * subblock + 1]) =
            (TTRK_RASTER_HIGH.get(ttrks[word]), ttrks[word + 1]);
        source.keys[subblock] = word;
    }
    Ok(contents)
}

fn same_blocks_renamed(both: &Comparison) -> Verdict {
    let (expected, actual) = (contents(both, &both.expected)?, contents(both, &both.actual)?);
    let Some((expected, actual, source)) = Comparison::unmatched(expected, actual) else { return Ok(()) };
    let at = (0..expected.len()).find(|&at| expected[at] != actual[at]).unwrap_or(0);
    let (buffer, word) = match at.checked_sub(KEY_WORDS) {
        Some(word) => ("bp_elems", source.block * WORDS + word),
        None => ("ttrks", source.keys[at / 2] + at % 2),
    };
    let detail = format!(
        "no recorded block is like block {}; the nearest has {:#010x} for {:#010x}",
        source.block, expected[at], actual[at]
    );
    Err(Difference::new(buffer, word, detail))
}

/// Each raster must get as many ring positions as it did before, and its head must be the first of them.
fn same_runs_reordered(both: &Comparison) -> Verdict {
    let is_position = |word: &usize| word % META_PAGE_WORDS as usize >= meta_position_word(0);
    both.equal("metas", both.written("metas").filter(|word| !is_position(word)))?;
    let positions: Vec<usize> = both.written("metas").filter(is_position).collect();
    let end = both.expected.words("counters").get(COUNTER_READS as usize).copied().unwrap_or(0);
    let lengths = |outcome: &Outcome| {
        let before_end = |word: usize| end.wrapping_sub(outcome.words("metas")[word]);
        let mut starts: Vec<u32> = positions.iter().map(|&word| before_end(word)).chain([0]).collect();
        starts.sort_unstable();
        let length =
            |start: u32| start - starts[starts.partition_point(|&other| other < start).saturating_sub(1)];
        positions.iter().map(|&word| length(before_end(word))).collect::<Vec<u32>>()
    };
    let (actual, mask) = (&both.actual, both.actual.scalar("bp_mask"));
    let runs = positions.iter().zip(lengths(&both.expected).into_iter().zip(lengths(actual)));
    for ((&word, (expected, length)), &handle) in runs.zip(actual.words("raster_ids")) {
        if length != expected {
            return Err(Difference::new(
                "metas",
                word,
                format!("the raster has {length} ring positions, not {expected}"),
            ));
        }
        let head = actual.words("bp_ids").get((actual.words("metas")[word] & mask) as usize);
        if let (Some(&head), Some(&mapped)) = (head, actual.words("map").get(handle as usize))
            && head != mapped
        {
            return Err(Difference::of_values("map", handle as usize, head, mapped));
        }
    }
    Ok(())
}

/// The largest difference between two straight-alpha pixels' premultiplied channels, in 255.
pub fn colour_distance(a: [u8; 4], b: [u8; 4]) -> u32 {
    let premultiplied = |[red, green, blue, alpha]: [u8; 4]| {
        [red, green, blue, 255].map(|channel| u32::from(channel) * u32::from(alpha) / 255)
    };
    premultiplied(a).into_iter().zip(premultiplied(b)).map(|(a, b)| a.abs_diff(b)).max().unwrap_or(0)
}

/// From the same keys, relaxed math changes only how a pixel rounds.
fn nearly_same_pixels(both: &Comparison) -> Verdict {
    let (expected, actual) = (both.expected.words("pixels"), both.actual.words("pixels"));
    both.equal(
        "pixels",
        both.written("pixels")
            .filter(|&at| colour_distance(expected[at].to_le_bytes(), actual[at].to_le_bytes()) > 2),
    )
}
