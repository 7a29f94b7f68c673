//! Following a ring allocator: an atomic reserves slots, and a block moves when its slot is loaded or stored.

use std::collections::HashMap;
use std::ops::Range;

use super::blocks::{Blocks, NOBODY, Who};
use crate::{At, Finding, Findings, Kind, Place};

#[derive(Default)]
pub struct Ring {
    id_scale: u32,
    /// By slot: who has reserved it and not yet loaded it.
    to_load: Vec<Who>,
    reserved: usize,
    /// By slot: whether someone has reserved it for a freed id and not yet stored that.
    to_store: Vec<bool>,
    /// By subgroup of this launch: the positions that it reserved beyond the free ones.
    overdrawn: HashMap<u32, (Range<u64>, Who)>,
}

impl Ring {
    pub fn start_afresh(
        &mut self,
        blocks: &mut Blocks,
        ids: &[u32],
        id_scale: u32,
        [reads, writes]: [u32; 2],
    ) {
        *self = Self {
            id_scale,
            to_load: vec![NOBODY; ids.len()],
            to_store: vec![false; ids.len()],
            ..Self::default()
        };
        let free = Some(writes.wrapping_sub(reads)).filter(|&free| free as usize <= ids.len()).unwrap_or(0);
        blocks.start_afresh(
            (0..free).map(|step| (ids[self.slot(reads.wrapping_add(step))] / id_scale) as usize),
        );
    }

    pub fn begin(&mut self) {
        self.overdrawn.clear();
    }

    fn slot(&self, position: u32) -> usize {
        (position % self.to_load.len() as u32) as usize
    }

    fn block_of(&self, blocks: &Blocks, id: u32) -> Option<usize> {
        Some((id / self.id_scale) as usize)
            .filter(|&block| id.is_multiple_of(self.id_scale) && block < blocks.len())
    }

    /// Who has reserved blocks and never loaded their ids.
    pub fn reservers(&self) -> impl Iterator<Item = Who> {
        self.to_load.iter().copied().filter(|who| *who != NOBODY).take(self.reserved)
    }

    /// Reserving more than there is does no harm until those slots are loaded.
    pub fn reserve_to_take(&mut self, at: &At, who: Who, first: u32, count: u32, writes: u32) {
        let free = (writes.wrapping_sub(first) as i32).clamp(0, self.to_load.len() as i32) as u32;
        for slot in 0..count.min(free) {
            let slot = self.slot(first.wrapping_add(slot));
            self.reserved += usize::from(std::mem::replace(&mut self.to_load[slot], who) == NOBODY);
        }
        if count > free {
            let start = u64::from(first) + u64::from(free);
            let (positions, _) = self.overdrawn.entry(at.index()).or_insert((start..start, who));
            *positions = positions.start.min(start)..positions.end.max(u64::from(first) + u64::from(count));
        }
    }

    pub fn reserve_to_free(&mut self, first: u32, count: u32) {
        for step in 0..count.min(self.to_store.len() as u32) {
            let slot = self.slot(first.wrapping_add(step));
            self.to_store[slot] = true;
        }
    }

    pub fn load(
        &mut self,
        blocks: &mut Blocks,
        at: &At,
        lane: usize,
        (place, id): (impl Fn() -> Place, u32),
        slot: usize,
        findings: &mut Findings,
    ) {
        let reserver = std::mem::replace(&mut self.to_load[slot], NOBODY);
        let (what, other) = if reserver != NOBODY {
            self.reserved -= 1;
            match self.block_of(blocks, id).map(|block| blocks.take(block, reserver)) {
                Some(Ok(())) => return,
                Some(Err(holder)) => {
                    (format!("id {id} is issued while its block is in use"), ("taken before", holder))
                }
                None => (format!("{id:#x} is issued, which is no block's id"), ("reserved", reserver)),
            }
        } else {
            let slots = self.to_load.len() as u64;
            let covers = |(positions, _): &&(Range<u64>, Who)| {
                positions.start + (slot as u64 + slots - positions.start % slots) % slots < positions.end
            };
            let Some(&(_, who)) = (!self.overdrawn.is_empty())
                .then(|| self.overdrawn.get(&at.index()))
                .flatten()
                .filter(covers)
            else {
                return;
            };
            (format!("id {id} is issued from beyond the free blocks"), ("reserved", who))
        };
        findings.report(Kind::PoolOverrun, at, || {
            Finding::new(Kind::PoolOverrun, at, 1 << lane, format!("{what}, from {}", place()))
                .in_place(place())
                .involving(other.0, blocks.actor(other.1))
        });
    }

    /// A store to a slot that nobody reserved sets the ring up, and frees nothing.
    pub fn store(
        &mut self,
        blocks: &mut Blocks,
        at: &At,
        lane: usize,
        (place, id): (impl Fn() -> Place, u32),
        slot: usize,
        findings: &mut Findings,
    ) {
        if !std::mem::take(&mut self.to_store[slot]) {
            return;
        }
        if self.to_load[slot] != NOBODY {
            findings.report(Kind::PoolOverrun, at, || {
                let message =
                    format!("a freed id overwrites {}, whose own id is reserved and not yet loaded", place());
                let finding = Finding::new(Kind::PoolOverrun, at, 1 << lane, message).in_place(place());
                finding.involving("reserved", blocks.actor(self.to_load[slot]))
            });
        }
        let block = self.block_of(blocks, id);
        let (what, earlier) = match block.map(|block| blocks.free(block, blocks.who(at, lane))) {
            Some(Ok(())) => return,
            Some(Err(earlier)) => ("its block is free already", earlier),
            None => ("it is no block's id", NOBODY),
        };
        findings.report(Kind::PoolDoubleFree, at, || {
            let finding =
                Finding::new(Kind::PoolDoubleFree, at, 1 << lane, format!("id {id} is freed, but {what}"))
                    .in_place(place());
            finding
                .involving("taken", block.and_then(|block| blocks.taker(block)))
                .involving("freed before", blocks.actor(earlier))
        });
    }
}
