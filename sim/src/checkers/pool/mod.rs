//! Misuse of a declared [`Pool`]: foreign writes, use after free, overruns, double frees and leaks.

mod blocks;
mod ring;

use std::ops::Range;

use crate::{
    Access, AccessKind, Allocator, At, AtomicOp, Buffer, Event, Finding, Findings, Indices, Kind, LaunchView,
    Observer, Owner, Place, Pool, Watch, lanes_of,
};
use blocks::Blocks;
use ring::Ring;

pub struct PoolChecker {
    blocks: Blocks,
    ring: Ring,
    /// The host or a plain store has set the counters.
    stale: bool,
    /// The launch's parameters that name the blocks, and the ring.
    on_blocks: u64,
    on_ring: u64,
}

impl PoolChecker {
    pub fn new(pool: Pool, block_buffer_words: usize) -> Self {
        Self {
            blocks: Blocks::new(pool, block_buffer_words / pool.block_words as usize),
            ring: Ring::default(),
            stale: true,
            on_blocks: 0,
            on_ring: 0,
        }
    }

    pub fn uses(&self, buffer: Buffer) -> bool {
        let pool = &self.blocks.pool;
        [Some(pool.blocks), Some(pool.counters()), pool.ring()].contains(&Some(buffer))
    }

    pub fn shares_blocks_with(&self, pool: &Pool) -> bool {
        self.blocks.pool.blocks == pool.blocks
    }

    pub fn host_wrote(&mut self, buffer: Buffer, words: &Range<usize>) {
        let pool = &self.blocks.pool;
        let sets_counter = pool.counter_words().iter().any(|&word| words.contains(&(word as usize)));
        self.stale |= (buffer == pool.counters() && sets_counter) || Some(buffer) == pool.ring();
    }

    /// Starts afresh from memory, if the counters have been set.
    pub fn catch_up<'a>(&mut self, read: impl Fn(Buffer) -> &'a [u32]) {
        if !std::mem::take(&mut self.stale) {
            return;
        }
        let (pool, count) = (self.blocks.pool, self.blocks.len());
        let counters = pool.counter_words().map(|word| read(pool.counters())[word as usize]);
        match pool.allocator {
            Allocator::Ring { ids, id_scale, .. } => {
                self.ring.start_afresh(&mut self.blocks, read(ids), id_scale, counters)
            }
            Allocator::Bump { .. } => self.blocks.start_afresh(counters[0] as usize..count),
        }
    }

    /// A finding for each site whose blocks are still in use.
    pub fn leaks(&self) -> Vec<Finding> {
        let mut leaks: Vec<Finding> = Vec::new();
        for taker in self
            .blocks
            .takers()
            .chain(self.ring.reservers())
            .map(|who| self.blocks.actor(who).unwrap_or_default())
        {
            match leaks.iter_mut().find(|leak| leak.at.site == taker.site) {
                Some(leak) => leak.count += 1,
                None => {
                    leaks.push(Finding::by(Kind::PoolLeak, taker, "a block was taken and never freed".into()))
                }
            }
        }
        leaks
    }

    /// The commonest access of all, which needs only a glance: a load from one block that is not freed.
    #[inline(always)]
    fn is_plain_load(&self, at: &At, access: &Access) -> bool {
        let (AccessKind::Load, Indices::Row(_) | Indices::Uniform(_)) = (access.kind, access.indices) else {
            return false;
        };
        let first = self.blocks.at(access.bytes(at.active.trailing_zeros() as usize).start);
        let last = self.blocks.at(access.bytes(at.active.ilog2() as usize).end - 1);
        first == last && !self.blocks.is_freed(first)
    }

    #[inline(never)]
    fn block_access(&mut self, at: &At, access: &Access, findings: &mut Findings) {
        let Pool { block_words, owner, .. } = self.blocks.pool;
        let (block_bytes, writes) = (block_words * 4, !matches!(access.kind, AccessKind::Load));
        let (per_lane, mut lanes) = (writes && owner == Owner::Lane, at.active);
        while lanes != 0 {
            let lane = lanes.trailing_zeros() as usize;
            let bytes = access.bytes(lane);
            let (mut block, mut end) = (self.blocks.at(bytes.start), 0);
            while end < bytes.end {
                let place = || place_of(at, access, bytes.start.max(end));
                self.blocks.access(at, lane, block, writes, place, findings);
                block += 1;
                end = block * block_bytes as usize;
            }
            // Lanes mostly share one block, which needs only one look.
            let is_inside = |lane: usize| {
                access.bytes(lane).start >= end - block_bytes as usize && access.bytes(lane).end <= end
            };
            lanes &= lanes - 1;
            if !per_lane
                && !matches!(access.indices, Indices::Each { .. })
                && is_inside(at.active.ilog2() as usize)
            {
                return;
            }
            while !per_lane && lanes != 0 && is_inside(lanes.trailing_zeros() as usize) {
                lanes &= lanes - 1;
            }
        }
    }

    #[inline(never)]
    fn ring_access(&mut self, at: &At, access: &Access, findings: &mut Findings) {
        let lanes =
            if let Indices::Uniform(_) = access.indices { at.active.isolate_lowest_one() } else { at.active };
        for lane in lanes_of(lanes) {
            for slot in access.bytes(lane).start / 4..access.bytes(lane).end.div_ceil(4) {
                let entry = (|| place_of(at, access, 4 * slot), at.launch.word(access.parameter, slot));
                match access.kind {
                    AccessKind::Store => self.ring.store(&mut self.blocks, at, lane, entry, slot, findings),
                    _ => self.ring.load(&mut self.blocks, at, lane, entry, slot, findings),
                }
            }
        }
    }

    #[inline(never)]
    fn counter_access(&mut self, at: &At, access: &Access, findings: &mut Findings) {
        let [takes, frees] = self.blocks.pool.counter_words().map(|word| word as usize);
        for lane in lanes_of(at.active) {
            let words = access.bytes(lane).start / 4..access.bytes(lane).end.div_ceil(4);
            let (first, count) = match access.kind {
                _ if !words.contains(&takes) && !words.contains(&frees) => continue,
                AccessKind::Atomic { op: AtomicOp::Add, operands, results, .. }
                    if operands[lane] as i32 >= 0 =>
                {
                    (results[lane], operands[lane])
                }
                // A compare-exchange loop takes what its successful turn adds.
                AccessKind::Atomic { op: AtomicOp::CompareExchange, operands, expected, results } => {
                    let is_winner = results[lane] == expected[lane];
                    (results[lane], if is_winner { operands[lane].wrapping_sub(results[lane]) } else { 0 })
                }
                _ => {
                    self.stale = true;
                    continue;
                }
            };
            let who = self.blocks.who(at, lane);
            match self.blocks.pool.allocator {
                Allocator::Ring { .. } if words.start == frees => self.ring.reserve_to_free(first, count),
                Allocator::Ring { .. } => {
                    self.ring.reserve_to_take(at, who, first, count, at.launch.word(access.parameter, frees))
                }
                Allocator::Bump { .. } => {
                    self.bump(at, lane, first as usize..first as usize + count as usize, findings)
                }
            }
        }
    }

    fn bump(&mut self, at: &At, lane: usize, blocks: Range<usize>, findings: &mut Findings) {
        for block in blocks.start..blocks.end.min(self.blocks.len()) {
            if let Err(holder) = self.blocks.take(block, self.blocks.who(at, lane)) {
                findings.report(Kind::PoolOverrun, at, || {
                    let finding = Finding::new(
                        Kind::PoolOverrun,
                        at,
                        1 << lane,
                        format!("block {block} is issued while it is in use"),
                    );
                    finding.involving("taken before", self.blocks.actor(holder))
                });
            }
        }
    }
}

fn place_of(at: &At, access: &Access, byte: usize) -> Place {
    at.place(access.parameter, byte as i64, access.element_bytes)
}

impl Observer for PoolChecker {
    fn begin(&mut self, launch: LaunchView) -> Watch {
        let parameters =
            launch.select(|parameter| launch.buffer(parameter).is_some_and(|buffer| self.uses(buffer)));
        let naming = |buffer| parameters & launch.select(|parameter| launch.buffer(parameter) == buffer);
        (self.on_blocks, self.on_ring) =
            (naming(Some(self.blocks.pool.blocks)), naming(self.blocks.pool.ring()));
        if parameters != 0 {
            self.blocks.begin(launch.kernel().name, *launch.grid());
            self.ring.begin();
        }
        Watch { parameters, ..Watch::default() }
    }

    fn observe_rows(&mut self, at: &At, access: &Access, rows: u32, findings: &mut Findings) {
        let width = at.launch.kernel().width;
        let block_of = |row, lane| self.blocks.at(access.row(row, width).bytes(lane).start);
        // Rows within one block need only one look.
        let is_one_block = self.on_blocks >> access.parameter & 1 != 0
            && block_of(0, 0) == block_of(rows - 1, width as usize - 1);
        for row in 0..if is_one_block { 1 } else { rows } {
            self.observe(at, &Event::Access(access.row(row, width)), findings);
        }
    }

    fn observe(&mut self, at: &At, event: &Event, findings: &mut Findings) {
        let Event::Access(access) = event else { return };
        if self.on_blocks >> access.parameter & 1 != 0 {
            if at.active != 0 && !self.is_plain_load(at, access) {
                self.block_access(at, access, findings);
            }
        } else if self.on_ring >> access.parameter & 1 != 0 {
            self.ring_access(at, access, findings);
        } else if !matches!(access.kind, AccessKind::Load) {
            self.counter_access(at, access, findings);
        }
    }
}
