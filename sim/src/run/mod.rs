//! Running a launch: straight through on one or several host threads, or interleaved.

pub(crate) mod interleaved;
pub(crate) mod monitor;
pub(crate) mod spread;
pub(crate) mod straight;
pub(crate) mod thread;

use std::cell::RefCell;
use std::sync::{Arc, Mutex};

use fearless_simd::Level;

use crate::enqueue::{Member, Races};
use crate::kernel::Binding;
use crate::{Finding, Grid, Kernel, Kind, LaunchView, Observer, Scheduler, checkers, debugger};
use monitor::{Audience, Monitor};

/// What all subgroups of a launch share.
#[derive(Clone)]
pub(crate) struct Launch {
    pub kernel: Kernel,
    pub grid: Grid,
    /// One for each parameter, local arrays included.
    pub bindings: Vec<Binding>,
    pub level: Level,
    /// The subgroup to stop a debugger on.
    pub break_at: Option<u32>,
    pub step_limit: u64,
    pub group_items: u32,
    pub subgroups_per_group: u32,
    /// The machine's text from `printf`.
    pub printed: Arc<Mutex<Vec<u8>>>,
    /// Its place among the launches that share the device queue.
    pub member: Option<Member>,
}

impl Launch {
    /// Another launch of the same family.
    pub fn child(&self, kernel: Kernel, grid: Grid, bindings: Vec<Binding>, member: Member) -> Self {
        Self {
            kernel,
            grid,
            bindings,
            break_at: debugger::target(kernel.name),
            group_items: grid.group_items(),
            subgroups_per_group: grid.group_items().div_ceil(kernel.width),
            printed: self.printed.clone(),
            member: Some(member),
            ..*self
        }
    }

    /// The work-items of one work-group: fewer at the far edges of a ragged range.
    #[inline]
    pub fn items_in(&self, group: u32) -> u32 {
        if self.grid.missing == [0; 3] { self.group_items } else { self.grid.size_of(group).iter().product() }
    }

    pub fn subgroups_in(&self, group: u32) -> u32 {
        self.items_in(group).div_ceil(self.kernel.width)
    }

    /// Whether a subgroup may have to stop until another has run.
    pub fn needs_turns(&self) -> bool {
        self.kernel.waits || self.subgroups_per_group > 1
    }
}

/// Runs a launch on the calling thread, and returns the fault that ended it early.
pub(crate) fn here(
    launch: &Launch,
    monitor: Option<&Monitor>,
    scheduler: &RefCell<Scheduler>,
) -> Option<Finding> {
    let groups = 0..launch.grid.group_count();
    let outcome = if launch.needs_turns() || scheduler.borrow().is_free() {
        interleaved::run(launch, monitor, scheduler, groups)
    } else {
        straight::run(launch, monitor, groups)
    };
    outcome.err().map(|fault| *fault)
}

/// The same under observers. Returns their findings, too.
pub(crate) fn observed<'a>(
    launch: &Launch,
    observers: impl Iterator<Item = &'a mut dyn Observer>,
    scheduler: &RefCell<Scheduler>,
) -> (Vec<Finding>, Option<Finding>) {
    let mut races = launch.member.as_ref().map(Races);
    let observers =
        observers.map(|observer| observer as &mut dyn Observer).chain(races.iter_mut().map(|it| it as _));
    let audience = Audience::new(LaunchView(launch), observers.collect());
    let fatal = here(launch, Some(&Monitor::new(&audience)), scheduler);
    (audience.into_findings(), fatal)
}

/// Runs a launch in the middle of another, and so with checkers of its own.
pub(crate) fn aside(
    launch: &Launch,
    scheduler: &RefCell<Scheduler>,
    checked: bool,
) -> (Vec<Finding>, Option<Finding>) {
    match checked {
        true => observed(launch, checkers::all().iter_mut().map(|checker| &mut **checker as _), scheduler),
        false => (Vec::new(), here(launch, None, scheduler)),
    }
}

/// Adds to a hang that the subgroup it waits for may never have got to run.
fn with_unstarted(mut fault: Finding, subgroups: usize) -> Finding {
    if fault.kind == Kind::NoProgress && subgroups > 0 {
        fault.message += &format!(", and {subgroups} more subgroups have not started");
    }
    fault
}
