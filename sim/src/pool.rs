//! Declaring a block allocator, so that the machine can check its use.

use serde::{Deserialize, Serialize};

use crate::Buffer;

/// Blocks of equal size in one buffer, which kernels take and free with atomics.
///
/// `B` is the buffer's type. Whenever the host or a plain store sets the counters, the pool starts afresh
/// from what memory then says is free.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pool<B = Buffer> {
    /// The blocks, from the buffer's start to its end.
    pub blocks: B,
    /// The words in a block.
    pub block_words: u32,
    /// How they are handed out.
    pub allocator: Allocator<B>,
    /// Who may write a block, once one has begun to in a launch.
    pub owner: Owner,
    /// Whether a block is finished when the launch that first wrote it ends.
    pub write_once: bool,
}

/// How a [`Pool`] hands out blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Allocator<B = Buffer> {
    /// A ring of free ids. To take `n`, add `n` to `reads` and load that many slots from the old value
    /// on; to free, add to `writes` and store. The counters wrap at 32 bits.
    Ring {
        /// The ring, the whole buffer.
        ids: B,
        /// Block `b` has the id `b * id_scale`.
        id_scale: u32,
        /// The buffer with the counters.
        counters: B,
        /// The word that counts blocks taken.
        reads: u32,
        /// The word that counts blocks freed, and those that the ring began with.
        writes: u32,
    },
    /// A counter of the blocks taken, in order. Only setting it back frees them.
    Bump {
        /// The buffer with the counter.
        counters: B,
        /// Its word.
        taken: u32,
    },
}

/// The largest set of work-items that share a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Owner {
    Lane,
    Subgroup,
    WorkGroup,
}

impl<B: Copy> Pool<B> {
    /// The same pool, with each buffer named another way.
    pub fn try_map<C, E>(self, map: impl Fn(B) -> Result<C, E>) -> Result<Pool<C>, E> {
        let allocator = match self.allocator {
            Allocator::Ring { ids, id_scale, counters, reads, writes } => {
                Allocator::Ring { ids: map(ids)?, id_scale, counters: map(counters)?, reads, writes }
            }
            Allocator::Bump { counters, taken } => Allocator::Bump { counters: map(counters)?, taken },
        };
        let Self { block_words, owner, write_once, .. } = self;
        Ok(Pool { blocks: map(self.blocks)?, block_words, allocator, owner, write_once })
    }

    /// The buffer with the allocator's counters.
    pub fn counters(&self) -> B {
        let (Allocator::Ring { counters, .. } | Allocator::Bump { counters, .. }) = self.allocator;
        counters
    }

    /// The ring of ids, if there is one.
    pub fn ring(&self) -> Option<B> {
        if let Allocator::Ring { ids, .. } = self.allocator { Some(ids) } else { None }
    }

    /// The words of the allocator's counters; a bump allocator's twice.
    pub fn counter_words(&self) -> [u32; 2] {
        match self.allocator {
            Allocator::Ring { reads, writes, .. } => [reads, writes],
            Allocator::Bump { taken, .. } => [taken; 2],
        }
    }
}
