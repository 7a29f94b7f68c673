//! One hardware thread: what a running subgroup knows about itself, and its slow paths.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};

use corosensei::Yielder;

use super::Launch;
use super::monitor::Monitor;
use crate::checkers::bounds;
use crate::lanes::all_lanes;
use crate::memory::storage::Region;
use crate::{
    Access, Actor, At, Caller, Cause, Event, Fences, Finding, Kind, LaunchView, Origin, Scheduler, Stray,
    Watch, debugger,
};

/// A checked launch goes on after accesses out of bounds, but one with this many has lost its way.
const MAX_STRAYS: u32 = 1 << 16;

/// Why a subgroup handed control back.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Pause {
    TurnOver(Caller),
    Barrier(Caller),
}

/// What a subgroup learns when it goes on.
#[derive(Clone, Copy, Default)]
pub(crate) struct Resume {
    /// A subgroup that missed the barrier.
    pub absent: Option<u32>,
}

/// The means to take turns with other subgroups.
#[derive(Clone, Copy)]
pub(crate) struct Turns<'a> {
    pub yielder: &'a Yielder<Resume, Pause>,
    pub scheduler: &'a RefCell<Scheduler>,
    /// Whether the schedule ever departs from lowest first.
    pub is_free: bool,
    pub slot: u32,
}

pub(crate) struct Thread<'a> {
    pub launch: &'a Launch,
    pub monitor: Option<&'a Monitor<'a>>,
    pub turns: Option<Turns<'a>>,
    pub local: Region,
    pub group: u32,
    pub subgroup: u32,
    pub present: u32,
    /// A copy of the monitor's, one load nearer.
    pub watch: Watch,
    pub barriers: Cell<u32>,
    /// Steps until the next look at the schedule and the step limit.
    fuel: Cell<u64>,
    steps_left: Cell<u64>,
}

impl<'a> Thread<'a> {
    #[inline]
    pub fn new(
        launch: &'a Launch,
        monitor: Option<&'a Monitor<'a>>,
        turns: Option<Turns<'a>>,
        local: Region,
        (group, subgroup): (u32, u32),
    ) -> Self {
        let width = launch.kernel.width;
        let thread = Self {
            launch,
            monitor,
            turns,
            local,
            group,
            subgroup,
            present: all_lanes(width.min(launch.items_in(group) - subgroup * width) as usize),
            watch: *monitor.map_or(&Watch::NOTHING, |monitor| &monitor.watch),
            barriers: Cell::new(0),
            fuel: Cell::new(0),
            steps_left: Cell::new(launch.step_limit),
        };
        thread.refuel();
        thread
    }

    /// Runs the subgroup to its end, or to a fault that it cannot go on from.
    #[inline]
    pub fn run(&self) -> Result<(), Box<Finding>> {
        let at = self.at(self.present, None);
        if let Some(monitor) = self.monitor {
            monitor.listeners.emit(&at, &Event::Start);
        }
        if self.launch.break_at == Some(at.index()) {
            debugger::skc_break(at.index());
        }
        panic::catch_unwind(AssertUnwindSafe(|| self.launch.kernel.run(self)))
            .map_err(|payload| self.explain(payload))
    }

    #[cold]
    fn explain(&self, payload: Box<dyn Any + Send>) -> Box<Finding> {
        payload.downcast().unwrap_or_else(|payload| {
            let text = payload.downcast_ref::<String>().map(String::as_str);
            let Some(text) = text.or(payload.downcast_ref::<&str>().copied()) else {
                // Not the kernel's own: a suspended subgroup is dropped by unwinding it.
                panic::resume_unwind(payload)
            };
            Box::new(Finding::new(Kind::Panic, &self.at(self.present, None), self.present, text.into()))
        })
    }

    #[inline]
    pub fn at(&self, active: u32, site: Option<Caller>) -> At<'a> {
        let Self { launch, group, subgroup, present, .. } = *self;
        At {
            launch: LaunchView(launch),
            barriers: self.barriers.get(),
            group,
            subgroup,
            slot: self.turns.map_or(0, |turns| turns.slot),
            present,
            active,
            site,
        }
    }

    #[inline(always)]
    pub fn emit(&self, active: u32, site: Caller, event: &Event) {
        if let Some(monitor) = self.monitor {
            monitor.listeners.emit(&self.at(active, Some(site)), event);
        }
    }

    /// Counts a step: a point where the schedule may switch, and which no endless loop avoids.
    #[inline(always)]
    pub fn step(&self, active: u32, site: Caller) {
        self.fuel.set(self.fuel.get() - 1);
        if self.fuel.get() == 0 {
            self.end_turn(active, site);
        }
    }

    #[inline(always)]
    pub fn steps(&self, count: u32, active: u32, site: Caller) {
        match self.fuel.get().saturating_sub(count.into()) {
            0 => (0..count).for_each(|_| self.step(active, site)),
            fuel => self.fuel.set(fuel),
        }
    }

    #[cold]
    #[inline(never)]
    fn end_turn(&self, active: u32, site: Caller) {
        if self.steps_left.get() == 0 {
            let message = format!("still running after {} steps: a loop never ends", self.launch.step_limit);
            let finding = Finding::new(Kind::NoProgress, &self.at(active, Some(site)), active, message);
            panic::resume_unwind(Box::new(finding));
        }
        self.pause(Pause::TurnOver(site));
        self.refuel();
    }

    #[inline]
    fn refuel(&self) {
        let turn = self.turns.map_or(u64::MAX, |turns| turns.scheduler.borrow_mut().turn_length().into());
        let fuel = turn.min(self.steps_left.get()).max(1);
        self.steps_left.set(self.steps_left.get().saturating_sub(fuel));
        self.fuel.set(fuel);
    }

    #[inline]
    pub fn pause(&self, pause: Pause) -> Resume {
        self.turns.map_or(Resume::default(), |turns| turns.yielder.suspend(pause))
    }

    #[inline(always)]
    pub fn converge(&self, active: u32, site: Caller, name: &'static str, needs: u32) {
        if active != needs || self.watch.collectives {
            self.emit(active, site, &Event::Collective { name, needs });
        }
    }

    #[inline(always)]
    pub fn barrier(&self, active: u32, site: Caller) {
        self.converge(active, site, "sub_group_barrier", self.present);
        self.barriers.set(self.barriers.get().wrapping_add(1));
    }

    #[inline(always)]
    pub fn fence(&self, active: u32, site: Caller) {
        std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);
        if active != 0 {
            self.emit(active, site, &Event::Fence);
        }
    }

    #[inline]
    pub fn group_barrier(&self, active: u32, site: Caller, fences: Fences) {
        self.step(active, site);
        let absent = self.pause(Pause::Barrier(site)).absent;
        self.emit(active, site, &Event::GroupBarrier { absent, fences });
    }

    /// Puts the lanes of an atomic on these words in the order in which they go.
    pub fn arrange_lanes(&self, lanes: &mut [usize], words: &[u32]) {
        if let Some(turns) = self.turns {
            turns.scheduler.borrow_mut().arrange_lanes(lanes, words);
        }
    }

    /// Lets an observer change what a global atomic returns.
    #[inline(always)]
    pub fn pin(&self, active: u32, site: Caller, access: &Access, results: &mut [u32]) {
        if let Some(monitor) = self.monitor.filter(|_| self.watch.pins && active != 0) {
            monitor.listeners.pin(&self.at(active, Some(site)), access, results);
        }
    }

    #[inline(always)]
    pub fn is_free(&self) -> bool {
        self.turns.is_some_and(|turns| turns.is_free)
    }

    #[cold]
    #[inline(never)]
    pub fn stray(&self, active: u32, site: Caller, stray: Stray) {
        if self.has_lost_its_way() {
            self.end_at_stray(active, site, stray);
        }
        self.emit(active, site, &Event::Stray(stray));
    }

    /// Counts an access out of bounds, and tells whether the launch should end at it.
    pub fn has_lost_its_way(&self) -> bool {
        self.monitor.is_none_or(|monitor| monitor.strays.replace(monitor.strays.get() + 1) == MAX_STRAYS)
    }

    /// Fast mode has no observers, so an access outside an array ends the launch.
    #[cold]
    #[inline(never)]
    pub fn end_at_stray(&self, active: u32, site: Caller, stray: Stray) -> ! {
        panic::resume_unwind(Box::new(bounds::describe(&self.at(active, Some(site)), &stray)))
    }

    #[cold]
    #[inline(never)]
    pub fn undefined_use(&self, active: u32, site: Caller, role: &'static str, lanes: u32, origins: u32) {
        let origin = self.monitor.and_then(|monitor| monitor.recall(origins));
        self.emit(active, site, &Event::UndefinedUse { lanes, role, origin });
    }

    /// Returns the taint bit that stands for a value that became undefined here.
    #[cold]
    #[inline(never)]
    pub fn origin(&self, site: Caller, lanes: u32, cause: Cause) -> u32 {
        let actor = Actor::of(&self.at(lanes, Some(site)), lanes);
        self.monitor.map_or(0, |monitor| monitor.remember(Origin { actor, cause }))
    }
}
