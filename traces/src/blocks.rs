//! The blocks that each launch takes from a declared pool and returns, going by the pool's counters.

use std::io::Read;

use skc_device::{Allocator, Buffer};

use crate::{Cursor, LaunchRecord};

/// A block that changed hands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Move {
    /// Its number.
    pub block: u32,
    /// The value of the pool's counter that stands for it.
    pub position: u32,
}

/// Follows a trace's pool. A launch that overflowed moves nothing.
#[derive(Clone, Debug, Default)]
pub struct Blocks {
    /// What the latest launch took.
    pub taken: Vec<Move>,
    /// What it freed, or gave back by winding the pool back.
    pub freed: Vec<Move>,
    /// The pool's size.
    pub size: u32,
    /// The blocks that are not free.
    pub in_use: u32,
    /// `reads` after the last launch that did not overflow.
    reads: Option<u32>,
}

impl Blocks {
    /// Call after each launch.
    pub fn follow(&mut self, cursor: &Cursor<impl Read>, launch: &LaunchRecord) {
        self.taken.clear();
        self.freed.clear();
        self.update(cursor, launch);
    }

    fn update(&mut self, cursor: &Cursor<impl Read>, launch: &LaunchRecord) -> Option<()> {
        let pool = cursor.pool().filter(|_| !launch.abandoned)?;
        let (at, counters) = launch.buffers().find(|&(_, buffer)| buffer == pool.counters())?;
        let (memory, size) = (cursor.memory(), pool.blocks.words / pool.block_words);
        let now = |word: u32| memory.get(counters).get(word as usize).copied();
        let before = |word: u32| {
            let overwritten = &cursor.overwritten()[at];
            let mut words = overwritten.indices().zip(overwritten.words());
            words.find(|(index, _)| *index == word as usize).map(|(_, value)| *value).or(now(word))
        };
        let [reads_word, writes_word] = pool.counter_words();
        let (old_reads, reads) = (before(reads_word)?, now(reads_word)?);
        let (old_writes, writes) =
            pool.ring().map_or(Some((size, size)), |_| before(writes_word).zip(now(writes_word)))?;
        let span = |from: u32, to: u32| Some(to.wrapping_sub(from)).filter(|&count| count <= size);
        (self.size, self.in_use) = (size, size - span(reads, writes)?);

        let block_at = |position: u32| match pool.allocator {
            Allocator::Ring { ids, id_scale, .. } => {
                memory.get(ids)[(position % ids.words) as usize] / id_scale.max(1)
            }
            Allocator::Bump { .. } => position,
        };
        let moves = |from: u32, to: u32| {
            let positions = (0..span(from, to).unwrap_or(0)).map(move |step| from.wrapping_add(step));
            positions.map(|position| Move { block: block_at(position), position })
        };
        if span(old_reads, old_writes) >= span(old_reads, reads) {
            self.taken.extend(moves(old_reads, reads));
        }
        // Setting a pool up moves `writes` too, but in a launch that stores no ids.
        if pool.ring().is_some_and(|ids: Buffer| launch.written_to(ids).is_some_and(|ids| !ids.is_empty())) {
            self.freed.extend(moves(old_writes, writes).filter(|_| span(old_reads, old_writes).is_some()));
        }
        self.freed.extend(self.reads.replace(reads).into_iter().flat_map(|kept| moves(reads, kept)));
        Some(())
    }
}
