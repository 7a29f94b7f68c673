//! Counts of what kernels did, by source line. They are counts: nothing here claims cycles.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use serde::Serialize;

use crate::{
    Access, AccessKind, At, Event, Findings, LaunchView, MAX_LOCAL_BYTES, Observer, Watch, lanes_of,
};

const BANKS: usize = 16;
const LINE_BYTES: usize = 64;
const SUBSLICE_THREADS: u32 = 56;
/// Intel's documents say 16 or 32; this is the cautious one.
const SUBSLICE_BARRIERS: u32 = 16;

/// What happened at one line, or in a whole kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    /// Accesses and collectives, each by one subgroup.
    pub operations: u64,
    /// The lanes that were active in them.
    pub active_lanes: u64,
    /// Atomics, each by one lane.
    pub atomics: u64,
    /// Those that had to wait for another lane of their subgroup at the same word.
    pub atomic_conflicts: u64,
    /// Extra passes over local memory's 16 banks. Reads of one word share a pass; writes never do.
    pub bank_conflicts: u64,
    /// 64-byte lines of global memory, counted once in each access.
    pub lines_touched: u64,
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.operations += other.operations;
        self.active_lanes += other.active_lanes;
        self.atomics += other.atomics;
        self.atomic_conflicts += other.atomic_conflicts;
        self.bank_conflicts += other.bank_conflicts;
        self.lines_touched += other.lines_touched;
    }
}

/// The counts of one kernel, over all its launches.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct KernelStats {
    /// Lanes in a subgroup.
    pub width: u32,
    /// Launches.
    pub launches: u64,
    /// Subgroups in them.
    pub subgroups: u64,
    /// By file and line.
    pub lines: BTreeMap<(&'static str, u32), Counts>,
    local_bytes: usize,
    subgroups_per_group: u32,
    uses_group_barrier: bool,
}

impl KernelStats {
    /// All lines together.
    pub fn total(&self) -> Counts {
        let mut total = Counts::default();
        self.lines.values().for_each(|counts| total += *counts);
        total
    }

    /// The share of lanes that were active, from 0 to 1.
    pub fn lane_utilisation(&self, counts: &Counts) -> f64 {
        counts.active_lanes as f64 / (counts.operations * u64::from(self.width)).max(1) as f64
    }

    /// The share of a Gen9 subslice's threads that its last launch's work-groups can fill, given their
    /// size, local memory and barriers.
    pub fn occupancy(&self) -> f64 {
        let threads = self.subgroups_per_group.max(1);
        let granted = if self.local_bytes == 0 { 0 } else { self.local_bytes.next_power_of_two().max(1024) };
        let by_memory = MAX_LOCAL_BYTES.checked_div(granted).map_or(u32::MAX, |groups| groups as u32);
        let by_barriers = if self.uses_group_barrier && threads > 1 { SUBSLICE_BARRIERS } else { u32::MAX };
        f64::from((SUBSLICE_THREADS / threads).min(by_memory).min(by_barriers) * threads)
            / f64::from(SUBSLICE_THREADS)
    }
}

/// An observer that counts. See [`Machine::count`](crate::Machine::count).
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stats {
    /// By name, in order of first launch.
    pub kernels: Vec<(&'static str, KernelStats)>,
    current: usize,
}

impl Observer for Stats {
    fn begin(&mut self, launch: LaunchView) -> Watch {
        let kernel = launch.kernel();
        self.current =
            self.kernels.iter().position(|(name, _)| *name == kernel.name).unwrap_or(self.kernels.len());
        self.kernels
            .extend((self.current == self.kernels.len()).then(|| (kernel.name, KernelStats::default())));
        let stats = &mut self.kernels[self.current].1;
        (stats.width, stats.local_bytes) = (kernel.width, kernel.local_bytes());
        stats.subgroups_per_group = launch.subgroups_per_group();
        stats.launches += 1;
        stats.subgroups += u64::from(launch.grid().group_count() * launch.subgroups_per_group());
        Watch { parameters: u64::MAX, collectives: true, ..Watch::default() }
    }

    fn observe(&mut self, at: &At, event: &Event, _: &mut Findings) {
        let (stats, Some(site)) = (&mut self.kernels[self.current].1, at.site) else { return };
        let counts = match event {
            Event::Access(access) => count_access(at, access),
            Event::Collective { .. } | Event::GroupBarrier { .. } => Counts::default(),
            _ => return,
        };
        stats.uses_group_barrier |= matches!(event, Event::GroupBarrier { .. });
        let line = stats.lines.entry((site.file(), site.line())).or_default();
        *line += Counts { operations: 1, active_lanes: at.active.count_ones().into(), ..counts };
    }
}

fn count_access(at: &At, access: &Access) -> Counts {
    let units = |bytes: usize| {
        let of_lane = |lane| access.bytes(lane).start / bytes..access.bytes(lane).end.div_ceil(bytes);
        lanes_of(at.active).flat_map(of_lane).collect::<Vec<usize>>()
    };
    let distinct = |mut units: Vec<usize>| {
        units.sort_unstable();
        units.dedup();
        units
    };
    let mut counts = Counts::default();
    if let AccessKind::Atomic { .. } = access.kind {
        counts.atomics = at.active.count_ones().into();
        counts.atomic_conflicts = counts.atomics - distinct(units(4)).len() as u64;
    }
    if at.launch.buffer(access.parameter).is_some() {
        counts.lines_touched = distinct(units(LINE_BYTES)).len() as u64;
    } else {
        let mut banks = [0; BANKS];
        let words = if let AccessKind::Load = access.kind { distinct(units(4)) } else { units(4) };
        words.iter().for_each(|word| banks[word % BANKS] += 1);
        counts.bank_conflicts = banks.into_iter().max().unwrap_or(0) - words.len().div_ceil(BANKS) as u64;
    }
    counts
}
