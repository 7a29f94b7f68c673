//! What a layer or a group does to a tile.

use super::{BlendMode, Color, Gradient, MaskKind, Transform};

/// Which windings are inside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FillRule {
    /// All but 0.
    NonZero,
    /// The odd ones.
    EvenOdd,
}

/// One step in a layer's or a group's list.
///
/// Besides its colour, each pixel has a *paint* and three values from 0 to 1: the *cover*, an
/// *accumulator* and a *mask*. All start clear in each tile, and keep their values from list to list.
/// A list runs only on the tiles that its layer or group touches.
#[derive(Clone, Copy, Debug)]
pub enum Command<'a> {
    /// Does nothing.
    Noop,
    /// Takes the cover from the layer's rasters.
    Cover(FillRule),
    /// Rounds the cover to 0 or 1.
    CoverCrisp,
    /// Unites the cover with the accumulator, into the accumulator.
    CoverAccumulate,
    /// Multiplies the cover by the mask.
    CoverMask,
    /// Sets the cover to 0.
    CoverZero,
    /// Copies the cover to the mask.
    CoverToMask,
    /// Sets the accumulator to 0.
    AccumulatorZero,
    /// Copies the accumulator to the mask.
    AccumulatorToMask,
    /// Sets the mask to 0.
    MaskZero,
    /// Sets the mask to 1.
    MaskOne,
    /// Takes the mask from 1.
    MaskInvert,
    /// Sets the paint.
    Solid(Color),
    /// Sets the paint to a gradient, under an affine transform to pixels and with an opacity.
    Gradient(&'a Gradient, Transform, f32),
    /// Clears the paint.
    PaintZero,
    /// Sets the mask from the paint, within the cover.
    PaintToMask(MaskKind),
    /// Clears the pixels.
    PixelsZero,
    /// Lays the paint, within the cover, behind the pixels.
    Over,
    /// Adds the paint, within the cover, as far as the pixels have room. Abutting shapes leave no seam.
    Plus,
    /// Multiplies the pixels' colour by the paint, within the cover.
    Multiply,
    /// Adds the paint within the part of the cover that the accumulator lacks, and accumulates it.
    Knockout,
    /// Lays the paint, within the cover, in *front* of the pixels.
    Mix(BlendMode),
    /// Lays a colour behind the whole tile.
    Background(Color),
    /// Outside isolated groups: skips the tile's remaining layers if this list leaves it opaque.
    TestOpacity,
    /// Finishes the tile with the pixels that this list leaves.
    Composite,
}
