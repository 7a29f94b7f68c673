//! Naming a word of one of SKC's buffers.

use skc_device::Outcome;

use super::walks::Role;
use crate::layout::*;

pub(super) fn describe(
    roles: &[Role],
    outcome: Option<&Outcome>,
    buffer: &str,
    word: usize,
) -> Option<String> {
    let half = |name: &str, halves: [&str; 2]| format!("{name} {}, {}", word / 2, halves[word % 2]);
    Some(match buffer {
        "bp_elems" | "blocks" => {
            let block = word / BLOCK_WORDS as usize;
            format!("block {block}, {}", in_block(roles.get(block).copied(), word as u32 % BLOCK_WORDS))
        }
        "counters" | "bp_atomics" => ["reads", "writes", "status", "keys"].get(word)?.to_string(),
        "atomics" => ["cmds", "keys"].get(word)?.to_string(),
        "bp_ids" => format!("ring slot {word}"),
        "bp_alloc" => "ring position of the staged blocks".into(),
        "map" => format!("head of handle {word}"),
        "handles" | "raster_ids" => format!("handle {word} of the list"),
        "metas" => in_meta_table(word as u32),
        "cmds_out" => half("rasterize command", ["list entry", "fill"]),
        "ttrks" | "rks" => half("TTRK", ["subblock id", "tile and raster"]),
        "ttcks" => half("TTCK", ["subblock id, prefix bit and layer", "layer and tile"]),
        "keys" | "sorted" => half("key", ["low word", "high word"]),
        "table" => {
            let bits = outcome?.scalar("bits").min(SORT_MAX_BITS);
            format!("row {}, digit {}", word >> bits, word % (1 << bits))
        }
        "tile_starts" => format!("first key of tile {word}"),
        "stack" => format!(
            "saved tile {}, channel {}",
            word / STACK_LEVEL_WORDS as usize,
            word / TILE_HEIGHT as usize % 4
        ),
        "pixels" => {
            let width = outcome?.scalar("width").max(1) as usize;
            format!("pixel ({}, {})", word % width, word / width + outcome?.scalar("first_row") as usize)
        }
        _ => return None,
    })
}

fn in_block(role: Option<Role>, word: u32) -> String {
    let (slot, half) = (word / 16 * 8 + word % 8, ["low", "high"][word as usize / 8 % 2]);
    match (role, word) {
        (Some(Role::PathHead), PATH_HANDLE) => "path handle".into(),
        (Some(Role::PathHead), PATH_BLOCKS) => "path's block count".into(),
        (Some(Role::PathHead), PATH_NODES) => "path's node count".into(),
        (Some(Role::PathHead), PATH_PRIMS) => "path's batch count".into(),
        (Some(Role::PathHead), PATH_BOUNDS..PATH_ENTRIES) => "path's bounds".into(),
        (Some(Role::PathHead | Role::PathNode), PATH_LINK) => "path link".into(),
        (Some(Role::PathHead | Role::PathNode), _) => format!("path entry {word}"),
        (Some(Role::Segments), _) => format!("coordinate {} of segment {}", word / 8, word % 8),
        (Some(Role::RasterHead), RASTER_BLOCKS) => "raster's block count".into(),
        (Some(Role::RasterHead), RASTER_NODES) => "raster's node count".into(),
        (Some(Role::RasterHead), RASTER_KEYS) => "raster's key count".into(),
        (Some(Role::RasterHead | Role::RasterNode), RASTER_LINK) => "raster link".into(),
        (Some(Role::RasterHead | Role::RasterNode), _) => format!("raster slot {slot}, {half} word"),
        (Some(Role::Edges), _) => format!("TTS {} of subblock {}", word % 8, word / 8),
        (Some(Role::Prefixes), _) => format!("row {} of TTPB {}", word % TILE_HEIGHT, word / TILE_HEIGHT),
        (Some(Role::Free), _) => format!("word {word} (a free block)"),
        (Some(Role::Reserved) | None, _) => format!("word {word}"),
    }
}

fn in_meta_table(word: u32) -> String {
    let (first, at) = (word / META_PAGE_WORDS * META_PAGE_RASTERS, word % META_PAGE_WORDS);
    match at.checked_sub(4 * META_PAGE_RASTERS) {
        Some(raster) => format!("raster {}, ring position", first + raster),
        None => format!(
            "raster {}, {}",
            first + at / 4,
            ["blocks", "first key", "prefix keys or nodes", "keys"][at as usize % 4]
        ),
    }
}
