//! The history of a word, and the life of a block.

use std::collections::BTreeSet;
use std::io::{Read, Seek};
use std::ops::Range;

use serde::Serialize;
use skc_device::{Auditor, Buffer, Run};
use skc_kernels::layout::BLOCK_WORDS;
use skc_traces::{Catalog, LaunchRecord, Record};

use super::show::value_in;
use super::walk::Walk;
use super::writers::{Probe, Writer, find_writers};
use crate::{Error, Result};

/// What happened to a word or a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    /// A launch or an upload wrote it.
    Written,
    /// The host copied it from another buffer, as when a pool grows.
    Copied,
    /// A launch took the block from the pool.
    Taken,
    /// A launch made the block part of a path or raster, without writing it.
    Adopted,
    /// A launch returned the block.
    Freed,
}

/// One step of a [`History`].
#[derive(Clone, Debug, Serialize)]
pub struct Event {
    /// The launch; for the host, the one that comes next.
    pub launch: u64,
    /// The kernel, or nothing for the host.
    pub kernel: Option<String>,
    /// What it did.
    pub action: Action,
    /// Whether the launch overflowed, so that its work was discarded.
    pub overflowed: bool,
    /// A word's value before a launch.
    pub was: Option<u32>,
    /// A word's value afterwards.
    pub value: Option<u32>,
    /// What the word or block then is.
    pub field: Option<String>,
    /// The source lines that did it. The last writer comes last.
    pub writers: Vec<Writer>,
}

/// All that happened to a word or a block.
#[derive(Clone, Debug, Default, Serialize)]
pub struct History {
    /// In order.
    pub events: Vec<Event>,
    /// Whether the recording ran to its end.
    pub complete: bool,
    /// Why writers are missing, or may not be the recording's.
    pub caveat: Option<String>,
}

/// Every write of a word. The name is a buffer's, which covers those that replace it, or a parameter's.
pub fn watch_word(mut trace: impl Read + Seek, catalog: &Catalog, name: &str, word: u32) -> Result<History> {
    let (mut known, mut bound) = (BTreeSet::new(), BTreeSet::new());
    let mut cursor = skc_traces::Cursor::new(&mut trace)?;
    while !known.contains(name)
        && let Some(record) = cursor.advance()?
    {
        if let Record::Launch(launch) = &record {
            let buffer =
                cursor.kernel(launch).signature.position(name).and_then(|at| launch.args[at].buffer());
            bound.extend(buffer.map(|buffer| cursor.memory().name(buffer).to_string()));
        } else if let Record::CreateBuffer(_, name) = record {
            known.insert(name);
        }
    }
    drop(cursor);
    let names = if known.contains(name) { BTreeSet::from([name.into()]) } else { bound };
    if names.is_empty() {
        return Error::invalid(format!(
            "the trace has no buffer {name}; it has: {}",
            Vec::from_iter(known).join(", ")
        ));
    }
    trace.rewind()?;

    let (mut log, word, mut longest) = (Log::new(&mut trace)?, word as usize, 0);
    while let Some(record) = log.next()? {
        for (buffer, action) in effects(&record, word..word + 1) {
            let (cursor, own) = (&log.walk.cursor, log.walk.cursor.memory().name(buffer));
            if !names.contains(own) {
                continue;
            }
            longest = longest.max(buffer.words);
            let Some(action) = action else { continue };
            let launch = as_launch(&record);
            let at =
                launch.and_then(|launch| launch.args.iter().position(|arg| arg.buffer() == Some(buffer)));
            let outcome = launch.map(|launch| cursor.outcome(launch));
            let event = Event {
                was: at.and_then(|at| value_in(&cursor.overwritten()[at], word)),
                value: Some(cursor.memory().get(buffer)[word]),
                field: log.walk.ledger.field(outcome.as_ref(), own, word).filter(|_| !log.walk.lost_track),
                ..log.event(launch, action)
            };
            log.push(event, launch, (buffer, word..word + 1), None);
        }
    }
    if word >= longest as usize {
        return Error::invalid(format!("{name} has only {longest} words"));
    }
    log.finish().with_writers(trace, catalog)
}

/// A block's life in the pool, through every time that it is taken.
pub fn watch_block(mut trace: impl Read + Seek, catalog: &Catalog, block: u32) -> Result<History> {
    let (mut log, mut size) = (Log::new(&mut trace)?, 0);
    while let Some(record) = log.next()? {
        let (walk, launch, pool) = (&log.walk, as_launch(&record), log.walk.cursor.pool());
        let declared = pool.map(|pool| (pool.blocks, pool.block_words));
        let Some((blocks, len)) = declared.or(walk.cursor.memory().named("bp_elems").zip(Some(BLOCK_WORDS)))
        else {
            continue;
        };
        size = size.max(blocks.words / len);
        let words = block as usize * len as usize..(block as usize + 1) * len as usize;
        let one = |word: u32| word as usize..word as usize + 1;
        let moved = |moves: &[skc_traces::Move]| {
            moves
                .iter()
                .find(|it| it.block == block)
                .zip(pool.filter(|_| launch.is_some()))
                .map(|(it, pool)| (it.position, pool))
        };

        let mut steps = Vec::new();
        if let Some((position, pool)) = moved(&walk.blocks.taken) {
            steps.push((Action::Taken, (pool.counters(), one(pool.counter_words()[0])), Some(position)));
        }
        let written = effects(&record, words.clone()).into_iter().find(|(buffer, _)| *buffer == blocks);
        steps.extend(written.and_then(|(_, action)| Some((action?, (blocks, words.clone()), None))));
        if let Some((position, pool)) = moved(&walk.blocks.freed) {
            let slot = pool.ring().map_or((blocks, 0..0), |ids| (ids, one(position % ids.words)));
            steps.push((Action::Freed, slot, None));
        }
        if steps.is_empty() && launch.is_some() && !walk.lost_track && walk.ledger.moved().contains(&block) {
            steps.push((Action::Adopted, (blocks, 0..0), None));
        }
        for (action, place, position) in steps {
            let event = Event { field: log.walk.holder(block), ..log.event(launch, action) };
            log.push(event, launch, place, position);
        }
    }
    match size {
        0 => Error::invalid("the trace has no block pool"),
        _ if block >= size => Error::invalid(format!("the pool has only {size} blocks")),
        _ => log.finish().with_writers(trace, catalog),
    }
}

fn as_launch(record: &Record) -> Option<&LaunchRecord> {
    if let Record::Launch(launch) = record { Some(launch) } else { None }
}

/// The buffers that a record makes or may write, each with what it does to these words.
fn effects(record: &Record, words: Range<usize>) -> Vec<(Buffer, Option<Action>)> {
    let effect = |buffer, runs: &[Run], action| {
        let run = runs.get(runs.partition_point(|run| run.range().end <= words.start));
        (buffer, run.is_some_and(|run| run.len > 0 && run.range().start < words.end).then_some(action))
    };
    match *record {
        Record::CreateBuffer(buffer, _) => vec![(buffer, None)],
        Record::Write(buffer, ref words) => vec![effect(buffer, words.0.runs(), Action::Written)],
        Record::Fill(buffer, run, _) => vec![effect(buffer, &[run], Action::Written)],
        Record::Copy(_, run, buffer, start) => vec![effect(buffer, &[Run { start, ..run }], Action::Copied)],
        Record::Launch(ref launch) => launch
            .buffers()
            .map(|(at, buffer)| effect(buffer, launch.patches()[at].runs(), Action::Written))
            .collect(),
        _ => Vec::new(),
    }
}

struct Log<R: Read> {
    walk: Walk<R>,
    found: Found,
}

/// A history whose writers are still to be found.
#[derive(Default)]
struct Found {
    history: History,
    probes: Vec<Probe>,
    /// The event of each probe.
    probed: Vec<usize>,
}

impl<R: Read> Log<R> {
    fn new(trace: R) -> Result<Self> {
        Ok(Self { walk: Walk::new(trace)?, found: Found::default() })
    }

    fn next(&mut self) -> Result<Option<Record>> {
        let record = self.walk.cursor.advance()?;
        record.iter().filter_map(as_launch).for_each(|launch| self.walk.follow(launch));
        Ok(record)
    }

    fn event(&self, launch: Option<&LaunchRecord>, action: Action) -> Event {
        Event {
            launch: self.walk.cursor.launches() - u64::from(launch.is_some()),
            kernel: launch.map(|launch| self.walk.cursor.kernel(launch).name().into()),
            action,
            overflowed: launch.is_some_and(|launch| launch.abandoned),
            was: None,
            value: None,
            field: None,
            writers: Vec::new(),
        }
    }

    fn push(
        &mut self,
        event: Event,
        launch: Option<&LaunchRecord>,
        (buffer, words): (Buffer, Range<usize>),
        position: Option<u32>,
    ) {
        if let Some(launch) = launch.filter(|_| !words.is_empty())
            && let Some((at, _)) = launch.buffers().find(|(_, bound)| *bound == buffer)
        {
            let parameter = self.walk.cursor.kernel(launch).signature.parameters[at].name.clone();
            self.found.probes.push(Probe {
                launch: event.launch,
                parameter,
                words,
                position,
                writers: Vec::new(),
            });
            self.found.probed.push(self.found.history.events.len());
        }
        self.found.history.events.push(event);
    }

    fn finish(mut self) -> Found {
        self.found.history.complete = self.walk.cursor.is_complete();
        self.found
    }
}

impl Found {
    fn with_writers(mut self, mut trace: impl Read + Seek, catalog: &Catalog) -> Result<History> {
        trace.rewind()?;
        self.history.caveat = find_writers(trace, catalog, &mut self.probes);
        for (probe, event) in self.probes.into_iter().zip(self.probed) {
            self.history.events[event].writers = probe.writers;
        }
        Ok(self.history)
    }
}
