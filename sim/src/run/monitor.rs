//! The state of a checked launch: its observers, its findings and the origins of undefined values.

use std::cell::{Cell, RefCell};

use crate::lanes::{all_lanes, lanes_of};
use crate::{Access, At, Event, Finding, Findings, LaunchView, Observer, Origin, Watch};

/// A value's taint has a bit for each origin. The last bit is left to interpreters.
const MAX_ORIGINS: usize = 31;

/// Passes events on. It hides the observers' lifetimes from a thread's type.
pub(crate) trait Listeners {
    fn emit(&self, at: &At, event: &Event);
    fn emit_rows(&self, at: &At, access: &Access, rows: u32);
    fn pin(&self, at: &At, access: &Access, results: &mut [u32]);
}

/// The most observers of a launch, the checkers included.
pub(crate) const MAX_OBSERVERS: usize = 32;

pub(crate) struct Audience<'a> {
    members: RefCell<(Vec<&'a mut dyn Observer>, Findings)>,
    /// Who gets each frequent event, a bit each.
    by_parameter: Vec<u32>,
    on_order: u32,
    on_collectives: u32,
    watch: Watch,
}

impl<'a> Audience<'a> {
    pub fn new(launch: LaunchView, mut members: Vec<&'a mut dyn Observer>) -> Self {
        let watches: Vec<Watch> = members.iter_mut().map(|member| member.begin(launch)).collect();
        let who = |wants: &dyn Fn(&Watch) -> bool| {
            watches.iter().rfold(0, |bits, watch| bits << 1 | u32::from(wants(watch)))
        };
        let (on_order, on_collectives) = (who(&|watch| watch.order), who(&|watch| watch.collectives));
        let parameters = 0..launch.kernel().parameters().len().min(64);
        let by_parameter: Vec<u32> =
            parameters.map(|parameter| who(&|watch| watch.parameters >> parameter & 1 != 0)).collect();
        let parameters = launch.select(|parameter| by_parameter[parameter] != 0);
        let watch = Watch {
            parameters,
            order: on_order != 0,
            collectives: on_collectives != 0,
            pins: who(&|watch| watch.pins) != 0,
        };
        Self {
            members: RefCell::new((members, Findings::default())),
            by_parameter,
            on_order,
            on_collectives,
            watch,
        }
    }

    pub fn into_findings(self) -> Vec<Finding> {
        self.members.into_inner().1.0
    }
}

impl Listeners for Audience<'_> {
    fn pin(&self, at: &At, access: &Access, results: &mut [u32]) {
        self.members.borrow_mut().0.iter_mut().for_each(|member| member.pin(at, access, results));
    }

    fn emit_rows(&self, at: &At, access: &Access, rows: u32) {
        let (members, findings) = &mut *self.members.borrow_mut();
        for member in lanes_of(self.by_parameter[access.parameter]) {
            members[member].observe_rows(at, access, rows, findings);
        }
    }

    fn emit(&self, at: &At, event: &Event) {
        let (members, findings) = &mut *self.members.borrow_mut();
        let listeners = match *event {
            Event::Access(ref access) => self.by_parameter[access.parameter],
            Event::Start | Event::Fence => self.on_order,
            Event::Collective { needs, .. } if needs == at.active => self.on_collectives,
            _ => all_lanes(members.len()),
        };
        for member in lanes_of(listeners) {
            members[member].observe(at, event, findings);
        }
    }
}

pub(crate) struct Monitor<'a> {
    pub listeners: &'a dyn Listeners,
    /// What anyone watches.
    pub watch: Watch,
    pub strays: Cell<u32>,
    origins: RefCell<Vec<Origin>>,
}

impl<'a> Monitor<'a> {
    pub fn new(audience: &'a Audience) -> Self {
        Self { listeners: audience, watch: audience.watch, strays: Cell::new(0), origins: RefCell::default() }
    }

    /// Notes the latest undefined value made at a site, and returns the site's bit.
    pub fn remember(&self, origin: Origin) -> u32 {
        let mut origins = self.origins.borrow_mut();
        let known = origins.iter().position(|known| known.actor.site == origin.actor.site);
        // When the table is full, its last place goes to the latest.
        let slot = known.unwrap_or(origins.len().min(MAX_ORIGINS - 1));
        match origins.get_mut(slot) {
            Some(place) => *place = origin,
            None => origins.push(origin),
        }
        1 << slot
    }

    pub fn recall(&self, origins: u32) -> Option<Origin> {
        self.origins.borrow().get(origins.trailing_zeros() as usize).copied()
    }
}
