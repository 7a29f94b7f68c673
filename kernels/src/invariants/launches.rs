//! What each kernel must have done to the pool.

use std::collections::HashMap;

use skc_device::{Outcome, Step};

use super::walks::{self, Block, Role};
use super::{ALLOCATION, Checked, Ledger, Object, RECLAIM, broken, ring, same_blocks, sums, word};
use crate::layout::*;

/// A launch's effect on the ledger.
pub(super) enum Change {
    Nothing,
    Overflowed,
    SetUp { blocks: usize, reads: u32, writes: u32 },
    Took { blocks: Vec<u32>, role: Role, cohort: Vec<u32> },
    Built { objects: Vec<(u32, Object)>, ttpbs: Option<usize> },
    Freed { handles: Vec<u32>, blocks: usize },
}

impl Ledger {
    pub(super) fn change(&self, step: &Step) -> Checked<Change> {
        let (outcome, name) = (step.outcome, step.outcome.signature.name.as_str());
        let blocks = step.memory.words("bp_elems").len() / BLOCK_WORDS as usize;
        if name == "block_pool_init_atomics" && blocks >= self.roles.len().max(1) {
            let (reads, writes) = (outcome.scalar("reads"), outcome.scalar("writes"));
            self.check_counters(outcome.words("counters"), reads, writes, ALLOCATION)?;
            return Ok(Change::SetUp { blocks, reads, writes });
        }
        if self.roles.is_empty() {
            return Ok(Change::Nothing);
        }
        self.check_live_blocks_untouched(step)?;
        match name {
            // The composition's keys are not the pool's business.
            "place" => Ok(Change::Nothing),
            _ if step.abandoned => Ok(Change::Overflowed),
            "paths_alloc" => self.took(step, Role::Reserved, Vec::new()),
            "paths_copy" => self.copied_paths(outcome),
            "rasters_alloc" => self.took(step, Role::Reserved, listed(outcome, "raster_ids")),
            "prefix" => self.built_rasters(outcome),
            "paths_reclaim" => self.freed(outcome, true),
            "rasters_reclaim" => self.freed(outcome, false),
            _ if name.starts_with("rasterize_") => self.rasterized(step),
            _ => Ok(Change::Nothing),
        }
    }

    fn check_live_blocks_untouched(&self, step: &Step) -> Checked {
        let Some(pool) = step.outcome.signature.position("bp_elems").and_then(|at| step.written.get(at))
        else {
            return Ok(());
        };
        for run in pool.runs().iter().filter(|run| run.len > 0) {
            for block in run.start / BLOCK_WORDS..=(run.start + run.len - 1) / BLOCK_WORDS {
                if self
                    .roles
                    .get(block as usize)
                    .is_some_and(|role| !matches!(role, Role::Free | Role::Reserved))
                {
                    let word = run.start.max(block * BLOCK_WORDS) as usize;
                    return broken(
                        ALLOCATION,
                        "bp_elems",
                        word,
                        format!("block {block} was in use, and was written"),
                    );
                }
            }
        }
        Ok(())
    }

    /// The blocks that `reads` has moved over must all be free, and different.
    fn taken(&self, step: &Step) -> Checked<Vec<u32>> {
        let counters = step.outcome.words("counters");
        let reads = word(counters, "counters", COUNTER_READS as usize)?;
        self.check_counters(counters, reads, self.writes, ALLOCATION)?;
        let (count, free) = (reads.wrapping_sub(self.reads), self.writes.wrapping_sub(self.reads));
        if count > free {
            return broken(
                ALLOCATION,
                "counters",
                COUNTER_READS as usize,
                format!("{count} blocks were taken of {free}"),
            );
        }
        let taken = ring(step.memory.words("bp_ids"), self.reads, reads, ALLOCATION)?;
        let mut numbers: Vec<u32> = taken.iter().map(|block| block.number).collect();
        numbers.retain(|&number| self.roles.get(number as usize) == Some(&Role::Free));
        same_blocks(ALLOCATION, "bp_ids", &taken, numbers.clone(), "the free blocks")?;
        Ok(numbers)
    }

    fn took(&self, step: &Step, role: Role, cohort: Vec<u32>) -> Checked<Change> {
        let blocks = self.taken(step)?;
        if step.outcome.signature.name == "paths_alloc"
            && blocks.len() != step.outcome.scalar("count") as usize
        {
            let detail = format!(
                "{} blocks were taken for {} staged ones",
                blocks.len(),
                step.outcome.scalar("count")
            );
            return broken(ALLOCATION, "counters", COUNTER_READS as usize, detail);
        }
        let head = |&handle: &u32| {
            let id = word(step.outcome.words("map"), "map", handle as usize)?;
            Ok(Block { number: id / BLOCK_SUBBLOCKS, role, named_at: handle as usize })
        };
        let heads = cohort.iter().map(head).collect::<Checked<Vec<Block>>>()?;
        let mut sorted = blocks.clone();
        sorted.sort_unstable();
        let among_taken =
            heads.iter().map(|head| head.number).filter(|number| sorted.binary_search(number).is_ok());
        same_blocks(ALLOCATION, "map", &heads, among_taken.collect(), "the blocks just taken")?;
        Ok(Change::Took { blocks, role, cohort })
    }

    /// Each block of the cohort has one key that owns it, and all its keys are of one raster or its bands.
    fn rasterized(&self, step: &Step) -> Checked<Change> {
        let (blocks, outcome) = (self.taken(step)?, step.outcome);
        let count = word(outcome.words("counters"), "counters", COUNTER_KEYS as usize)? as usize;
        let (keys, _) = outcome.words("ttrks").as_chunks::<2>();
        let Some(keys) = keys.get(..count) else {
            return broken(
                ALLOCATION,
                "counters",
                COUNTER_KEYS as usize,
                format!("{count} keys do not fit their buffer"),
            );
        };
        let first_bands = first_bands(outcome)?;
        let raster_of = |[low, high]: [u32; 2]| {
            let band = TTRK_RASTER_HIGH.get(low) << TTRK_RASTER_LOW.bits | TTRK_RASTER_LOW.get(high);
            first_bands.partition_point(|&first| first <= band)
        };
        let owning = keys.iter().enumerate().filter(|(_, key)| key[0] % BLOCK_SUBBLOCKS == 0);
        let block = |(at, key): (usize, &[u32; 2])| Block {
            number: KEY_ID.get(key[0]) / BLOCK_SUBBLOCKS,
            role: Role::Edges,
            named_at: 2 * at,
        };
        let owned: Vec<Block> = owning.map(block).collect();
        same_blocks(
            ALLOCATION,
            "ttrks",
            &owned,
            [&self.reserved[..], &blocks].concat(),
            "the cohort's blocks",
        )?;

        let rasters: HashMap<u32, _> =
            owned.iter().map(|block| (block.number, raster_of(keys[block.named_at / 2]))).collect();
        for (at, &key) in keys.iter().enumerate() {
            let id = KEY_ID.get(key[0]);
            if rasters.get(&(id / BLOCK_SUBBLOCKS)) != Some(&raster_of(key)) {
                return broken(
                    ALLOCATION,
                    "ttrks",
                    2 * at,
                    format!("subblock {id} is in no block of its raster"),
                );
            }
        }
        Ok(Change::Took { blocks, role: Role::Edges, cohort: Vec::new() })
    }

    fn copied_paths(&self, outcome: &Outcome) -> Checked<Change> {
        let commands = outcome.words("pb_cmds").iter().take(outcome.grid.group_count() as usize).enumerate();
        let heads = commands.filter(|(_, command)| COPY_KIND.get(**command) == COPY_HEAD);
        let handle = |(block, _)| word(outcome.words("pb_elems"), "pb_elems", block * BLOCK_WORDS as usize);
        let handles = heads.map(handle).collect::<Checked<Vec<u32>>>()?;
        Ok(Change::Built { objects: self.built(outcome, &handles, true)?, ttpbs: None })
    }

    fn built_rasters(&self, outcome: &Outcome) -> Checked<Change> {
        let objects = self.built(outcome, &self.cohort, false)?;
        let (pool, mut ttpbs) = (outcome.words("bp_elems"), 0);
        for &handle in &self.cohort {
            ttpbs += sums::check(pool, &walks::raster(pool, outcome.words("map"), handle)?.1)?;
        }
        Ok(Change::Built { objects, ttpbs: Some(ttpbs) })
    }

    /// The new objects must use up the reserved blocks exactly.
    fn built(&self, outcome: &Outcome, handles: &[u32], is_path: bool) -> Checked<Vec<(u32, Object)>> {
        let mut objects = Vec::new();
        for &handle in handles {
            if self.objects.contains_key(&handle) {
                return broken(ALLOCATION, "map", handle as usize, "the handle is still in use".into());
            }
            objects.push((
                handle,
                walks::object(outcome.words("bp_elems"), outcome.words("map"), handle, is_path)?,
            ));
        }
        let blocks: Vec<Block> =
            objects.iter().flat_map(|(_, object)| object.blocks.iter().copied()).collect();
        same_blocks(ALLOCATION, "bp_elems", &blocks, self.reserved.clone(), "the reserved blocks")?;
        Ok(objects)
    }

    fn freed(&self, outcome: &Outcome, is_path: bool) -> Checked<Change> {
        let (handles, mut released) = (listed(outcome, "handles"), Vec::new());
        for (at, handle) in handles.iter().enumerate() {
            match self.objects.get(handle) {
                Some(object) if object.is_path == is_path => {
                    released.extend(object.blocks.iter().map(|block| block.number))
                }
                _ => {
                    return broken(
                        RECLAIM,
                        "handles",
                        at,
                        format!("handle {handle} is not a live one of this kind"),
                    );
                }
            }
        }
        let blocks = released.len();
        let writes = self.writes.wrapping_add(blocks as u32);
        self.check_counters(outcome.words("counters"), self.reads, writes, RECLAIM)?;
        let returned = ring(outcome.words("bp_ids"), self.writes, writes, RECLAIM)?;
        same_blocks(RECLAIM, "bp_ids", &returned, released, "the released blocks")?;
        Ok(Change::Freed { handles, blocks })
    }
}

/// The first `count` words of a buffer.
fn listed(outcome: &Outcome, buffer: &str) -> Vec<u32> {
    outcome.words(buffer).iter().take(outcome.scalar("count") as usize).copied().collect()
}

/// The rasters that a launch's fills name, in order. Those in between are further bands.
fn first_bands(outcome: &Outcome) -> Checked<Vec<u32>> {
    let (commands, _) = outcome.words("cmds").as_chunks::<2>();
    let raster = |&[_, fill]: &[u32; 2]| {
        word(outcome.words("fills"), "fills", fill as usize * FILL_WORDS as usize + FILL_RASTER as usize)
    };
    let commands = commands.iter().take(outcome.scalar("count") as usize);
    let mut rasters = commands.map(raster).collect::<Checked<Vec<u32>>>()?;
    rasters.sort_unstable();
    rasters.dedup();
    Ok(rasters)
}
