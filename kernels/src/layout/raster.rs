//! Rasters: edge pieces (TTS) in subblocks, row sums (TTPB), and a chain of keys to both.
//!
//! A key has a low and a high word. A head or node has 32 slots for keys, and slot `s` has its low word
//! at `16 * (s / 8) + s % 8` and its high word 8 further on.

use super::{Field, field};

layout! {
    /// Subpixels along a pixel's side, as a shift.
    SUBPIXEL_BITS: i32 = 5;
    /// Subpixels along a pixel's side.
    SUBPIXELS: i32 = 1 << SUBPIXEL_BITS;
    /// Pixels across a tile.
    TILE_WIDTH: u32 = 8;
    /// Pixels down a tile.
    TILE_HEIGHT: u32 = 16;
    /// The longest side of a surface or of a raster's clip, in pixels.
    MAX_SIDE: u32 = 16384;
    /// How far a flattened curve may stray, in subpixels.
    FLATNESS: f32 = 2.0;
    /// The most lines that one curve becomes.
    MAX_CURVE_LINES: f32 = 4096.0;
    /// Transformed coordinates are clamped to this, so that differences stay finite.
    MAX_COORDINATE: f32 = 1e24;
    /// The smallest weight of a control point, and the smallest perspective divisor.
    MIN_WEIGHT: f32 = 1.0 / MAX_WEIGHT;
    /// The largest of those.
    MAX_WEIGHT: f32 = 1e6;

    /// A fill record: sx, shx, tx, shy, sy, ty, w0, w1, giving subpixels from the raster's corner.
    FILL_TRANSFORM: u32 = 0;
    /// A fill record: x0, y0, x1, y1 in those subpixels.
    FILL_CLIP: u32 = 8;
    /// A fill record: its raster's number in the cohort.
    FILL_RASTER: u32 = 12;
    /// A fill record: how its work is shared out, in the three fields below.
    FILL_SHARE: u32 = 13;
    /// Words in a fill record.
    FILL_WORDS: u32 = 14;
    /// Every `1 << shift` rows of tiles make a *band*, and each band goes to the next raster of the cohort.
    /// Bands share their blocks of TTS, so they are released together.
    SHARE_BAND_SHIFT: Field = field(0, 8);
    /// Several fills of one path may take turns at its pieces: their number, a power of two, less one.
    SHARE_LAST_TURN: Field = field(8, 8);
    /// Which of them this is.
    SHARE_TURN: Field = field(16, 8);
    /// Rounds of sixteen pieces in a turn.
    TURN_ROUNDS: u32 = 8;

    /// A TTS's smaller x in its tile, in subpixels.
    TTS_TX: Field = field(0, 10);
    /// Its extent in x, 0 to 32.
    TTS_SX: Field = field(10, 6);
    /// Its smaller y in the tile.
    TTS_TY: Field = field(16, 10);
    /// Its signed extent in y, which is never 0: stored less one if positive.
    TTS_DY: Field = field(26, 6);

    /// Any raster key's low word: its subblock.
    KEY_ID: Field = field(0, 24);
    /// A TTRK's low word: its raster's number in the cohort, without the low byte.
    TTRK_RASTER_HIGH: Field = field(24, 8);
    /// A TTRK's high word: the tile's column.
    TTRK_X: Field = field(0, 12);
    /// A TTRK's high word: the tile's row.
    TTRK_Y: Field = field(12, 12);
    /// A TTRK's high word: the low byte of its raster's number.
    TTRK_RASTER_LOW: Field = field(24, 8);
    /// The most rasters in a cohort.
    MAX_COHORT: u32 = 1 << 16;
    /// The most keys that a cohort can have in the largest pool.
    MAX_TTRKS: u32 = super::MAX_BLOCKS * super::BLOCK_SUBBLOCKS;

    /// A stored key's low word: set in a TTPK, which names a TTPB, and clear in a TTSK.
    TTXK_PREFIX: Field = field(27, 1);
    /// A TTPK's low word: the low bits of the tiles that it covers after its first.
    TTPK_SPAN_LOW: Field = field(28, 4);
    /// A TTPK's high word: the rest of that number.
    TTPK_SPAN_HIGH: Field = field(0, 8);
    /// A stored key's high word: the tile's column.
    TTXK_X: Field = field(8, 12);
    /// A stored key's high word: the tile's row.
    TTXK_Y: Field = field(20, 12);
    /// Subblocks in a TTPB, which has a word for each pixel row.
    TTPB_SUBBLOCKS: u32 = TILE_HEIGHT / super::SUBBLOCK_WORDS;

    /// Slots that the header takes in the head.
    RASTER_HEADER_SLOTS: u32 = 4;
    /// The last slot, which links to the next node.
    RASTER_LINK_SLOT: u32 = 31;
    /// The word that holds that link's untagged id.
    RASTER_LINK: u32 = 55;
    /// Head word: all the raster's blocks.
    RASTER_BLOCKS: u32 = 0;
    /// Head word: its nodes, without the head.
    RASTER_NODES: u32 = 1;
    /// Head word: its keys.
    RASTER_KEYS: u32 = 9;

    /// The meta table has a page for every so many rasters: four words each, then each one's ring position.
    META_PAGE_RASTERS: u32 = 256;
    /// Words in a page of the meta table.
    META_PAGE_WORDS: u32 = 5 * META_PAGE_RASTERS;
    /// Meta word: blocks of TTS; after `rasters_alloc`, all blocks.
    META_BLOCKS: u32 = 0;
    /// Meta word: the index of the raster's first TTRK.
    META_OFFSET: u32 = 1;
    /// Meta word: TTPKs; after `rasters_alloc`, nodes.
    META_NODES: u32 = 2;
    /// Meta word: TTRKs; after `rasters_alloc`, all keys.
    META_KEYS: u32 = 3;
}

/// The words of a meta table for this many rasters.
pub const fn meta_table_words(rasters: u32) -> u32 {
    rasters.div_ceil(META_PAGE_RASTERS) * META_PAGE_WORDS
}

/// The word of the meta table that holds a raster's ring position.
pub(crate) const fn meta_position_word(raster: usize) -> usize {
    let (page, rasters) = (META_PAGE_WORDS as usize, META_PAGE_RASTERS as usize);
    raster / rasters * page + 4 * rasters + raster % rasters
}
