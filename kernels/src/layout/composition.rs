//! Compositions: a key (TTCK) for each subblock that a layer has in a tile of the surface.

use super::{Field, field};

layout! {
    /// A place command: the raster's handle.
    PLACE_RASTER: u32 = 0;
    /// A place command: the layer.
    PLACE_LAYER: u32 = 1;
    /// A place command: the signed column of the raster's corner.
    PLACE_X: u32 = 2;
    /// A place command: the signed row of the raster's corner.
    PLACE_Y: u32 = 3;
    /// A place command: the left, top, right and bottom of the tiles that get keys.
    PLACE_CLIP: u32 = 4;
    /// Words in a place command.
    PLACE_WORDS: u32 = 8;

    /// A TTCK's low word, above the id: set if the subblock is a TTPB.
    TTCK_PREFIX: Field = field(24, 1);
    /// A TTCK's low word: the layer's low bits.
    TTCK_LAYER_LOW: Field = field(25, 7);
    /// A TTCK's high word: the rest of the layer.
    TTCK_LAYER_HIGH: Field = field(0, 11);
    /// A TTCK's high word: the tile's column.
    TTCK_X: Field = field(11, 11);
    /// A TTCK's high word: the tile's row.
    TTCK_Y: Field = field(22, 10);
    /// A TTCK's high word: column and row together.
    TTCK_TILE: Field = field(11, 21);
    /// The layers that a TTCK tells apart. Each *page* of so many has its own run of sorted keys, and its
    /// own table in `tile_starts`: a word for each tile of the surface, then the end of the run.
    PAGE_LAYERS: u32 = 1 << 18;
    /// The number of layers.
    MAX_LAYERS: u32 = 1 << 24;
}
