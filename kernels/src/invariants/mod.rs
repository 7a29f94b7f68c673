//! What must hold after each kernel, in plain scalar code that shares no logic with the kernels.
//!
//! - **Allocation:** free, reserved and live blocks are disjoint and make up the pool, and every
//!   header's counts match a walk.
//! - **Prefix:** every TTPB is the sum of dy to its left, and each pixel row sums to 0.
//! - **Reclaim:** exactly the released blocks come back, once.

mod fields;
mod launches;
mod sums;
mod walks;

use std::collections::HashMap;

use skc_device::{Auditor, Difference, Memory, Outcome, Step, Tally, Violation};

use crate::layout::*;
use launches::Change;
pub use walks::{Block, Role};

/// The label of a checkpoint at which every path and raster has been released.
pub const RELEASED: &str = "released";

const ALLOCATION: &str = "allocation";
const PREFIX: &str = "prefix";
const RECLAIM: &str = "reclaim";

/// A sweep costs the pool's size, so one follows only when launches have moved this many poolfuls.
const POOLFULS_BETWEEN_SWEEPS: usize = 2;

type Checked<T = ()> = Result<T, Violation>;

fn broken<T>(invariant: &'static str, buffer: &str, word: usize, detail: String) -> Checked<T> {
    Err(Violation { invariant, difference: Difference::new(buffer, word, detail) })
}

/// A word that a layout points to, which a corrupt one may not.
fn word(words: &[u32], buffer: &str, index: usize) -> Checked<u32> {
    words.get(index).map_or_else(
        || broken(ALLOCATION, buffer, index, "it lies outside the buffer".into()),
        |&word| Ok(word),
    )
}

/// The blocks in the ring from position `from` up to `to`.
fn ring(bp_ids: &[u32], from: u32, to: u32, invariant: &'static str) -> Checked<Vec<Block>> {
    let count = to.wrapping_sub(from) as usize;
    if count > bp_ids.len() {
        return broken(
            invariant,
            "counters",
            0,
            format!("positions {from} to {to} do not fit a ring of {}", bp_ids.len()),
        );
    }
    let block = |step: usize| {
        let slot = (from as usize + step) % bp_ids.len();
        match bp_ids[slot] {
            id if id % BLOCK_SUBBLOCKS == 0 => {
                Ok(Block { number: id / BLOCK_SUBBLOCKS, role: Role::Free, named_at: slot })
            }
            id => broken(invariant, "bp_ids", slot, format!("{id:#x} is not a block's id")),
        }
    };
    (0..count).map(block).collect()
}

/// Requires `found`, which `buffer` names, to be the `expected` blocks, each once.
fn same_blocks(
    invariant: &'static str,
    buffer: &str,
    found: &[Block],
    mut expected: Vec<u32>,
    what: &str,
) -> Checked {
    let mut found = found.to_vec();
    found.sort_unstable_by_key(|block| block.number);
    expected.sort_unstable();
    if let Some([_, again]) = found.array_windows().find(|[a, b]| a.number == b.number) {
        return broken(invariant, buffer, again.named_at, format!("block {} appears twice", again.number));
    }
    let agreed = found.iter().zip(&expected).take_while(|(block, number)| block.number == **number).count();
    match (found.get(agreed), expected.get(agreed)) {
        (None, None) => Ok(()),
        (Some(block), next) if next.is_none_or(|&next| block.number < next) => {
            broken(invariant, buffer, block.named_at, format!("block {} is not among {what}", block.number))
        }
        (_, lost) => {
            let lost = *lost.unwrap_or(&0) as usize;
            broken(
                invariant,
                "bp_elems",
                lost * BLOCK_WORDS as usize,
                format!("block {lost}, one of {what}, is lost"),
            )
        }
    }
}

/// A live path or raster.
struct Object {
    is_path: bool,
    blocks: Vec<Block>,
}

#[derive(Default)]
struct Count {
    launches: u64,
    items: u64,
}

/// Follows who owns each block of the pool, from the launch that sets the pool up.
#[derive(Default)]
pub struct Ledger {
    /// By block. Empty until the pool is set up.
    roles: Vec<Role>,
    /// By block: the handle of its path or raster, or `NONE`.
    owners: Vec<u32>,
    /// The blocks whose role the latest launch changed.
    moved: Vec<u32>,
    reads: u32,
    writes: u32,
    reserved: Vec<u32>,
    /// The handles of the rasters that `prefix` is about to build.
    cohort: Vec<u32>,
    objects: HashMap<u32, Object>,
    /// A launch overflowed, and the host has not yet wound the counters back.
    overflowed: bool,
    moved_since_sweep: usize,
    ended_full: bool,
    allocation: Count,
    prefix: Count,
    reclaim: Count,
}

impl Ledger {
    /// For a pool whose history is unknown: the objects in the map that are sound and do not overlap.
    /// Some may have been freed.
    pub fn guess(pool: &[u32], map: &[u32]) -> Self {
        let blocks = pool.len() / BLOCK_WORDS as usize;
        let mut ledger =
            Self { roles: vec![Role::Reserved; blocks], owners: vec![NONE; blocks], ..Self::default() };
        for handle in 0..map.len() as u32 {
            let is_unclaimed = |object: &Object| {
                object.blocks.iter().all(|block| ledger.owners.get(block.number as usize) == Some(&NONE))
            };
            let object =
                [true, false].into_iter().find_map(|is_path| walks::object(pool, map, handle, is_path).ok());
            let objects = Vec::from_iter(object.filter(is_unclaimed).map(|object| (handle, object)));
            ledger.apply(Change::Built { objects, ttpbs: None });
        }
        ledger
    }

    /// What a block is used for, and the handle of the path or raster that it belongs to.
    pub fn holder(&self, block: u32) -> Option<(Role, Option<u32>)> {
        Some((
            *self.roles.get(block as usize)?,
            Some(self.owners[block as usize]).filter(|&owner| owner != NONE),
        ))
    }

    /// A live path's or raster's blocks, in the order of its chain.
    pub fn chain(&self, handle: u32) -> Option<&[Block]> {
        Some(&self.objects.get(&handle)?.blocks)
    }

    /// The pool's size, or 0 until it is set up.
    pub fn blocks(&self) -> u32 {
        self.roles.len() as u32
    }

    /// The blocks whose role the latest launch changed.
    pub fn moved(&self) -> &[u32] {
        &self.moved
    }

    fn apply(&mut self, change: Change) {
        self.moved.clear();
        match change {
            Change::Nothing => {}
            Change::Overflowed => self.overflowed = true,
            Change::SetUp { blocks, reads, writes } => {
                let reserved = std::mem::take(&mut self.reserved);
                self.assign(NONE, reserved.into_iter().map(|number| (number, Role::Free)));
                self.roles.resize(blocks, Role::Free);
                self.owners.resize(blocks, NONE);
                (self.reads, self.writes, self.overflowed) = (reads, writes, false);
            }
            Change::Took { blocks, role, cohort } => {
                self.reads = self.reads.wrapping_add(blocks.len() as u32);
                self.assign(NONE, blocks.iter().map(|&number| (number, role)));
                self.reserved.extend(blocks);
                self.cohort = cohort;
            }
            Change::Built { objects, .. } => {
                self.reserved.clear();
                for (handle, object) in objects {
                    self.assign(handle, object.blocks.iter().map(|block| (block.number, block.role)));
                    self.objects.insert(handle, object);
                }
            }
            Change::Freed { handles, blocks } => {
                self.writes = self.writes.wrapping_add(blocks as u32);
                for handle in handles {
                    let blocks = self.objects.remove(&handle).map(|object| object.blocks).unwrap_or_default();
                    self.assign(NONE, blocks.iter().map(|block| (block.number, Role::Free)));
                }
            }
        }
    }

    fn assign(&mut self, owner: u32, roles: impl Iterator<Item = (u32, Role)>) {
        for (number, role) in roles {
            (self.roles[number as usize], self.owners[number as usize]) = (role, owner);
            self.moved.push(number);
            self.moved_since_sweep += 1;
        }
    }

    fn check_everything(&mut self, memory: &dyn Memory) -> Checked {
        self.moved_since_sweep = 0;
        if self.roles.is_empty() || self.overflowed {
            return Ok(());
        }
        self.check_counters(memory.words("counters"), self.reads, self.writes, ALLOCATION)?;
        let free = (0..).zip(&self.roles).filter(|(_, role)| **role == Role::Free).map(|(number, _)| number);
        let in_ring = ring(memory.words("bp_ids"), self.reads, self.writes, ALLOCATION)?;
        same_blocks(ALLOCATION, "bp_ids", &in_ring, free.collect(), "the free blocks")?;
        for (&handle, object) in &self.objects {
            let walked =
                walks::object(memory.words("bp_elems"), memory.words("map"), handle, object.is_path)?;
            if walked.blocks != object.blocks {
                return broken(
                    ALLOCATION,
                    "map",
                    handle as usize,
                    "its blocks have changed since it was built".into(),
                );
            }
        }
        Ok(())
    }

    fn check_counters(&self, counters: &[u32], reads: u32, writes: u32, invariant: &'static str) -> Checked {
        for (counter, expected) in [(COUNTER_READS as usize, reads), (COUNTER_WRITES as usize, writes)] {
            let found = word(counters, "counters", counter)?;
            if found != expected {
                return broken(
                    invariant,
                    "counters",
                    counter,
                    format!("it is {found}, but the blocks add up to {expected}"),
                );
            }
        }
        Ok(())
    }
}

impl Auditor for Ledger {
    fn check(&mut self, step: &Step) -> Checked {
        match self.change(step)? {
            Change::Nothing => {}
            Change::SetUp { .. } | Change::Overflowed => self.allocation.add(0),
            Change::Took { blocks, .. } => self.allocation.add(blocks.len()),
            Change::Built { ttpbs: None, .. } => self.allocation.add(0),
            Change::Built { ttpbs: Some(ttpbs), .. } => self.prefix.add(ttpbs),
            Change::Freed { blocks, .. } => self.reclaim.add(blocks),
        }
        Ok(())
    }

    fn advance(&mut self, step: &Step) -> Checked {
        let change = self.change(step)?;
        let set_up = matches!(change, Change::SetUp { .. });
        self.apply(change);
        self.ended_full = false;
        // While the pool grows, the newest buffers are not yet the ones in use.
        let growing = step.memory.words("bp_elems").len() != self.roles.len() * BLOCK_WORDS as usize;
        if set_up || (!growing && self.moved_since_sweep > POOLFULS_BETWEEN_SWEEPS * self.roles.len()) {
            self.check_everything(step.memory)?;
        }
        Ok(())
    }

    fn sweep(&mut self, memory: &dyn Memory, label: Option<&str>) -> Checked {
        // A trace may end after its buffers were released.
        if memory.words("bp_elems").is_empty() {
            return Ok(());
        }
        self.check_everything(memory)?;
        let held = self.roles.iter().filter(|role| **role != Role::Free).count();
        if label == Some(RELEASED) && held > 0 {
            let detail =
                format!("everything was released, but {held} of {} blocks are not back", self.roles.len());
            return broken(RECLAIM, "counters", COUNTER_WRITES as usize, detail);
        }
        self.ended_full = held == 0 && !self.roles.is_empty();
        Ok(())
    }

    fn field(&self, outcome: Option<&Outcome>, buffer: &str, word: usize) -> Option<String> {
        fields::describe(&self.roles, outcome, buffer, word)
    }

    fn tallies(&self) -> Vec<Tally> {
        let tally = |invariant, count: &Count, what: &str| Tally {
            invariant,
            launches: count.launches,
            summary: format!("{} {what}", count.items),
        };
        let ending = if self.ended_full {
            format!("; the pool ends full, with {}", self.roles.len())
        } else {
            String::new()
        };
        vec![
            tally(ALLOCATION, &self.allocation, "blocks taken, each by one owner"),
            tally(PREFIX, &self.prefix, "prefix blocks equal their sums"),
            tally(RECLAIM, &self.reclaim, &format!("blocks returned, each once{ending}")),
        ]
    }
}

impl Count {
    fn add(&mut self, items: usize) {
        self.launches += 1;
        self.items += items as u64;
    }
}
