//! Stylings: a list of commands for each layer, and a tree of groups with lists to enter and leave them.
//!
//! Layer 0 is in front. Each pixel keeps premultiplied red, green and blue, and a *transmittance*: the
//! share of what lies behind that still shows. Opcodes keep the original's numbers.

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
    /// Words in a group record.
    GROUP_WORDS: u32 = 4;

    /// A command's opcode. Its `f32` operands follow it.
    COMMAND_OPCODE: Field = field(0, 31);
    /// Set in the last command of a list.
    COMMAND_LAST: Field = field(31, 1);

    /// Does nothing.
    OP_NOOP: u32 = 0;
    /// Takes the cover from the layer's area by the non-zero rule.
    OP_COVER_NONZERO: u32 = 1;
    /// Takes it by the even-odd rule.
    OP_COVER_EVENODD: u32 = 2;
    /// Sets the paint. Operands: premultiplied red, green, blue and alpha.
    OP_COLOR_FILL_SOLID: u32 = 10;
    /// Lays the paint, within the cover, behind what is there.
    OP_BLEND_OVER: u32 = 14;
    /// Lays the paint behind what is there, on the whole tile.
    OP_BACKGROUND_OVER: u32 = 20;
    /// Skips the remaining layers if the stack is empty and the list leaves the tile opaque.
    OP_COLOR_ACC_TEST_OPACITY: u32 = 22;
    /// Saves the pixels on the stack, and clears them.
    OP_GROUP_PUSH: u32 = 23;
    /// Lays the pixels behind those on the stack. Operand: their opacity.
    OP_GROUP_POP: u32 = 24;

    /// The signed area of a pixel that is wound once.
    FULL_AREA: i32 = 2 * super::SUBPIXELS * super::SUBPIXELS;
    /// Words that a tile takes in one level of the stack.
    STACK_LEVEL_WORDS: u32 = 4 * super::TILE_WIDTH * super::TILE_HEIGHT;
}
