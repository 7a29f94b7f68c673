//! How layers are painted. The builder can only make well-formed command lists and groups.

use std::collections::HashMap;
use std::sync::Arc;

use skc_kernels::layout::*;

use super::color::unit;
use super::{Color, Command, Course, FillRule, Gradient, Transform};
use crate::{Error, Result};

/// The deepest nesting of isolated groups.
pub const MAX_GROUP_DEPTH: u32 = 256;

/// A layer, by its number: a composition made with one [`Styling`] can be rendered with another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layer(pub(super) u32);

/// A gradient's ramp among the commands. It holds the stops, so that their address stays theirs.
#[derive(Clone, Debug)]
struct Ramp {
    first: u32,
    intervals: u32,
    _stops: Arc<[(f32, Color)]>,
}

/// A group that has not ended.
#[derive(Clone, Copy, Debug)]
struct Open {
    group: u32,
    /// The isolated groups that hold its layers.
    depth: u32,
    /// Its `GROUP_JUMP`'s place among the open groups.
    jump: usize,
}

/// Layers in the order in which they are painted, which is from front to back; and groups of them.
#[derive(Clone, Debug)]
pub struct Styling {
    pub(super) layers: Vec<[u32; LAYER_WORDS as usize]>,
    pub(super) groups: Vec<[u32; GROUP_WORDS as usize]>,
    pub(super) commands: Vec<u32>,
    pub(super) deepest: u32,
    open: Vec<Open>,
    ramps: HashMap<usize, Ramp>,
    /// The last command so far.
    last: usize,
}

impl Default for Styling {
    fn default() -> Self {
        Self::new()
    }
}

impl Styling {
    /// No layers, on a transparent background.
    pub fn new() -> Self {
        let mut root = [0; _];
        (root[GROUP_PARENT as usize], root[GROUP_LAST as usize]) = (NONE, MAX_LAYERS);
        Self {
            layers: Vec::new(),
            groups: vec![root],
            commands: vec![OP_SURFACE_COMPOSITE | COMMAND_LAST.put(1)],
            deepest: 0,
            open: vec![Open { group: ROOT_GROUP, depth: 0, jump: 0 }],
            ramps: HashMap::new(),
            last: 0,
        }
    }

    /// Sets the colour behind all layers.
    pub fn background(&mut self, color: Color) -> &mut Self {
        self.groups[ROOT_GROUP as usize][GROUP_LEAVE as usize] =
            self.list(None, &[Command::Background(color), Command::Composite]);
        self
    }

    /// Adds a layer of one colour, behind those so far.
    pub fn layer(&mut self, rule: FillRule, color: Color) -> Result<Layer> {
        let all = [Command::Cover(rule), Command::Solid(color), Command::Over, Command::TestOpacity];
        self.layer_of(&all[..if color.is_opaque() { 4 } else { 3 }])
    }

    /// Adds a layer that runs any commands.
    pub fn layer_of(&mut self, commands: &[Command]) -> Result<Layer> {
        if self.layers.len() == MAX_LAYERS as usize {
            return Error::invalid(format!("a styling has at most {MAX_LAYERS} layers"));
        }
        let mut record = [self.innermost().group; _];
        record[LAYER_COMMANDS as usize] = self.checked_list(None, commands)?;
        // Neighbours are often painted alike, and then share a list.
        let own = record[LAYER_COMMANDS as usize] as usize;
        if let Some(previous) = self.layers.last().map(|layer| layer[LAYER_COMMANDS as usize])
            && self.commands[previous as usize..own].starts_with(&self.commands[own..])
        {
            self.commands.truncate(own);
            record[LAYER_COMMANDS as usize] = previous;
        }
        self.layers.push(record);
        Ok(Layer(self.layers.len() as u32 - 1))
    }

    /// Starts a group whose layers are painted by themselves, and then faded to `opacity`. A group
    /// that is never ended holds all later layers.
    pub fn begin_group(&mut self, opacity: f32) -> Result<&mut Self> {
        self.begin_isolated(opacity, &[Command::Over])
    }

    /// Starts a group whose layers are painted by themselves. On leaving it, their picture becomes the
    /// paint, `opacity` the cover, and the commands run.
    pub fn begin_isolated(&mut self, opacity: f32, leave: &[Command]) -> Result<&mut Self> {
        if self.innermost().depth == MAX_GROUP_DEPTH {
            return Error::invalid(format!("isolated groups nest at most {MAX_GROUP_DEPTH} deep"));
        }
        let leave = self.checked_list(Some((OP_GROUP_POP, &[unit(opacity).to_bits()])), leave)?;
        let enter = self.list(Some((OP_GROUP_PUSH, &[])), &[]);
        Ok(self.begin(enter, leave, 1))
    }

    /// Starts a group that only runs commands before its first layer in a tile, and after its last.
    pub fn begin_plain(&mut self, enter: &[Command], leave: &[Command]) -> Result<&mut Self> {
        let (enter, leave) = (self.checked_list(None, enter)?, self.checked_list(None, leave)?);
        Ok(self.begin(enter, leave, 0))
    }

    /// Ends the innermost group.
    pub fn end_group(&mut self) -> Result<&mut Self> {
        let Some(Open { group, .. }) = self.open.pop_if(|open| open.group != ROOT_GROUP) else {
            return Error::invalid("there is no group to end");
        };
        self.groups[group as usize][GROUP_LAST as usize] = (self.layers.len() as u32).saturating_sub(1);
        Ok(self)
    }

    fn innermost(&self) -> Open {
        self.open[self.open.len() - 1]
    }

    fn begin(&mut self, enter: u32, leave: u32, levels: u32) -> &mut Self {
        // Two jumps of one length merge, so their lengths count in skew binary.
        let (parent, at) = (self.innermost(), self.open.len() - 1);
        let further = self.open[parent.jump].jump;
        let jump = if at - parent.jump == parent.jump - further { further } else { at };

        let mut record = [MAX_LAYERS; _];
        record[GROUP_PARENT as usize] = parent.group;
        record[GROUP_JUMP as usize] = self.open[jump].group;
        record[GROUP_ENTER as usize] = enter;
        record[GROUP_LEAVE as usize] = leave;
        self.open.push(Open { group: self.groups.len() as u32, depth: parent.depth + levels, jump });
        self.groups.push(record);
        self.deepest = self.deepest.max(parent.depth + levels);
        self
    }

    /// A [`list`](Self::list) that may have gradients, whose ramps go before it.
    fn checked_list(&mut self, first: Option<(u32, &[u32])>, commands: &[Command]) -> Result<u32> {
        for command in commands {
            let Command::Gradient(gradient, transform, _) = command else { continue };
            if !(gradient.transform.is_affine() && transform.is_affine()) {
                return Error::invalid("a gradient's transform has perspective, or is NaN");
            }
            self.ramps.entry(gradient.stops.as_ptr().addr()).or_insert_with(|| {
                let (first, ramp) = (self.commands.len() as u32, gradient.ramp());
                self.commands.extend_from_slice(bytemuck::cast_slice(&ramp));
                Ramp { first, intervals: ramp.len() as u32, _stops: gradient.stops.clone() }
            });
        }
        Ok(self.list(first, commands))
    }

    /// Appends an opcode with its operands and then commands, and returns where they start.
    fn list(&mut self, first: Option<(u32, &[u32])>, commands: &[Command]) -> u32 {
        let start = self.commands.len() as u32;
        if let Some((opcode, operands)) = first.or(commands.is_empty().then_some((OP_NOOP, &[]))) {
            self.push(opcode, operands);
        }
        commands.iter().for_each(|command| self.encode(command));
        self.commands[self.last] |= COMMAND_LAST.put(1);
        start
    }

    #[inline]
    fn push(&mut self, opcode: u32, operands: &[u32]) {
        debug_assert_eq!(operands.len(), OPCODES[opcode as usize].operands.len());
        self.last = self.commands.len();
        self.commands.push(COMMAND_OPCODE.put(opcode) | COMMAND_OPERANDS.put(operands.len() as u32));
        self.commands.extend_from_slice(operands);
    }

    fn encode(&mut self, command: &Command) {
        let bits = |color: Color| color.premultiplied().map(f32::to_bits);
        let opcode = match *command {
            Command::Solid(color) => return self.push(OP_COLOR_FILL_SOLID, &bits(color)),
            Command::Background(color) => return self.push(OP_BACKGROUND_OVER, &bits(color)),
            Command::PaintToMask(kind) => return self.push(OP_COLOR_WIP_MOVE_TO_MASK, &[kind as u32]),
            Command::Mix(mode) => return self.push(OP_BLEND_MIX, &[mode as u32]),
            Command::Gradient(gradient, transform, opacity) => {
                return self.encode_gradient(gradient, transform, opacity);
            }
            Command::Noop => OP_NOOP,
            Command::Cover(FillRule::NonZero) => OP_COVER_NONZERO,
            Command::Cover(FillRule::EvenOdd) => OP_COVER_EVENODD,
            Command::CoverCrisp => OP_COVER_CRISP,
            Command::CoverAccumulate => OP_COVER_ACCUMULATE,
            Command::CoverMask => OP_COVER_MASK,
            Command::CoverZero => OP_COVER_WIP_ZERO,
            Command::CoverToMask => OP_COVER_WIP_MOVE_TO_MASK,
            Command::AccumulatorZero => OP_COVER_ACC_ZERO,
            Command::AccumulatorToMask => OP_COVER_ACC_MOVE_TO_MASK,
            Command::MaskZero => OP_COVER_MASK_ZERO,
            Command::MaskOne => OP_COVER_MASK_ONE,
            Command::MaskInvert => OP_COVER_MASK_INVERT,
            Command::PaintZero => OP_COLOR_WIP_ZERO,
            Command::PixelsZero => OP_COLOR_ACC_ZERO,
            Command::Over => OP_BLEND_OVER,
            Command::Plus => OP_BLEND_PLUS,
            Command::Multiply => OP_BLEND_MULTIPLY,
            Command::Knockout => OP_BLEND_KNOCKOUT,
            Command::TestOpacity => OP_COLOR_ACC_TEST_OPACITY,
            Command::Composite => OP_SURFACE_COMPOSITE,
        };
        self.push(opcode, &[]);
    }

    fn encode_gradient(&mut self, gradient: &Gradient, transform: Transform, opacity: f32) {
        let (opcode, placing) = gradient.placing(gradient.transform.then(transform));
        if placing.iter().all(|value| value.is_finite()) {
            let Ramp { first, intervals, .. } = self.ramps[&gradient.stops.as_ptr().addr()];
            let shared = [gradient.spread as u32, first, intervals, unit(opacity).to_bits()];
            return self.push(opcode, &[&shared, bytemuck::cast_slice(&placing)].concat());
        }
        // As in SVG: a gradient of no extent has its last colour, and one that cannot be inverted has none.
        let has_no_extent = match gradient.course {
            Course::Linear([start, end]) => start == end,
            Course::Radial([_, (_, radius)]) => radius == 0.0,
        };
        let last = gradient.stops.last().filter(|_| has_no_extent);
        self.encode(&last.map_or(Command::PaintZero, |(_, color)| Command::Solid(color.faded(opacity))));
    }
}
