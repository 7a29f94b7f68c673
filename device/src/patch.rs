//! Scattered words of one buffer.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// Consecutive words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    /// The first word's index.
    pub start: u32,
    /// The number of words.
    pub len: u32,
}

impl Run {
    /// The indices.
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }

    /// Appends a run to an ascending list, joining it to the last if they touch.
    pub fn append_to(self, runs: &mut Vec<Run>) {
        match runs.last_mut() {
            Some(last) if last.start + last.len == self.start => last.len += self.len,
            _ => runs.push(self),
        }
    }

    /// The runs of set bits, where bit 0 stands for word `first`.
    pub(crate) fn of_bits(first: u32, mut bits: u64) -> impl Iterator<Item = Run> {
        std::iter::from_fn(move || {
            let skip = (bits != 0).then(|| bits.trailing_zeros())?;
            let len = (bits >> skip).trailing_ones();
            bits &= u64::MAX.checked_shl(skip + len).unwrap_or(0);
            Some(Run { start: first + skip, len })
        })
    }
}

/// Values for some of a buffer's words.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Patch {
    runs: Vec<Run>,
    words: Vec<u32>,
}

impl Patch {
    /// Consecutive words from `start` on.
    pub fn at(start: u32, words: Vec<u32>) -> Self {
        let run = Run { start, len: words.len() as u32 };
        Self { runs: Vec::from_iter((run.len > 0).then_some(run)), words }
    }

    /// The `words`, laid over the `runs` in turn. The runs must ascend and hold exactly the words.
    pub fn new(runs: Vec<Run>, words: Vec<u32>) -> Option<Self> {
        let ascending = runs.is_sorted_by(|a, b| a.range().end <= b.range().start);
        (ascending && runs.iter().map(|run| run.len as usize).sum::<usize>() == words.len())
            .then_some(Self { runs, words })
    }

    /// What `buffer` holds in these ascending runs.
    pub fn of(buffer: &[u32], runs: &[Run]) -> Self {
        let mut words = Vec::with_capacity(runs.iter().map(|run| run.len as usize).sum());
        runs.iter().for_each(|run| words.extend_from_slice(&buffer[run.range()]));
        Self { runs: runs.to_vec(), words }
    }

    /// All of a buffer but its [`UNWRITTEN`](crate::UNWRITTEN) words, which a new one has already.
    pub fn of_written(buffer: &[u32]) -> Self {
        let (mut patch, mut start) = (Self::default(), 0);
        for run in buffer.split(|&word| word == crate::UNWRITTEN) {
            if !run.is_empty() {
                patch.push(start, run);
            }
            start += run.len() as u32 + 1;
        }
        patch
    }

    /// Adds words that lie beyond all those so far.
    pub fn push(&mut self, start: u32, words: &[u32]) {
        assert!(self.end() <= start as usize, "a patch's runs ascend");
        Run { start, len: words.len() as u32 }.append_to(&mut self.runs);
        self.words.extend_from_slice(words);
    }

    /// Where the words go, in ascending order.
    pub fn runs(&self) -> &[Run] {
        &self.runs
    }

    /// All the values, run after run.
    pub fn words(&self) -> &[u32] {
        &self.words
    }

    pub(crate) fn into_words(self) -> Vec<u32> {
        self.words
    }

    /// Whether there are no words.
    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    /// One past the last index.
    pub fn end(&self) -> usize {
        self.runs.last().map_or(0, |run| run.range().end)
    }

    /// Each run with its values.
    pub fn pieces(&self) -> impl Iterator<Item = (Run, &[u32])> {
        self.runs.iter().scan(&self.words[..], |rest, &run| Some((run, rest.split_off(..run.len as usize)?)))
    }

    /// Every index, in ascending order.
    pub fn indices(&self) -> impl Iterator<Item = usize> {
        self.runs.iter().flat_map(|run| run.range())
    }

    /// Writes the words into a buffer.
    pub fn apply(&self, buffer: &mut [u32]) {
        self.pieces().for_each(|(run, words)| buffer[run.range()].copy_from_slice(words));
    }
}
