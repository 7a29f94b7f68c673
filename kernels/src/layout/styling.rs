//! Stylings: a list of commands for each layer, and a tree of groups with lists to enter and leave them.
//!
//! Layer 0 is in front. A layer or group runs only on the tiles where it has a key.

use super::{Field, field};

layout! {
    /// A layer record: its first command.
    LAYER_COMMANDS: u32 = 0;
    /// A layer record: its group.
    LAYER_GROUP: u32 = 1;
    /// Words in a layer record.
    LAYER_WORDS: u32 = 2;

    /// The group that holds all others. It is never entered, only left.
    ROOT_GROUP: u32 = 0;
    /// A group record: its parent, or `NONE` for the root.
    GROUP_PARENT: u32 = 0;
    /// A group record: its last layer.
    GROUP_LAST: u32 = 1;
    /// A group record: the first command on entering.
    GROUP_ENTER: u32 = 2;
    /// A group record: the first command on leaving.
    GROUP_LEAVE: u32 = 3;
    /// A group record: some further ancestor, by which any is found in a logarithmic number of steps.
    /// A group's number is greater than its ancestors'.
    GROUP_JUMP: u32 = 4;
    /// Words in a group record.
    GROUP_WORDS: u32 = 5;

    /// A command's opcode.
    COMMAND_OPCODE: Field = field(0, 8);
    /// The operands that follow a command.
    COMMAND_OPERANDS: Field = field(8, 8);
    /// Set in the last command of a list.
    COMMAND_LAST: Field = field(31, 1);

    /// A gradient's ramp lies among the commands, and has a record for each interval: where it starts.
    /// The first starts at 0, and the last at [`RAMP_OUTSIDE`].
    INTERVAL_START: u32 = 0;
    /// An interval record: red, green, blue and alpha at its start, not premultiplied.
    INTERVAL_COLOR: u32 = 1;
    /// An interval record: their slopes.
    INTERVAL_SLOPE: u32 = 5;
    /// Words in an interval record.
    INTERVAL_WORDS: u32 = 9;
    /// The place on a ramp of a pixel that no circle of a radial gradient reaches.
    RAMP_OUTSIDE: f32 = 2.0;
    /// Beyond its ends a gradient keeps their colours.
    SPREAD_PAD: u32 = 0;
    /// It starts again.
    SPREAD_REPEAT: u32 = 1;
    /// It runs back and forth.
    SPREAD_REFLECT: u32 = 2;

    /// A mask is the paint's alpha.
    MASK_ALPHA: u32 = 0;
    /// It is the paint's luminance.
    MASK_LUMINANCE: u32 = 1;
    /// It is the luminance of the paint in linear light.
    MASK_LINEAR_LUMINANCE: u32 = 2;

    /// CSS's blend mode `normal`.
    MIX_NORMAL: u32 = 0;
    /// CSS's blend mode `multiply`.
    MIX_MULTIPLY: u32 = 1;
    /// CSS's blend mode `screen`.
    MIX_SCREEN: u32 = 2;
    /// CSS's blend mode `overlay`.
    MIX_OVERLAY: u32 = 3;
    /// CSS's blend mode `darken`.
    MIX_DARKEN: u32 = 4;
    /// CSS's blend mode `lighten`.
    MIX_LIGHTEN: u32 = 5;
    /// CSS's blend mode `color-dodge`.
    MIX_COLOR_DODGE: u32 = 6;
    /// CSS's blend mode `color-burn`.
    MIX_COLOR_BURN: u32 = 7;
    /// CSS's blend mode `hard-light`.
    MIX_HARD_LIGHT: u32 = 8;
    /// CSS's blend mode `soft-light`.
    MIX_SOFT_LIGHT: u32 = 9;
    /// CSS's blend mode `difference`.
    MIX_DIFFERENCE: u32 = 10;
    /// CSS's blend mode `exclusion`.
    MIX_EXCLUSION: u32 = 11;
    /// CSS's blend mode `hue`.
    MIX_HUE: u32 = 12;
    /// CSS's blend mode `saturation`.
    MIX_SATURATION: u32 = 13;
    /// CSS's blend mode `color`.
    MIX_COLOR: u32 = 14;
    /// CSS's blend mode `luminosity`.
    MIX_LUMINOSITY: u32 = 15;
    /// CSS's blend mode `plus-lighter`.
    MIX_PLUS_LIGHTER: u32 = 16;

    /// The signed area of a pixel that is wound once.
    FULL_AREA: i32 = 2 * super::SUBPIXELS * super::SUBPIXELS;
    /// The levels of the stack that a subgroup keeps to itself. Deeper ones lie in a buffer.
    NEAR_LEVELS: u32 = 1;
    /// Words that a subgroup takes in one level of that buffer.
    STACK_LEVEL_WORDS: u32 = 4 * super::TILE_WIDTH * super::TILE_HEIGHT;
}
