//! A styling's commands. The first 23 opcodes keep the original's numbers and names.
//!
//! Each pixel has three *covers*, from 0 to 1: the working one, the accumulator and the mask. It has a
//! *paint*, which is premultiplied; and its own premultiplied colour, with a *transmittance*: the share
//! of what lies behind that still shows. A tile starts with covers of 0, and clear paint and pixels.

/// What a command does, and the words that follow it.
#[derive(Clone, Copy, Debug)]
pub struct Opcode {
    /// Its constant's name, such as `OP_BLEND_OVER`.
    pub name: &'static str,
    /// Its operands, a word each.
    pub operands: &'static [Operand],
}

/// A word that follows a command.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    /// What it holds.
    pub name: &'static str,
    /// Whether it is an `f32`, and not a `u32`.
    pub is_float: bool,
}

macro_rules! opcodes {
    (@is_float f32) => { true };
    (@is_float u32) => { false };
    ($($(#[$doc:meta])* $number:literal $name:ident $(($($type:ident $($operand:ident)*),*))?;)*) => {
        layout! { $($(#[$doc])* $name: u32 = $number;)* }

        /// Every opcode, at the index of its number.
        pub const OPCODES: &[Opcode] = &[$(Opcode {
            name: stringify!($name),
            operands: &[$($($(Operand { name: stringify!($operand), is_float: opcodes!(@is_float $type) },)*)*)?],
        }),*];
    };
}

opcodes! {
    /// Does nothing.
    0 OP_NOOP;
    /// Takes the cover from the layer's area by the non-zero rule.
    1 OP_COVER_NONZERO;
    /// Takes it by the even-odd rule.
    2 OP_COVER_EVENODD;
    /// Unites the cover with the accumulator, into the accumulator.
    3 OP_COVER_ACCUMULATE;
    /// Multiplies the cover by the mask.
    4 OP_COVER_MASK;
    /// Sets the cover to 0.
    5 OP_COVER_WIP_ZERO;
    /// Sets the accumulator to 0.
    6 OP_COVER_ACC_ZERO;
    /// Sets the mask to 0.
    7 OP_COVER_MASK_ZERO;
    /// Sets the mask to 1.
    8 OP_COVER_MASK_ONE;
    /// Takes the mask from 1.
    9 OP_COVER_MASK_INVERT;
    /// Sets the paint.
    10 OP_COLOR_FILL_SOLID(f32 red green blue alpha);
    /// Sets the paint to a ramp's colour at `per_x * x + per_y * y + at_origin`.
    11 OP_COLOR_FILL_GRADIENT_LINEAR(u32 spread ramp intervals, f32 opacity per_x per_y at_origin);
    /// Clears the paint.
    12 OP_COLOR_WIP_ZERO;
    /// Clears the pixels.
    13 OP_COLOR_ACC_ZERO;
    /// Lays the paint, within the cover, behind the pixels.
    14 OP_BLEND_OVER;
    /// Adds the paint, within the cover, as far as the pixels have room.
    15 OP_BLEND_PLUS;
    /// Multiplies the pixels' colour by the paint, within the cover.
    16 OP_BLEND_MULTIPLY;
    /// Adds the paint within the part of the cover that the accumulator lacks, and accumulates it.
    17 OP_BLEND_KNOCKOUT;
    /// Copies the cover to the mask.
    18 OP_COVER_WIP_MOVE_TO_MASK;
    /// Copies the accumulator to the mask.
    19 OP_COVER_ACC_MOVE_TO_MASK;
    /// Lays a colour behind the whole tile.
    20 OP_BACKGROUND_OVER(f32 red green blue alpha);
    /// Writes the pixels to the surface when the list ends, and finishes the tile.
    21 OP_SURFACE_COMPOSITE;
    /// Skips the remaining layers if the stack is empty and the list leaves the tile opaque.
    22 OP_COLOR_ACC_TEST_OPACITY;
    /// Saves the pixels on the stack, and clears them.
    23 OP_GROUP_PUSH;
    /// Makes the pixels the paint and `opacity` the cover, and takes the saved pixels back.
    24 OP_GROUP_POP(f32 opacity);
    /// Sets the paint to a ramp's colour at the greatest `t` whose circle, round `(t * shift, 0)` with a
    /// radius of `radius + t * growth`, passes through the transformed pixel. `cone` is
    /// `shift^2 - growth^2`.
    25 OP_COLOR_FILL_GRADIENT_RADIAL(u32 spread ramp intervals, f32 opacity sx shx tx shy sy ty shift radius growth cone);
    /// Rounds the cover to 0 or 1.
    26 OP_COVER_CRISP;
    /// Sets the mask to the paint's alpha or luminance, within the cover.
    27 OP_COLOR_WIP_MOVE_TO_MASK(u32 kind);
    /// Lays the paint, within the cover, in *front* of the pixels by a blend mode.
    28 OP_BLEND_MIX(u32 mode);
}
