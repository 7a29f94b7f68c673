//! A word's value as fields, by the definitions in [`layout`](skc_kernels::layout).

use std::cmp::Ordering;

use serde_json::{Value, json};
use skc_kernels::layout::*;
use skc_kernels::{Ledger, Role};

const TAGS: [&str; 6] = ["lines", "quads", "cubics", "rational quads", "rational cubics", "next"];

/// An object of fields, or nothing for a word that is just a number. A key is decoded whole at both its words.
pub fn decode(ledger: &Ledger, buffer: &str, words: &[u32], at: usize) -> Option<Value> {
    let (word, key) = (words[at], words.as_chunks::<2>().0.get(at / 2).copied());
    Some(match buffer.trim_start_matches("spare_") {
        "bp_elems" | "blocks" => {
            let (role, _) = ledger.holder(at as u32 / BLOCK_WORDS)?;
            return in_block(
                role,
                words.as_chunks().0.get(at / BLOCK_WORDS as usize)?,
                at % BLOCK_WORDS as usize,
            );
        }
        "bp_ids" | "map" => json!({ "block": word / BLOCK_SUBBLOCKS }),
        "ttrks" | "rks" => key.map(ttrk)?,
        "ttcks" => key.map(ttck)?,
        "pixels" => json!({ "rgba": word.to_le_bytes() }),
        _ => return None,
    })
}

fn in_block(role: Role, words: &[u32; BLOCK_WORDS as usize], at: usize) -> Option<Value> {
    let (word, rows) = (words[at], SUBBLOCK_WORDS as usize);
    let (low, slot) = (at & !rows, at / (2 * rows) * rows + at % rows);
    Some(match (role, at as u32) {
        (Role::Free | Role::Reserved, _) | (Role::PathHead, ..PATH_BOUNDS) => return None,
        (Role::PathHead, ..PATH_ENTRIES) | (Role::Segments, _) => json!({ "float": float(word) }),
        (Role::Prefixes, _) => json!({ "dy": word as i32 }),
        (Role::RasterHead, _) if slot < RASTER_HEADER_SLOTS as usize => return None,
        _ if word == NONE => json!({ "kind": "none" }),
        (Role::PathHead | Role::PathNode, _) => {
            at_id(ENTRY_ID.get(word), json!({ "kind": TAGS.get(ENTRY_TAG.get(word) as usize) }))
        }
        (Role::Edges, _) => Tts::of(word).fields(),
        (_, RASTER_LINK) => json!({ "block": word / BLOCK_SUBBLOCKS }),
        _ => ttxk([words[low], words[low + rows]]),
    })
}

/// The piece of an edge that lies in one pixel, in subpixels from its tile's corner.
pub struct Tts {
    pub tx: u32,
    pub sx: u32,
    pub ty: u32,
    pub dy: i32,
}

impl Tts {
    pub fn of(word: u32) -> Self {
        let stored = word as i32 >> TTS_DY.shift;
        Self {
            tx: TTS_TX.get(word),
            sx: TTS_SX.get(word),
            ty: TTS_TY.get(word),
            dy: stored + i32::from(stored >= 0),
        }
    }

    /// What it adds to the signed area of a pixel of its tile: all its height to those on its right.
    pub fn area_in(&self, column: u32, row: u32) -> i32 {
        let (own, left) = (self.tx >> SUBPIXEL_BITS, (2 * (self.tx % SUBPIXELS as u32) + self.sx) as i32);
        match column.cmp(&own) {
            _ if self.ty >> SUBPIXEL_BITS != row => 0,
            Ordering::Less => 0,
            Ordering::Equal => self.dy * (2 * SUBPIXELS - left),
            Ordering::Greater => self.dy * 2 * SUBPIXELS,
        }
    }

    fn fields(self) -> Value {
        json!({ "kind": "TTS", "tx": self.tx, "sx": self.sx, "ty": self.ty, "dy": self.dy })
    }
}

/// With only the digits that single precision has.
pub fn float(bits: u32) -> Value {
    json!(f32::from_bits(bits).to_string().parse::<f64>().ok())
}

fn at_id(id: u32, mut fields: Value) -> Value {
    fields["block"] = json!(id / BLOCK_SUBBLOCKS);
    fields["subblock"] = json!(id % BLOCK_SUBBLOCKS);
    fields
}

fn ttrk([low, high]: [u32; 2]) -> Value {
    let raster = TTRK_RASTER_HIGH.get(low) << TTRK_RASTER_LOW.bits | TTRK_RASTER_LOW.get(high);
    let (x, y) = (TTRK_X.get(high), TTRK_Y.get(high));
    at_id(KEY_ID.get(low), json!({ "kind": "TTRK", "raster": raster, "x": x, "y": y }))
}

fn ttxk([low, high]: [u32; 2]) -> Value {
    let mut fields = json!({ "kind": "TTSK", "x": TTXK_X.get(high), "y": TTXK_Y.get(high) });
    if TTXK_PREFIX.get(low) != 0 {
        fields["kind"] = json!("TTPK");
        fields["tiles"] =
            json!(1 + (TTPK_SPAN_HIGH.get(high) << TTPK_SPAN_LOW.bits | TTPK_SPAN_LOW.get(low)));
    }
    at_id(KEY_ID.get(low), fields)
}

pub fn layer_of([low, high]: [u32; 2]) -> u32 {
    TTCK_LAYER_HIGH.get(high) << TTCK_LAYER_LOW.bits | TTCK_LAYER_LOW.get(low)
}

fn ttck(key @ [low, high]: [u32; 2]) -> Value {
    let (x, y, prefix) = (TTCK_X.get(high), TTCK_Y.get(high), TTCK_PREFIX.get(low) != 0);
    at_id(
        KEY_ID.get(low),
        json!({ "kind": "TTCK", "layer": layer_of(key), "x": x, "y": y, "prefix": prefix }),
    )
}
