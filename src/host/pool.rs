//! The block pool, and what the host does when it overflows.

use skc_device::{Allocator, Buffer, Owner};
use skc_kernels::layout::*;
use skc_kernels::{BLOCK_POOL_INIT_ATOMICS, BLOCK_POOL_INIT_IDS};

use super::work::{Work, args};
use super::{Config, PoolSize};
use crate::{Error, Result};

/// How full a pool is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct PoolUsage {
    /// Its size.
    pub blocks: u32,
    /// The blocks that nothing holds.
    pub free: u32,
}

/// The device's counters, as read back.
#[derive(Clone, Copy)]
pub(super) struct Counters {
    reads: u32,
    writes: u32,
    status: u32,
    pub keys: u32,
}

impl Counters {
    pub fn overflowed(self) -> bool {
        self.status != 0
    }

    pub fn keys_overflowed(self) -> bool {
        self.status & STATUS_KEYS_FULL != 0
    }
}

/// How a batch of launches ended.
pub(super) enum Batch<T> {
    Done(T),
    Overflowed(Counters),
}

/// A read-back that no correct kernel gives.
pub(super) fn implausible(what: String) -> Error {
    Error::Device(skc_device::Error::Call {
        call: "a kernel".into(),
        error: format!("impossible counters: {what}"),
    })
}

pub(super) struct Pool {
    pub elems: Buffer,
    pub ids: Buffer,
    pub counters: Buffer,
    pub blocks: u32,
    is_fixed: bool,
    /// `reads` after the last batch that was kept.
    reads: u32,
    /// At least so many blocks are free.
    known_free: u32,
}

impl Pool {
    pub fn new(work: &mut Work, config: &Config) -> Result<Self> {
        let (PoolSize::Growing(blocks) | PoolSize::Fixed(blocks)) = config.pool;
        let mut create = |name, words| work.replace(name, words, |_, _, _| Ok(()));
        let pool = Self {
            elems: create("bp_elems", blocks * BLOCK_WORDS)?,
            ids: create("bp_ids", blocks.next_power_of_two())?,
            counters: create("counters", COUNTER_WORDS)?,
            blocks,
            is_fixed: matches!(config.pool, PoolSize::Fixed(_)),
            reads: config.first_position,
            known_free: blocks,
        };
        pool.declare(work)?;
        pool.lay_out(work, pool.reads, 0)?;
        Ok(pool)
    }

    pub fn mask(&self) -> u32 {
        self.ids.words - 1
    }

    pub fn read_counters(&mut self, work: &mut Work) -> Result<Counters> {
        let mut words = [0; COUNTER_WORDS as usize];
        work.read_in_line(self.counters, &mut words)?;
        let [reads, writes, status, keys] =
            [COUNTER_READS, COUNTER_WRITES, COUNTER_STATUS, COUNTER_KEYS].map(|at| words[at as usize]);
        self.known_free = if status == 0 { writes.wrapping_sub(reads) } else { 0 };
        Ok(Counters { reads, writes, status, keys })
    }

    pub fn usage(&mut self, work: &mut Work) -> Result<PoolUsage> {
        let counters = self.read_counters(work)?;
        Ok(PoolUsage { blocks: self.blocks, free: counters.writes.wrapping_sub(counters.reads) })
    }

    pub fn clear_key_count(&self, work: &mut Work) -> Result<()> {
        work.set(self.counters, COUNTER_KEYS, 0)
    }

    /// Ends a batch: unless it overflowed, the blocks that it took are kept.
    pub fn keep_if_it_fit(&mut self, work: &mut Work) -> Result<Batch<()>> {
        let counters = self.read_counters(work)?;
        if counters.overflowed() {
            return Ok(Batch::Overflowed(counters));
        }
        self.reads = counters.reads;
        Ok(Batch::Done(()))
    }

    /// Ends a batch that took exactly so many blocks. If they were sure to fit, it spares the read-back.
    pub fn keep_exactly(&mut self, work: &mut Work, blocks: u32) -> Result<Batch<()>> {
        let Some(left) = self.known_free.checked_sub(blocks) else { return self.keep_if_it_fit(work) };
        (self.reads, self.known_free) = (self.reads.wrapping_add(blocks), left);
        Ok(Batch::Done(()))
    }

    /// Discards a batch that overflowed, and grows the pool if that was what ran short.
    pub fn recover(&mut self, work: &mut Work, counters: Counters) -> Result<()> {
        let (before, free) = (self.blocks, counters.writes.wrapping_sub(self.reads));
        let needed =
            u64::from(before.saturating_sub(free)) + u64::from(counters.reads.wrapping_sub(self.reads));
        let limit = if self.is_fixed { before } else { MAX_BLOCKS };
        if (u64::from(before) + 1..=u64::from(limit)).contains(&needed) {
            // The steps after the one that overflowed need blocks too.
            self.grow(work, (needed as u32 * 3 / 2).max(2 * before).min(limit), free)?;
        }
        self.lay_out(work, counters.writes, before)?;
        match counters.status {
            _ if needed > u64::from(limit) => Err(Error::PoolFull { blocks: limit, needed }),
            STATUS_KEYS_FULL => Ok(()),
            _ if self.blocks > before => Ok(()),
            status => Err(implausible(format!("status {status:#x} with {free} blocks free"))),
        }
    }

    fn grow(&mut self, work: &mut Work, blocks: u32, free: u32) -> Result<()> {
        self.elems = work.replace("bp_elems", blocks * BLOCK_WORDS, |work, old, new| {
            work.copy((old, 0), (new, 0), old.words)
        })?;
        self.blocks = blocks;
        // Free ids keep their positions, which the longer ring maps to other slots.
        let (mut position, mut left) = (self.reads, free);
        self.ids = work.replace("bp_ids", blocks.next_power_of_two(), |work, old, new| {
            while left > 0 {
                let len = left.min(old.words - position % old.words);
                work.copy((old, position % old.words), (new, position % new.words), len)?;
                (position, left) = (position.wrapping_add(len), left - len);
            }
            Ok(())
        })?;
        self.declare(work)
    }

    fn declare(&self, work: &mut Work) -> Result<()> {
        let Self { ids, counters, .. } = *self;
        let allocator = Allocator::Ring {
            ids,
            id_scale: BLOCK_SUBBLOCKS,
            counters,
            reads: COUNTER_READS,
            writes: COUNTER_WRITES,
        };
        let pool = skc_device::Pool {
            blocks: self.elems,
            block_words: BLOCK_WORDS,
            allocator,
            owner: Owner::Subgroup,
            write_once: true,
        };
        Ok(work.device.declare_pool(pool)?)
    }

    /// Adds the blocks from `first_new` on to the ring at `writes`, and winds `reads` back.
    fn lay_out(&self, work: &mut Work, writes: u32, first_new: u32) -> Result<()> {
        let count = self.blocks - first_new;
        work.launch(&BLOCK_POOL_INIT_IDS, count, args![self.ids, self.mask(), writes, first_new, count])?;
        work.launch(&BLOCK_POOL_INIT_ATOMICS, 1, args![self.counters, self.reads, writes.wrapping_add(count)])
    }
}
