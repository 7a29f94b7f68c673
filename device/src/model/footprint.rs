//! An observer that notes which words a launch wrote, and what its atomics returned.

use std::ops::Range;

use skc_sim::{Access, AccessKind, At, Event, Findings, Indices, LaunchView, Observer, Watch, lanes_of};

use super::pins::Pins;
use crate::{AtomicCall, Run};

const PAGE_WORDS: usize = 64;

/// A bit for each word.
#[derive(Clone, Copy, Default)]
struct Page {
    written: u64,
    read_first: u64,
}

/// Pages are cleared as they are harvested, so a launch costs what it touches and not what it binds.
#[derive(Default)]
struct Marks {
    pages: Vec<Page>,
    touched: Vec<usize>,
}

impl Marks {
    #[inline]
    fn mark(&mut self, words: Range<usize>, reads: bool, writes: bool) {
        let mut start = words.start;
        while start < words.end {
            let (number, skip) = (start / PAGE_WORDS, start % PAGE_WORDS);
            let len = (words.end - start).min(PAGE_WORDS - skip);
            let (bits, page) = (u64::MAX >> (PAGE_WORDS - len) << skip, &mut self.pages[number]);
            if page.written | page.read_first == 0 {
                self.touched.push(number);
            }
            page.read_first |= if reads { bits & !page.written } else { 0 };
            page.written |= if writes { bits } else { 0 };
            start += len;
        }
    }
}

#[derive(Default)]
pub struct Footprint {
    /// By parameter of the port, local arrays included: the first argument bound to the same buffer.
    argument_of: Vec<usize>,
    /// By argument of the host's launch. Its children have no other buffers.
    buffers: Vec<Option<skc_sim::Buffer>>,
    pub enqueues: bool,
    marks: Vec<Marks>,
    atomics: Vec<AtomicCall>,
    pub pins: Option<Pins>,
}

impl Footprint {
    /// The words that an argument had written, and those of them that were not read first.
    pub fn take_runs(&mut self, argument: usize) -> (Vec<Run>, Vec<Run>) {
        let Some(Marks { pages, touched }) = self.marks.get_mut(argument) else { return Default::default() };
        let (mut written, mut fresh) = (Vec::new(), Vec::new());
        touched.sort_unstable();
        for number in touched.drain(..) {
            let (page, first) = (std::mem::take(&mut pages[number]), (number * PAGE_WORDS) as u32);
            Run::of_bits(first, page.written).for_each(|run| run.append_to(&mut written));
            Run::of_bits(first, page.written & !page.read_first).for_each(|run| run.append_to(&mut fresh));
        }
        (written, fresh)
    }

    pub fn scheduler_wrote(&mut self, buffer: skc_sim::Buffer, words: &Range<u32>) {
        let marks =
            self.buffers.iter().position(|&it| it == Some(buffer)).map(|argument| &mut self.marks[argument]);
        marks.into_iter().for_each(|marks| marks.mark(words.start as usize..words.end as usize, false, true));
    }

    pub fn take_atomics(&mut self) -> Vec<AtomicCall> {
        self.atomics.sort_by_key(|call| call.item);
        std::mem::take(&mut self.atomics)
    }
}

impl Observer for Footprint {
    fn begin(&mut self, launch: LaunchView) -> Watch {
        let parameters = launch.kernel().parameters();
        if !launch.is_child() {
            let arguments =
                (0..parameters.len()).filter(|&parameter| parameters[parameter].kind.is_argument());
            (self.buffers, self.enqueues) =
                (arguments.map(|parameter| launch.buffer(parameter)).collect(), launch.kernel().enqueues);
        }
        let argument_of =
            |parameter| self.buffers.iter().position(|&it| it == launch.buffer(parameter)).unwrap_or(0);
        self.argument_of = (0..parameters.len()).map(argument_of).collect();
        self.marks.resize_with(self.marks.len().max(parameters.len()), Marks::default);
        let is_watched = |parameter| launch.buffer(parameter).is_some() && launch.is_writable(parameter);
        for parameter in (0..parameters.len()).filter(|&parameter| is_watched(parameter)) {
            let pages = &mut self.marks[self.argument_of[parameter]].pages;
            pages.resize(pages.len().max(launch.bytes(parameter).div_ceil(4 * PAGE_WORDS)), Page::default());
        }
        Watch { parameters: launch.select(is_watched), pins: self.pins.is_some(), ..Watch::default() }
    }

    fn pin(&mut self, at: &At, access: &Access, results: &mut [u32]) {
        let Some(pins) = self.pins.as_mut().filter(|_| at.launch.buffer(access.parameter).is_some()) else {
            return;
        };
        for (lane, call) in lanes_of(at.active).zip(calls(at, access, self.argument_of[access.parameter])) {
            results[lane] = pins.result_of(call);
        }
    }

    fn observe(&mut self, at: &At, event: &Event, _: &mut Findings) {
        let Event::Access(access) = event else { return };
        let argument = self.argument_of[access.parameter];
        // Storing part of a word keeps the rest of it, which counts as reading it.
        let reads = !matches!(access.kind, AccessKind::Store) || access.element_bytes < 4;
        let writes = !matches!(access.kind, AccessKind::Load);
        let mut mark = |bytes: Range<usize>| {
            self.marks[argument].mark(bytes.start / 4..bytes.end.div_ceil(4), reads, writes)
        };
        let leading = at.active.trailing_ones();
        match access.indices {
            Indices::Uniform(_) => mark(access.bytes(0)),
            Indices::Row(_) if leading == at.active.count_ones() => {
                mark(access.bytes(0).start..access.bytes(leading as usize - 1).end);
            }
            _ => lanes_of(at.active).for_each(|lane| mark(access.bytes(lane))),
        }
        self.atomics.extend(calls(at, access, argument));
    }
}

/// Each active lane's call, if the access is an atomic.
fn calls(at: &At, access: &Access, argument: usize) -> impl Iterator<Item = AtomicCall> {
    lanes_of(at.active).map_while(move |lane| {
        let AccessKind::Atomic { op, operands, results, .. } = access.kind else { return None };
        let (item, word) = (at.item(lane), (access.bytes(lane).start / 4) as u32);
        Some(AtomicCall {
            item,
            parameter: argument as u32,
            word,
            op,
            operand: operands[lane],
            result: results[lane],
        })
    })
}
