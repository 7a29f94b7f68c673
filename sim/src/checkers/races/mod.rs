//! Conflicting accesses that nothing orders: `data-race` between subgroups, and `lockstep-dependence`
//! between the lanes of one. They are found from happens-before, whether or not they did harm.

mod backlog;
mod clocks;
mod releases;
mod shadow;
mod sieves;

use fearless_simd::dispatch;

use crate::{
    Access, AccessKind, Actor, At, Caller, Event, Fences, Finding, Findings, Indices, Kind, LaunchView,
    Observer, Watch, lanes_of,
};
use backlog::Backlog;
use clocks::Clock;
use releases::Releases;
pub(crate) use shadow::MAX_SUBGROUPS;
use shadow::{ALL_LANES, Class, Conflict, Entry, MAX_SITES, Shadow, Tag};
use sieves::{GlobalSieve, LocalSieve};

#[derive(Clone, Copy)]
enum Memory {
    /// By the first parameter that names it.
    Global(usize),
    /// By its number among the local arrays.
    Local(usize),
}

/// What is known of the accesses to one array.
#[derive(Default)]
struct History<Sieve> {
    sieve: Sieve,
    backlog: Backlog,
    shadow: Shadow,
}

/// A resident work-group.
#[derive(Default)]
struct Group {
    /// The launch and work-group that it is set up for.
    tenant: (u64, u32),
    clocks: Vec<Clock>,
    barriers: u32,
    locals: Vec<History<LocalSieve>>,
}

#[derive(Default)]
pub struct Races {
    launch: u64,
    memories: Vec<Memory>,
    local_bytes: Vec<usize>,
    globals: Vec<History<GlobalSieve>>,
    groups: Vec<Group>,
    sites: Sites,
    releases: Releases,
}

impl Observer for Races {
    fn begin(&mut self, launch: LaunchView) -> Watch {
        let parameters = launch.kernel().parameters().len();
        self.launch += 1;
        self.globals.resize_with(self.globals.len().max(parameters), History::default);
        self.local_bytes.clear();
        self.releases.clear();
        self.sites = Sites::default();
        let memory = |parameter: usize| {
            let History { sieve, backlog, shadow } = &mut self.globals[parameter];
            sieve.reset(self.launch, launch.bytes(parameter));
            backlog.clear();
            shadow.reset(launch.bytes(parameter));
            if !launch.kernel().parameters()[parameter].kind.is_local() {
                return Memory::Global(launch.first_alias(parameter));
            }
            self.local_bytes.push(launch.bytes(parameter));
            Memory::Local(self.local_bytes.len() - 1)
        };
        self.memories = (0..parameters).map(memory).collect();
        Watch {
            parameters: launch.select(|parameter| launch.is_writable(parameter)),
            order: true,
            ..Watch::default()
        }
    }

    fn observe(&mut self, at: &At, event: &Event, findings: &mut Findings) {
        match event {
            Event::Access(access) => self.observe_rows(at, access, 1, findings),
            _ => self.order(at, event),
        }
    }

    #[inline(always)]
    fn observe_rows(&mut self, at: &At, access: &Access, rows: u32, findings: &mut Findings) {
        let class = match access.kind {
            AccessKind::Load => Class::Read,
            AccessKind::Store => Class::Write,
            AccessKind::Atomic { .. } => Class::Atomic,
        };
        let Group { clocks, locals, .. } = self.groups[at.slot as usize].catch_up(at);
        let (width, is_alone) = (at.launch.kernel().width, clocks.len() == 1);
        let (clock, memory) = (&mut clocks[at.subgroup as usize], self.memories[access.parameter]);
        if class == Class::Atomic && !self.releases.is_empty() {
            synchronise(&mut self.releases, clock, memory, at, access);
        }
        let (passes, backlog) = match memory {
            Memory::Global(parameter) => {
                let History { sieve, backlog, .. } = &mut self.globals[parameter];
                // The backlog does not keep what fences have ordered.
                if clock.past != 0 {
                    sieve.close();
                }
                (sieve.passes(access, rows, class, at.active, width), backlog)
            }
            Memory::Local(number) => {
                let History { sieve, backlog, .. } = &mut locals[number];
                (sieve.passes(at, access, class, is_alone.then_some(width)), backlog)
            }
        };
        if passes {
            backlog.push(at, access, rows, class, clock);
        } else {
            self.access(at, access, rows, class, findings);
        }
    }
}

impl Group {
    /// Takes the subgroup through a barrier if it has passed any since its last event.
    #[inline(always)]
    fn catch_up(&mut self, at: &At) -> &mut Self {
        let clock = &mut self.clocks[at.subgroup as usize];
        if clock.barriers != at.barriers {
            clock.barriers = at.barriers;
            clock.barrier();
            if self.clocks.len() == 1 {
                self.forget_locals();
            }
        }
        self
    }

    /// All accesses to local memory so far are in everyone's past. A lone subgroup can tell that from their tags.
    #[inline(always)]
    fn forget_locals(&mut self) {
        for History { sieve, backlog, shadow } in &mut self.locals {
            sieve.reset();
            backlog.clear();
            if self.clocks.len() > 1 {
                shadow.clear();
            }
        }
    }

    /// The first subgroup to go on takes the others through, which are all still waiting.
    fn group_barrier(&mut self, at: &At, fences: Fences, releases: &mut Releases) {
        if self.clocks[at.subgroup as usize].group_barriers == self.barriers {
            self.barriers += 1;
            Clock::group_barrier(&mut self.clocks, fences, releases);
            if fences.local {
                self.forget_locals();
            }
        }
        self.clocks[at.subgroup as usize].group_barriers = self.barriers;
    }
}

impl Races {
    #[inline(never)]
    fn order(&mut self, at: &At, event: &Event) {
        match event {
            Event::Start => self.start(at),
            Event::GroupBarrier { fences, .. } => {
                self.groups[at.slot as usize].group_barrier(at, *fences, &mut self.releases)
            }
            Event::Fence => self.groups[at.slot as usize].catch_up(at).clocks[at.subgroup as usize]
                .fence(&mut self.releases),
            _ => {}
        }
    }

    fn start(&mut self, at: &At) {
        self.groups.resize_with(self.groups.len().max(at.slot as usize + 1), Group::default);
        let group = &mut self.groups[at.slot as usize];
        if group.tenant == (self.launch, at.group) {
            return;
        }
        if group.tenant.0 != self.launch {
            group.locals.resize_with(self.local_bytes.len(), Default::default);
            group
                .locals
                .iter_mut()
                .zip(&self.local_bytes)
                .for_each(|(local, &bytes)| local.shadow.reset(bytes));
        }
        (group.tenant, group.barriers) = ((self.launch, at.group), 0);
        let first = at.index() - at.subgroup;
        let subgroups = first..first + at.launch.subgroups_per_group();
        group.clocks.clear();
        group.clocks.extend(subgroups.clone().map(|subgroup| Clock::new(subgroup, subgroups.clone())));
        group.forget_locals();
    }

    /// Enters an access in the shadow, after those that were only listed.
    #[inline(never)]
    fn access(&mut self, at: &At, access: &Access, rows: u32, class: Class, findings: &mut Findings) {
        let Group { clocks, locals, .. } = &mut self.groups[at.slot as usize];
        let (backlog, shadow, is_local) = match self.memories[access.parameter] {
            Memory::Global(parameter) => {
                let History { backlog, shadow, .. } = &mut self.globals[parameter];
                (backlog, shadow, false)
            }
            Memory::Local(number) => {
                let History { backlog, shadow, .. } = &mut locals[number];
                (backlog, shadow, true)
            }
        };
        backlog.drain(|listed, indices| {
            let earlier = Access { indices, element_bytes: listed.element_bytes, ..*access };
            let tag = Tag::new(listed.subgroup, listed.epoch, self.sites.number(listed.site));
            // Only local memory's users are sure to be still resident.
            let clock = match is_local {
                true => &clocks[(listed.subgroup - clocks[0].subgroup) as usize],
                false => &Clock::as_of(listed, at.launch.subgroups_per_group()),
            };
            let mut entry = Entry::new(clock, &self.releases, listed.class, is_local);
            enter(at, shadow, &mut entry, &earlier, listed.rows, tag, listed.active);
        });
        let clock = &clocks[at.subgroup as usize];
        let tag = Tag::new(clock.subgroup, clock.epoch, self.sites.number(at.site));
        let probes = if class == Class::Atomic { access.unchanged & at.active } else { 0 };
        let mut entry = Entry::new(clock, &self.releases, class, is_local);
        entry.unchanged = if class == Class::Write { access.unchanged } else { 0 };
        enter(at, shadow, &mut entry, access, rows, tag, at.active & !probes);
        if probes != 0 {
            entry.is_probe = true;
            enter(at, shadow, &mut entry, access, rows, tag, probes);
        }
        if let Some(conflict) = entry.conflict {
            findings.report(conflict.kind, at, || self.describe(at, access, class, &conflict));
        }
    }

    fn describe(&self, at: &At, access: &Access, class: Class, conflict: &Conflict) -> Finding {
        let verb = |class| ["written", "read", "", "changed atomically"][class as usize];
        let place = at.place(access.parameter, conflict.byte as i64, access.element_bytes);
        let (earlier, per_group) = (conflict.earlier, at.launch.subgroups_per_group());
        let (group, subgroup) = (earlier.subgroup() / per_group, earlier.subgroup() % per_group);
        let (other, order) = match conflict.kind {
            Kind::LockstepDependence => ("lane", "no barrier between"),
            _ if group == at.group => ("subgroup", "no work-group barrier between"),
            _ => ("work-group", "nothing to order the two"),
        };
        let message = format!(
            "{place} is {} here and was {} by another {other}, with {order}",
            verb(class),
            verb(conflict.earlier_class)
        );
        let lane_bit = |lane| if lane == ALL_LANES { at.active } else { 1u32 << lane };
        let other = Actor::of(
            &At { group, subgroup, site: self.sites.all[earlier.site()], ..*at },
            lane_bit(earlier.lane()),
        );
        Finding::new(conflict.kind, at, lane_bit(conflict.lane), message)
            .in_place(place)
            .involving("the other access", other)
    }
}

#[inline(always)]
fn enter(at: &At, shadow: &mut Shadow, entry: &mut Entry, access: &Access, rows: u32, tag: Tag, active: u32) {
    dispatch!(at.launch.0.level, _ => for row in 0..rows {
        enter_cells(shadow, entry, &access.row(row, at.launch.kernel().width), tag, active);
    });
}

#[inline(always)]
fn enter_cells(shadow: &mut Shadow, entry: &mut Entry, access: &Access, tag: Tag, active: u32) {
    let shift = shadow.fit(access.element_bytes);
    let (first, count) = (active.trailing_zeros(), active.count_ones());
    let is_cell_sized = access.element_bytes == 1 << shift;
    // The commonest shapes have fixed lengths, for the compiler to vectorise.
    match access.indices {
        Indices::Row(start) if is_cell_sized && active == 0xFF => {
            shadow.enter(entry, start as usize..start as usize + 8, tag, 1)
        }
        Indices::Row(start) if is_cell_sized && matches!(active, 0xFFFF | u32::MAX) => {
            for lane in (0..count).step_by(16) {
                let first = (start + lane) as usize;
                shadow.enter(entry, first..first + 16, tag.by(lane), 1);
            }
        }
        Indices::Each { first, count: 1 } if is_cell_sized => {
            for lane in lanes_of(active) {
                shadow.enter(entry, first[lane] as usize..first[lane] as usize + 1, tag.by(lane as u32), 0);
            }
        }
        Indices::Each { first, count: 8 } if is_cell_sized => {
            for lane in lanes_of(active) {
                shadow.enter(entry, first[lane] as usize..first[lane] as usize + 8, tag.by(lane as u32), 0);
            }
        }
        indices => {
            let is_shared = matches!(indices, Indices::Uniform(_)) && count > 1;
            for lane in lanes_of(if is_shared { 1 << first } else { active }) {
                let (bytes, lane) = (access.bytes(lane), if is_shared { ALL_LANES } else { lane as u32 });
                shadow.enter(entry, bytes.start >> shift..bytes.end >> shift, tag.by(lane), 0);
            }
        }
    }
}

#[cold]
fn synchronise(releases: &mut Releases, clock: &mut Clock, memory: Memory, at: &At, access: &Access) {
    for lane in lanes_of(at.active) {
        let word = access.bytes(lane).start as u32 / 4;
        let key = if let Memory::Global(parameter) = memory {
            (parameter, 0, word)
        } else {
            (access.parameter, at.group, word)
        };
        let on_word = releases.on_word.get(&key).copied().unwrap_or(0);
        clock.seen = releases.join(clock.seen, on_word);
        if clock.past != 0 && access.unchanged >> lane & 1 == 0 {
            let joined = releases.join(on_word, clock.past);
            releases.on_word.insert(key, joined);
        }
    }
}

/// Numbers a kernel's sites, so that a tag can hold one.
struct Sites {
    all: Vec<Option<Caller>>,
    recent: [(usize, u32); 256],
}

impl Default for Sites {
    fn default() -> Self {
        Self { all: vec![None], recent: [(0, 0); 256] }
    }
}

impl Sites {
    #[inline]
    fn number(&mut self, site: Option<Caller>) -> u32 {
        let address = site.map_or(0, Caller::address);
        let slot = ((address as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 56) as usize;
        if self.recent[slot].0 != address {
            self.recent[slot] = (address, self.look_up(site));
        }
        self.recent[slot].1
    }

    #[cold]
    fn look_up(&mut self, site: Option<Caller>) -> u32 {
        let is_new = !self.all.contains(&site) && self.all.len() < MAX_SITES;
        self.all.extend(is_new.then_some(site));
        self.all.iter().position(|known| *known == site).unwrap_or(0) as u32
    }
}
