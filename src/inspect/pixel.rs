//! The layers and commands that made one pixel.

use std::collections::BTreeMap;
use std::io::Read;

use serde::Serialize;
use serde_json::{Value, json};
use skc_device::Outcome;
use skc_kernels::layout::*;
use skc_kernels::{LAYOUT_VERSION, RENDER};
use skc_traces::Cursor;

use super::decode::{Tts, layer_of};
use super::show::value_in;
use crate::{Error, Result};

/// How a pixel came about, in the last launch that painted it.
#[derive(Clone, Debug, Serialize)]
pub struct Painting {
    /// That launch.
    pub launch: u64,
    /// Its result, with straight alpha.
    pub rgba: [u8; 4],
    /// Front first.
    pub steps: Vec<Stroke>,
    /// The layers in its tile that miss it.
    pub other_layers: usize,
    /// Whether the recording ran to its end.
    pub complete: bool,
}

/// A layer that covers the pixel, or the way into or out of a group with such a layer.
#[derive(Clone, Debug, Serialize)]
pub struct Stroke {
    /// `layer`, `enter` or `leave`.
    pub step: &'static str,
    /// The layer's or the group's number.
    pub number: u32,
    /// The groups around it.
    pub depth: usize,
    /// A layer's signed area in the pixel, where 1 is wound once.
    pub area: Option<f32>,
    /// Its commands: each an `opcode`, and operands by name.
    pub commands: Vec<Value>,
    /// Whether it lies behind a layer of one opaque colour that fills the pixel.
    pub hidden: bool,
}

/// Explains a pixel of the trace's last frame that has it.
pub fn watch_pixel(trace: impl Read, x: u32, y: u32) -> Result<Painting> {
    let (mut cursor, mut found) = (Cursor::new(trace)?, None);
    while let Some(launch) = cursor.next_launch()? {
        let render = cursor.outcome(&launch);
        if *render.signature == RENDER.signature
            && cursor.preamble().layout_version == LAYOUT_VERSION
            && let Some(row) =
                y.checked_sub(render.scalar("first_row")).filter(|_| x < render.scalar("width"))
            && let Some(pixels) = render.signature.position("pixels")
            && let Some(value) = value_in(
                &launch.patches()[pixels],
                row as usize * render.scalar("width") as usize + x as usize,
            )
        {
            found = Some((cursor.launches() - 1, value, explain(&render, x, y)));
        }
    }
    match found {
        Some((launch, value, Some((steps, other_layers)))) => Ok(Painting {
            launch,
            rgba: value.to_le_bytes(),
            steps,
            other_layers,
            complete: cursor.is_complete(),
        }),
        Some((launch, ..)) => {
            Error::invalid(format!("the keys or the styling of launch {launch} make no sense"))
        }
        None => Error::invalid(format!("no launch in the trace paints pixel ({x}, {y})")),
    }
}

fn explain(render: &Outcome, x: u32, y: u32) -> Option<(Vec<Stroke>, usize)> {
    let field = |buffer, number: u32, words: u32, word: u32| {
        render.words(buffer).get(number as usize * words as usize + word as usize).copied()
    };
    let of_group = |group, word| field("groups", group, GROUP_WORDS, word);
    let stroke = |step, number, depth, area, list| {
        Some(Stroke {
            step,
            number,
            depth,
            area,
            commands: commands(render.words("commands"), list)?,
            hidden: false,
        })
    };
    let (mut steps, mut open, mut areas) = (Vec::new(), vec![ROOT_GROUP], areas(render, x, y)?);
    let in_tile = areas.len();
    areas.retain(|_, area| *area != 0);
    for layer in areas.keys().copied().map(Some).chain([None]) {
        let mut ancestors = Vec::new();
        let mut group = layer.map_or(Some(NONE), |layer| field("layers", layer, LAYER_WORDS, LAYER_GROUP))?;
        while group != NONE {
            ancestors.push(group);
            group = of_group(group, GROUP_PARENT).filter(|&parent| parent < group || parent == NONE)?;
        }
        ancestors.reverse();
        while let Some(group) = (!ancestors.starts_with(&open)).then(|| open.pop()).flatten() {
            steps.push(stroke("leave", group, open.len(), None, of_group(group, GROUP_LEAVE)?)?);
        }
        for &group in &ancestors[open.len()..] {
            steps.push(stroke("enter", group, open.len(), None, of_group(group, GROUP_ENTER)?)?);
            open.push(group);
        }
        if let Some(layer) = layer {
            let area = Some(areas[&layer] as f32 / FULL_AREA as f32);
            steps.push(stroke(
                "layer",
                layer,
                open.len(),
                area,
                field("layers", layer, LAYER_WORDS, LAYER_COMMANDS)?,
            )?);
        }
    }
    mark_hidden(&mut steps);
    Some((steps, in_tile - areas.len()))
}

impl Stroke {
    fn has(&self, opcodes: &[u32]) -> bool {
        self.commands.iter().any(|command| is_one_of(command, opcodes))
    }

    fn is_opaque(&self) -> bool {
        let plain =
            [OP_COVER_NONZERO, OP_COVER_EVENODD, OP_COVER_CRISP, OP_BLEND_OVER, OP_COLOR_ACC_TEST_OPACITY];
        let is_solid =
            |command: &Value| is_one_of(command, &[OP_COLOR_FILL_SOLID]) && command["alpha"] == 1.0;
        let fills = |area: f32| area.abs() == 1.0 || (area.abs() > 1.0 && !self.has(&[OP_COVER_EVENODD]));
        matches!(&self.commands[..], [cover, ..] if is_one_of(cover, &plain[..2]))
            && self.area.is_some_and(fills)
            && self.has(&[OP_BLEND_OVER])
            && self.commands.iter().any(is_solid)
            && self.commands.iter().all(|command| is_solid(command) || is_one_of(command, &plain))
    }
}

fn is_one_of(command: &Value, opcodes: &[u32]) -> bool {
    opcodes.iter().any(|&opcode| command["opcode"] == OPCODES[opcode as usize].name)
}

/// An opaque layer hides the rest of the pixels' level of the stack, unless something there works in front.
fn mark_hidden(steps: &mut [Stroke]) {
    for at in 0..steps.len() {
        if steps[at].hidden || !steps[at].is_opaque() {
            continue;
        }
        let mut level = 0;
        let is_behind = |step: &&mut Stroke| {
            level += i32::from(step.has(&[OP_GROUP_PUSH])) - i32::from(step.has(&[OP_GROUP_POP]));
            level >= 0
        };
        let behind = Vec::from_iter(steps[at + 1..].iter_mut().take_while(is_behind));
        if !behind.iter().any(|step| step.has(&[OP_BLEND_MIX, OP_BLEND_MULTIPLY, OP_COLOR_ACC_ZERO])) {
            behind.into_iter().for_each(|step| step.hidden = step.area.is_some());
        }
    }
}

/// For each layer with a key in the pixel's tile: its signed area there.
fn areas(render: &Outcome, x: u32, y: u32) -> Option<BTreeMap<u32, i64>> {
    let [columns, rows] =
        [render.scalar("width").div_ceil(TILE_WIDTH), render.scalar("height").div_ceil(TILE_HEIGHT)]
            .map(|n| n as usize);
    let (tile, column, row) = ([x / TILE_WIDTH, y / TILE_HEIGHT], x % TILE_WIDTH, y % TILE_HEIGHT);
    let (keys, pool, mut areas) =
        (render.words("ttcks").as_chunks::<2>().0, render.words("bp_elems"), BTreeMap::new());
    let tables =
        render.words("tile_starts").chunks_exact(columns * rows + 1).take(render.scalar("pages") as usize);
    for (page, table) in (0u32..).zip(tables) {
        let own = keys.get(
            *table.get(tile[1] as usize * columns + tile[0] as usize)? as usize
                ..table[columns * rows] as usize,
        );
        for &key in own
            .unwrap_or_default()
            .iter()
            .take_while(|key| [TTCK_X, TTCK_Y].map(|field| field.get(key[1])) == tile)
        {
            let words = pool.get((KEY_ID.get(key[0]) * SUBBLOCK_WORDS) as usize..)?;
            let area: i32 = match TTCK_PREFIX.get(key[0]) {
                0 => words
                    .get(..SUBBLOCK_WORDS as usize)?
                    .iter()
                    .filter(|&&word| word != NONE)
                    .map(|&word| Tts::of(word).area_in(column, row))
                    .sum(),
                _ => (*words.get(row as usize)? as i32).saturating_mul(2 * SUBPIXELS),
            };
            *areas.entry(page.checked_mul(PAGE_LAYERS)? + layer_of(key)).or_default() += i64::from(area);
        }
    }
    Some(areas)
}

fn commands(words: &[u32], first: u32) -> Option<Vec<Value>> {
    let (mut rest, mut commands) = (words.get(first as usize..)?, Vec::new());
    loop {
        let command = *rest.split_off_first()?;
        let (opcode, operands) = (
            OPCODES.get(COMMAND_OPCODE.get(command) as usize)?,
            rest.split_off(..COMMAND_OPERANDS.get(command) as usize)?,
        );
        let mut fields = json!({ "opcode": opcode.name });
        for (operand, &word) in opcode.operands.iter().zip(operands) {
            fields[operand.name] = if operand.is_float { super::decode::float(word) } else { json!(word) };
        }
        commands.push(fields);
        if COMMAND_LAST.get(command) != 0 {
            return Some(commands);
        }
    }
}
