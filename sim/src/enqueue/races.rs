//! `data-race` between two launches of a family. Races within one launch have their own checker.

use foldhash::HashMap;

use super::family::Member;
use super::order::{Moment, Order};
use crate::{
    Access, AccessKind, Actor, At, Caller, Event, Finding, Findings, Grid, Kind, LaunchView, Observer, Watch,
    lanes_of,
};

const PAGE_WORDS: usize = 16;
const VERBS: [&str; 3] = ["written", "read", "changed atomically"];
const WRITE: usize = 0;
const READ: usize = 1;
const ATOMIC: usize = 2;

#[derive(Clone, Copy)]
struct Seen {
    moment: Moment,
    site: Option<Caller>,
    lane: u8,
    /// The word's bytes, a bit each.
    bytes: u8,
}

/// By verb, two accesses to a word: the latest, and an earlier one that may not come before it.
type Cell = [[Option<Seen>; 2]; 3];

/// What a family's launches have touched.
#[derive(Default)]
pub struct Shadow {
    /// By the address of a buffer's memory, and the page in it.
    pages: HashMap<(usize, usize), Box<[Cell; PAGE_WORDS]>>,
    /// The name and range of each launch that touched any.
    launches: HashMap<u32, (&'static str, Grid)>,
}

/// Watches one launch.
pub(crate) struct Races<'a>(pub &'a Member);

impl Observer for Races<'_> {
    fn begin(&mut self, launch: LaunchView) -> Watch {
        // What a child only reads, another launch may write, unless the parent cannot either.
        let state = self.0.family.lock();
        let may_change = |parameter: usize| {
            let own = launch.0.bindings[parameter].region.data;
            let mut parents = state.parent.parameters().iter().zip(&state.bindings);
            !own.is_null()
                && parents.any(|(parent, binding)| binding.region.data == own && parent.kind.is_writable())
        };
        Watch { parameters: launch.select(may_change), order: true, ..Watch::default() }
    }

    fn observe(&mut self, at: &At, event: &Event, findings: &mut Findings) {
        if !matches!(event, Event::Access(_) | Event::Fence | Event::GroupBarrier { .. }) {
            return;
        }
        let state = &mut *self.0.family.lock();
        let Some(order) = &mut state.order else { return };
        match event {
            Event::Access(access) => state.shadow.enter(order, self.0.serial, at, access, findings),
            Event::GroupBarrier { fences, .. } if fences.global => order.group_barrier(at, self.0.serial),
            Event::Fence => order.fence(at, self.0.serial),
            _ => {}
        }
    }
}

impl Drop for Races<'_> {
    fn drop(&mut self) {
        self.0.family.lock().order.iter_mut().for_each(|order| order.ended(self.0.serial));
    }
}

impl Shadow {
    fn enter(&mut self, order: &mut Order, launch: u32, at: &At, access: &Access, findings: &mut Findings) {
        let verb = match access.kind {
            AccessKind::Store => WRITE,
            AccessKind::Load => READ,
            AccessKind::Atomic { .. } => ATOMIC,
        };
        let (moment, buffer) =
            (order.now(at, launch), at.launch.0.bindings[access.parameter].region.data.addr());
        self.launches.entry(launch).or_insert_with(|| (at.launch.kernel().name, *at.launch.grid()));
        for lane in lanes_of(at.active) {
            let range = access.bytes(lane);
            if verb == ATOMIC {
                order.atomic(at, launch, buffer + range.start, access.unchanged >> lane & 1 == 0);
            }
            for word in range.start / 4..range.end.div_ceil(4) {
                let bytes = (0..4)
                    .filter(|byte| range.contains(&(4 * word + byte)))
                    .fold(0, |bits, byte| bits | 1 << byte);
                let cell = &mut self.pages.entry((buffer, word / PAGE_WORDS)).or_default()[word % PAGE_WORDS];
                let mut is_unordered =
                    |seen: &Seen| seen.moment.launch != launch && !order.precedes(&seen.moment, &moment);
                let conflicting = (0..VERBS.len()).filter(|&other| other != verb || verb == WRITE);
                let mut earlier = conflicting
                    .flat_map(|other| cell[other].into_iter().flatten().map(move |seen| (other, seen)));
                if let Some((other, seen)) =
                    earlier.find(|(_, seen)| seen.bytes & bytes != 0 && is_unordered(seen))
                {
                    findings.report(Kind::DataRace, at, || {
                        let ((kernel, grid), Moment { group, subgroup, .. }) = (self.launches[&seen.moment.launch], seen.moment);
                        let place = at.place(access.parameter, range.start as i64, access.element_bytes);
                        let message = format!(
                            "{place} is {} here and was {} by another launch, with no flag, event or fence to order the two",
                            VERBS[verb], VERBS[other]
                        );
                        let (site, work_group) = (seen.site.map(Into::into), grid.group_id(group));
                        let other = Actor { kernel, site, work_group, subgroup, lane: seen.lane.into() };
                        Finding::new(Kind::DataRace, at, 1 << lane, message).in_place(place).involving("the other access", other)
                    });
                }
                let [latest, kept] = &mut cell[verb];
                let is_elsewhere =
                    |seen: &Seen| seen.moment.launch == launch && seen.moment.group != moment.group;
                if latest.is_some_and(|seen| {
                    seen.bytes & !bytes != 0 || is_unordered(&seen) || (kept.is_none() && is_elsewhere(&seen))
                }) {
                    *kept = *latest;
                }
                *latest = Some(Seen { moment, site: at.site, lane: lane as u8, bytes });
            }
        }
    }
}
