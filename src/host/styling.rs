//! How layers are painted. The builder can only make well-formed command lists and groups.

use skc_kernels::layout::*;

use crate::{Error, Result};

/// The deepest nesting of groups.
pub const MAX_GROUP_DEPTH: u32 = 256;

/// Which windings are inside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FillRule {
    /// All but 0.
    NonZero,
    /// The odd ones.
    EvenOdd,
}

/// A colour, kept premultiplied.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Color([f32; 4]);

impl Color {
    /// An sRGB colour. The opacity is clamped to between 0 and 1.
    pub fn rgba(red: u8, green: u8, blue: u8, opacity: f32) -> Self {
        let alpha = unit(opacity);
        let [red, green, blue] = [red, green, blue].map(|channel| f32::from(channel) / 255.0 * alpha);
        Self([red, green, blue, alpha])
    }
}

fn unit(opacity: f32) -> f32 {
    if opacity > 0.0 { opacity.min(1.0) } else { 0.0 }
}

/// A layer of the [`Styling`] that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layer(pub(super) u32);

/// Layers from front to back, and groups of them.
#[derive(Clone, Debug)]
pub struct Styling {
    pub(super) layers: Vec<[u32; LAYER_WORDS as usize]>,
    pub(super) groups: Vec<[u32; GROUP_WORDS as usize]>,
    pub(super) commands: Vec<u32>,
    pub(super) deepest: u32,
    open_group: u32,
    depth: u32,
}

impl Default for Styling {
    fn default() -> Self {
        Self::new()
    }
}

impl Styling {
    /// No layers, on a transparent background.
    pub fn new() -> Self {
        let mut styling = Self {
            layers: Vec::new(),
            groups: Vec::new(),
            commands: Vec::new(),
            deepest: 0,
            open_group: NONE,
            depth: 0,
        };
        let nothing = styling.list(&[(OP_NOOP, &[])]);
        styling.open(nothing, nothing);
        styling
    }

    /// Sets the colour behind all layers.
    pub fn background(&mut self, color: Color) -> &mut Self {
        let list = self.list(&[(OP_COLOR_FILL_SOLID, &color.0), (OP_BACKGROUND_OVER, &[])]);
        self.groups[ROOT_GROUP as usize][GROUP_LEAVE as usize] = list;
        self
    }

    /// Adds a layer of one colour, behind those so far.
    pub fn layer(&mut self, rule: FillRule, color: Color) -> Result<Layer> {
        if self.layers.len() == MAX_LAYERS as usize {
            return Error::invalid(format!("a styling has at most {MAX_LAYERS} layers"));
        }
        let cover = if rule == FillRule::NonZero { OP_COVER_NONZERO } else { OP_COVER_EVENODD };
        let all: [(u32, &[f32]); 4] = [
            (cover, &[]),
            (OP_COLOR_FILL_SOLID, &color.0),
            (OP_BLEND_OVER, &[]),
            (OP_COLOR_ACC_TEST_OPACITY, &[]),
        ];
        let can_hide = color.0[3] == 1.0 && self.depth == 0;
        let mut record = [self.open_group; _];
        record[LAYER_COMMANDS as usize] = self.list(&all[..if can_hide { 4 } else { 3 }]);
        self.layers.push(record);
        Ok(Layer(self.layers.len() as u32 - 1))
    }

    /// Starts a group: its layers are painted by themselves, and the result is faded to `opacity`.
    /// A group that is never ended holds all later layers.
    pub fn begin_group(&mut self, opacity: f32) -> Result<&mut Self> {
        if self.depth == MAX_GROUP_DEPTH {
            return Error::invalid(format!("groups nest at most {MAX_GROUP_DEPTH} deep"));
        }
        let (enter, leave) =
            (self.list(&[(OP_GROUP_PUSH, &[])]), self.list(&[(OP_GROUP_POP, &[unit(opacity)])]));
        self.open(enter, leave);
        self.depth += 1;
        self.deepest = self.deepest.max(self.depth);
        Ok(self)
    }

    /// Ends the innermost group.
    pub fn end_group(&mut self) -> Result<&mut Self> {
        if self.depth == 0 {
            return Error::invalid("there is no group to end");
        }
        let record = &mut self.groups[self.open_group as usize];
        record[GROUP_LAST as usize] = (self.layers.len() as u32).saturating_sub(1);
        (self.open_group, self.depth) = (record[GROUP_PARENT as usize], self.depth - 1);
        Ok(self)
    }

    fn open(&mut self, enter: u32, leave: u32) {
        let mut record = [MAX_LAYERS; _];
        record[GROUP_PARENT as usize] = self.open_group;
        record[GROUP_ENTER as usize] = enter;
        record[GROUP_LEAVE as usize] = leave;
        self.open_group = self.groups.len() as u32;
        self.groups.push(record);
    }

    /// Appends commands with their operands, and returns the first one's index.
    #[inline]
    fn list(&mut self, commands: &[(u32, &[f32])]) -> u32 {
        let first = self.commands.len() as u32;
        for (at, &(opcode, operands)) in commands.iter().enumerate() {
            self.commands
                .push(COMMAND_OPCODE.put(opcode) | COMMAND_LAST.put(u32::from(at + 1 == commands.len())));
            self.commands.extend_from_slice(bytemuck::cast_slice(operands));
        }
        first
    }
}
