//! One launch's arguments and buffers, decoded.

use std::io::Read;
use std::ops::Range;

use serde::Serialize;
use serde_json::{Value, json};
use skc_device::{Auditor, Buffer, Family, Fields, Memory, Patch, UNWRITTEN};
use skc_kernels::Ledger;
use skc_kernels::layout::BLOCK_WORDS;
use skc_traces::{LaunchRecord, Summary};

use super::decode::decode;
use super::walk::Walk;
use crate::{Error, Result};

const POOL: &str = "bp_elems";

/// Which words to show.
#[derive(Clone, Debug, Default)]
pub enum View {
    /// Those that the launch wrote, in each of its buffers.
    #[default]
    Written,
    /// Of a buffer, by its own or its parameter's name: a range, or else all that hold a value.
    Buffer(String, Option<Range<u64>>),
    /// One block of the pool.
    Block(u32),
    /// A path's or raster's blocks, by its handle.
    Handle(u32),
}

/// What [`show`] is asked.
#[derive(Clone, Debug)]
pub struct Query {
    /// The launch, counted from 0.
    pub launch: u64,
    /// Show memory as the launch found it.
    pub before: bool,
    /// The words.
    pub view: View,
    /// The most words of each buffer.
    pub limit: usize,
}

/// A launch, decoded.
#[derive(Clone, Debug, Serialize)]
pub struct Shown {
    /// Its figures.
    #[serde(flatten)]
    pub summary: Summary,
    /// Whether the recording ran to its end.
    pub complete: bool,
    /// Its arguments, and then the buffer that was asked for if that is none of them.
    pub arguments: Vec<Argument>,
    /// The paths and rasters that the words shown belong to.
    pub chains: Vec<Chain>,
    /// The device queue's controls after the launch, if it has used that.
    pub queue: Option<Fields>,
    /// By handle: the events that it issued, as they were left.
    pub events: Vec<Fields>,
}

/// A scalar, or a buffer with some of its words.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Argument {
    /// The parameter.
    pub name: String,
    /// A scalar's value.
    pub value: Option<Value>,
    /// A buffer's own name.
    pub buffer: Option<String>,
    /// Its length in words.
    pub length: u32,
    /// The words of it that the launch wrote.
    pub written: usize,
    /// The words shown.
    pub words: Vec<Word>,
    /// Those left out by the limit.
    pub omitted: usize,
}

/// One word of a buffer.
#[derive(Clone, Debug, Serialize)]
pub struct Word {
    /// Its index.
    pub word: usize,
    /// Its value.
    pub value: u32,
    /// Its value before the launch, if that changed it.
    pub was: Option<u32>,
    /// What it is.
    pub field: Option<String>,
    /// Its value as fields.
    pub decoded: Option<Value>,
}

/// A path or raster.
#[derive(Clone, Debug, Serialize)]
pub struct Chain {
    /// Its handle.
    pub handle: u32,
    /// Its head, then the blocks that this lists, then the next node, and so on.
    pub blocks: Vec<Link>,
}

/// One block of a [`Chain`].
#[derive(Clone, Debug, Serialize)]
pub struct Link {
    /// Its number.
    pub block: u32,
    /// What it holds.
    pub role: &'static str,
}

/// Shows a launch.
pub fn show(trace: impl Read, query: &Query) -> Result<Shown> {
    let (mut walk, launch, summary) = walk_to(trace, query)?;
    let complete = walk.cursor.verify_rest()?;
    let (signature, memory) = (&walk.cursor.kernel(&launch).signature, walk.cursor.memory());
    let mut listed: Vec<(&str, Option<Buffer>)> = signature
        .parameters
        .iter()
        .zip(&launch.args)
        .map(|(parameter, arg)| (&*parameter.name, arg.buffer()))
        .collect();
    let wanted = match &query.view {
        View::Written => None,
        View::Buffer(name, _) => Some(name.as_str()),
        View::Block(_) | View::Handle(_) => Some(POOL),
    };
    let find = |name: &str| {
        let bound = signature.position(name).and_then(|at| launch.args[at].buffer());
        bound.or(memory.named(name)).ok_or_else(|| {
            let names = Vec::from_iter(memory.names()).join(", ");
            Error::Invalid(format!(
                "there is no buffer {name} at launch {}; there are: {names}",
                query.launch
            ))
        })
    };
    let wanted = wanted.map(find).transpose()?;
    listed.extend(wanted.filter(|&it| launch.written_to(it).is_none()).map(|it| (memory.name(it), Some(it))));

    let (mut arguments, mut handles, nothing) = (Vec::new(), Vec::new(), Patch::default());
    for (at, &(name, buffer)) in listed.iter().enumerate() {
        let mut argument = Argument { name: name.into(), ..Argument::default() };
        if let Some(buffer) = buffer {
            let written = launch.written_to(buffer).unwrap_or(&nothing);
            (argument.buffer, argument.length) = (Some(memory.name(buffer).into()), buffer.words);
            argument.written = written.words().len();
            if wanted.is_none_or(|wanted| wanted == buffer)
                && !listed[..at].iter().any(|it| it.1 == Some(buffer))
            {
                let mut indices = select(&walk, &query.view, buffer, written)?;
                let describe = |index| word(&walk, &launch, query, (at, name, buffer), index);
                argument.words = indices.by_ref().take(query.limit).map(describe).collect();
                argument.omitted = indices.count();
            }
            let blocks = argument
                .words
                .iter()
                .filter(|_| memory.name(buffer) == POOL)
                .map(|it| it.word as u32 / BLOCK_WORDS);
            handles.extend(blocks.filter_map(|block| walk.ledger.holder(block)?.1));
        } else {
            // The variant's name says nothing that the value does not.
            argument.value = json!(launch.args[at]).as_object().and_then(|arg| arg.values().next().cloned());
        }
        arguments.push(argument);
    }
    handles.sort_unstable();
    handles.dedup();
    let chain = |handle| {
        let blocks = walk
            .ledger
            .chain(handle)?
            .iter()
            .map(|block| Link { block: block.number, role: block.role.name() });
        Some(Chain { handle, blocks: blocks.collect() })
    };
    let family = walk.cursor.family();
    let (queue, events) =
        (family.map(Family::controls), family.map(Family::event_fields).unwrap_or_default());
    Ok(Shown {
        summary,
        complete,
        arguments,
        queue,
        events,
        chains: handles.into_iter().filter_map(chain).collect(),
    })
}

/// Leaves memory and the ledger as they were before or after the launch.
fn walk_to<R: Read>(trace: R, query: &Query) -> Result<(Walk<R>, LaunchRecord, Summary)> {
    let mut walk = Walk::new(trace)?;
    let launch = loop {
        let launch = walk.cursor.next_launch()?.ok_or_else(|| walk.cursor.lacks(query.launch))?;
        if walk.cursor.launches() > query.launch {
            break launch;
        }
        walk.follow(&launch);
    };
    if query.before {
        walk.blocks.follow(&walk.cursor, &launch)
    } else {
        walk.follow(&launch)
    }
    let summary = Summary::of(&walk.cursor, &walk.blocks, &launch);
    if query.before {
        walk.cursor.toggle(&launch);
    }
    // A launch that was cut out has no history.
    if walk.has_our_layouts() && (walk.lost_track || walk.ledger.blocks() == 0) {
        let memory = walk.cursor.memory();
        walk.ledger = Ledger::guess(memory.words(POOL), memory.words("map"));
    }
    Ok((walk, launch, summary))
}

fn select<'a>(
    walk: &'a Walk<impl Read>,
    view: &View,
    buffer: Buffer,
    written: &'a Patch,
) -> Result<Box<dyn Iterator<Item = usize> + 'a>> {
    let words = walk.cursor.memory().get(buffer);
    let of_block =
        |block: u32| block as usize * BLOCK_WORDS as usize..(block as usize + 1) * BLOCK_WORDS as usize;
    Ok(match *view {
        View::Written => Box::new(written.indices()),
        View::Buffer(_, None) => Box::new((0..words.len()).filter(|&at| words[at] != UNWRITTEN)),
        View::Buffer(ref name, Some(ref range)) if range.start >= words.len() as u64 => {
            return Error::invalid(format!("{name} has only {} words", words.len()));
        }
        View::Buffer(_, Some(ref range)) => {
            Box::new(range.start as usize..range.end.min(words.len() as u64) as usize)
        }
        View::Block(block) if block >= buffer.words / BLOCK_WORDS => {
            return Error::invalid(format!("the pool has only {} blocks", buffer.words / BLOCK_WORDS));
        }
        View::Block(block) => Box::new(of_block(block)),
        View::Handle(handle) => match walk.ledger.chain(handle) {
            Some(blocks) => Box::new(blocks.iter().flat_map(move |block| of_block(block.number))),
            None => {
                return Error::invalid(format!("handle {handle} is no sound path or raster at that point"));
            }
        },
    })
}

fn word(
    walk: &Walk<impl Read>,
    launch: &LaunchRecord,
    query: &Query,
    (at, parameter, buffer): (usize, &str, Buffer),
    word: usize,
) -> Word {
    let (memory, outcome) = (walk.cursor.memory(), walk.cursor.outcome(launch));
    let (words, names) = (memory.get(buffer), [memory.name(buffer), parameter]);
    // Another program's buffers may happen to have our names.
    let is_ours = walk.has_our_layouts() && skc_kernels::find(&outcome.signature.name).is_some();
    let names = || names.into_iter().filter(|_| is_ours);
    let was = walk.cursor.overwritten().get(at).filter(|_| !query.before).and_then(|old| value_in(old, word));
    Word {
        word,
        value: words[word],
        was: was.filter(|&was| was != words[word]),
        field: names().find_map(|name| walk.ledger.field(Some(&outcome), name, word)),
        decoded: names()
            .filter(|_| words[word] != UNWRITTEN)
            .find_map(|name| decode(&walk.ledger, name, words, word)),
    }
}

/// A word's value, if the patch has one for it.
pub(super) fn value_in(patch: &Patch, word: usize) -> Option<u32> {
    let (run, values) = patch.pieces().find(|(run, _)| run.range().end > word)?;
    values.get(word.checked_sub(run.start as usize)?).copied()
}
