//! Buffers between guard bands, whose changes are found against a standing copy on the device.

use std::sync::Arc;

use opencl3::context::Context;
use opencl3::kernel::Kernel;

use super::compiler::Builder;
use super::stream::{Argument, Memory, NdRange, Stream, allocate, allocate_with, part_of};
use crate::{Error, Patch, Program, Result, Run, UNWRITTEN};

/// Also a multiple of every device's alignment for sub-buffers.
const GUARD_WORDS: usize = 4096;
const PAGE_WORDS: usize = 64;
const ENTRY_WORDS: usize = 3 + PAGE_WORDS;
const PAGES_PER_ROUND: usize = 1 << 15;
const LONGEST_PIECE: usize = 1024;

pub struct Guarded {
    /// What kernels and commands see.
    pub data: Memory,
    whole: Memory,
    words: usize,
    /// What `whole` held after the last observed launch and the writes since. Other commands drop it.
    standing: Option<Memory>,
}

impl Guarded {
    pub fn new(context: &Context, stream: &mut Stream, words: usize) -> Result<Self> {
        let mut whole = allocate(context, padded(words))?;
        stream.fill(&mut whole, 0, padded(words), UNWRITTEN)?;
        stream.wait(u64::MAX)?;
        Ok(Self { data: part_of(&whole, GUARD_WORDS, words)?, whole, words, standing: None })
    }

    /// Call before a command that changes the buffer unobserved.
    pub fn forget_standing(&mut self) {
        self.standing = None;
    }

    pub fn take_standing(&mut self, context: &Context, stream: &mut Stream) -> Result<()> {
        if self.standing.is_none() {
            let mut standing = allocate(context, padded(self.words))?;
            stream.copy((&self.whole, 0), (&mut standing, 0), padded(self.words))?;
            self.standing = Some(standing);
        }
        Ok(())
    }

    pub fn fill(&mut self, stream: &mut Stream, offset: usize, len: usize, value: u32) -> Result<()> {
        stream.fill(&mut self.data, offset, len, value)?;
        self.standing
            .iter_mut()
            .try_for_each(|standing| stream.fill(standing, GUARD_WORDS + offset, len, value))
    }

    pub fn write(&mut self, stream: &mut Stream, offset: usize, words: Vec<u32>) -> Result<()> {
        if let Some(standing) = &mut self.standing {
            stream.write(standing, GUARD_WORDS + offset, words.clone())?;
        }
        stream.write(&mut self.data, offset, words)
    }
}

fn padded(words: usize) -> usize {
    words.next_multiple_of(PAGE_WORDS) + 2 * GUARD_WORDS
}

/// What a launch did to one buffer.
#[derive(Default)]
pub struct Changes {
    pub patch: Patch,
    /// The first changed word of the guard bands, counted from the buffer's start, and its value.
    pub trespass: Option<(i64, u32)>,
}

/// The helper kernels of `changes.cl`.
pub struct Inspector {
    find_changes: Kernel,
    apply_patch: Kernel,
    found: Memory,
}

impl Inspector {
    pub fn new(builder: &Builder) -> Result<Self> {
        let program = Arc::new(Program::new("changes.cl", include_str!("changes.cl"), &[]));
        let missing =
            |name| Error::Build { program: program.name.clone(), log: format!("{name} is missing") };
        let kernel =
            |name| builder.instance(&program, "-cl-std=CL1.2 -w", name)?.ok_or_else(|| missing(name));
        let found = allocate(&builder.context, 1 + PAGES_PER_ROUND * ENTRY_WORDS)?;
        Ok(Self { find_changes: kernel("find_changes")?, apply_patch: kernel("apply_patch")?, found })
    }

    pub fn apply(
        &self,
        context: &Context,
        stream: &mut Stream,
        buffer: &Guarded,
        patch: &Patch,
    ) -> Result<()> {
        let (mut pieces, mut source) = (Vec::new(), 0);
        for run in patch.runs() {
            for start in run.range().step_by(LONGEST_PIECE) {
                let len = LONGEST_PIECE.min(run.range().end - start);
                pieces.extend([GUARD_WORDS + start, source, len].map(|value| value as u32));
                source += len;
            }
        }
        let count = pieces.len() / 3;
        let (pieces, words) = (allocate_with(context, &pieces)?, allocate_with(context, patch.words())?);
        for target in [&buffer.whole].into_iter().chain(&buffer.standing) {
            use Argument::{Memory, Scalar};
            let args = [Memory(target), Memory(&pieces), Scalar(count as u32), Memory(&words)];
            stream.launch("apply_patch", &self.apply_patch, &args, NdRange::at_least(count))?;
        }
        Ok(())
    }

    pub fn changes(&mut self, stream: &mut Stream, buffer: &Guarded) -> Result<Changes> {
        let entries = self.changed_pages(stream, buffer)?;
        let mut entries = Vec::from_iter(entries.as_chunks::<ENTRY_WORDS>().0);
        entries.sort_unstable_by_key(|entry| entry[0]);
        let mut changes = Changes::default();
        for entry in entries {
            let first = (entry[0] as usize * PAGE_WORDS) as i64 - GUARD_WORDS as i64;
            let (changed, words) = (u64::from(entry[1]) | u64::from(entry[2]) << 32, &entry[3..]);
            let words_inside = if first < 0 { 0 } else { (buffer.words as i64 - first).clamp(0, 64) };
            let outside = u64::MAX.checked_shl(words_inside as u32).unwrap_or(0);
            for run in Run::of_bits(0, changed & !outside) {
                changes.patch.push(first as u32 + run.start, &words[run.range()]);
            }
            if let Some(run) = Run::of_bits(0, changed & outside).next() {
                changes.trespass.get_or_insert((first + i64::from(run.start), words[run.start as usize]));
            }
        }
        Ok(changes)
    }

    fn changed_pages(&mut self, stream: &mut Stream, buffer: &Guarded) -> Result<Vec<u32>> {
        use Argument::{Memory, Scalar};
        let standing = buffer.standing.as_ref().expect("taken before the launch");
        let (pages, mut entries) = (padded(buffer.words) / PAGE_WORDS, Vec::new());
        loop {
            stream.fill(&mut self.found, 0, 1, 0)?;
            let capacity = Scalar(PAGES_PER_ROUND as u32);
            let args = [
                Memory(&buffer.whole),
                Memory(standing),
                Scalar(pages as u32),
                Memory(&self.found),
                capacity,
            ];
            stream.launch("find_changes", &self.find_changes, &args, NdRange::at_least(pages))?;
            let mut count = [0];
            stream.read(&self.found, 0, &mut count)?;
            let (count, start) = (count[0] as usize, entries.len());
            entries.resize(start + count.min(PAGES_PER_ROUND) * ENTRY_WORDS, 0);
            stream.read(&self.found, 1, &mut entries[start..])?;
            if count <= PAGES_PER_ROUND {
                return Ok(entries);
            }
        }
    }
}
