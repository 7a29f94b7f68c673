//! Subgroups as coroutines, so that they can wait for each other and be interleaved.
#![allow(unsafe_code, reason = "coroutines borrow the launch, and end before it does")]

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ops::Range;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult};

use super::monitor::Monitor;
use super::thread::{Pause, Resume, Thread, Turns};
use super::{Launch, with_unstarted};
use crate::memory::storage::Storage;
use crate::{Actor, Caller, Finding, HARDWARE_THREADS, Kind, Scheduler};

/// Address space only: unoptimised kernels have very large frames.
const STACK_BYTES: usize = 8 << 20;

/// The turns without any subgroup ending after which a launch counts as stalled.
const PATIENCE: u32 = 1 << 14;

thread_local! {
    /// Mapping a stack costs more than running most subgroups.
    static STACKS: RefCell<Vec<DefaultStack>> = const { RefCell::new(Vec::new()) };
}

type Outcome = Result<(), Box<Finding>>;

struct Subgroup {
    coroutine: Coroutine<Resume, Pause, Outcome>,
    slot: usize,
    id: u32,
    group: u32,
    resume: Resume,
    is_starved: bool,
    /// Where its last turn ended.
    site: Option<Caller>,
}

/// Room for one resident work-group.
struct Slot {
    group: u32,
    waiting: Vec<(Subgroup, Caller)>,
    unfinished: usize,
    local: Storage,
}

struct Residents<'a> {
    launch: &'a Launch,
    monitor: Option<&'a Monitor<'a>>,
    scheduler: &'a RefCell<Scheduler>,
    // Declared before the slots: subgroups must be dropped before their local memory.
    ready: VecDeque<Subgroup>,
    slots: Vec<Slot>,
    /// Turns since a subgroup last ended.
    stalled: u32,
}

pub(crate) fn run(
    launch: &Launch,
    monitor: Option<&Monitor>,
    scheduler: &RefCell<Scheduler>,
    groups: Range<u32>,
) -> Outcome {
    let mut pending: Vec<u32> = groups.collect();
    scheduler.borrow_mut().arrange_groups(&mut pending);
    let mut pending = pending.into_iter();

    let overlap = launch.kernel.waits || scheduler.borrow().is_free();
    let capacity = if overlap { HARDWARE_THREADS / launch.subgroups_per_group as usize } else { 1 };
    let mut residents =
        Residents { launch, monitor, scheduler, ready: VecDeque::new(), slots: Vec::new(), stalled: 0 };
    for (slot, group) in pending.by_ref().take(capacity).enumerate() {
        let local = Storage::new(launch.kernel.local_storage_words(), monitor.is_some());
        residents.slots.push(Slot { group, waiting: Vec::new(), unfinished: 0, local });
        residents.admit(slot, group);
    }
    while let Some(slot) = residents
        .run_one_turn()
        .map_err(|fault| residents.explain(*fault, pending.len() * launch.subgroups_per_group as usize))?
    {
        let Slot { group, unfinished, .. } = residents.slots[slot];
        if let Some(member) = &launch.member {
            member.start_early(launch, (unfinished == 0).then_some(group), scheduler)?;
        }
        if unfinished > 0 {
            residents.open_barrier(slot);
        } else if let Some(group) = pending.next() {
            residents.admit(slot, group);
        }
    }
    Ok(())
}

impl Residents<'_> {
    fn admit(&mut self, slot: usize, group: u32) {
        let Self { launch, monitor, scheduler, .. } = *self;
        let room = &mut self.slots[slot];
        (room.group, room.unfinished) = (group, launch.subgroups_in(group) as usize);
        room.local.undefine(0..room.local.words().len());
        let (local, is_free) = (room.local.region(), scheduler.borrow().is_free());
        for id in 0..launch.subgroups_in(group) {
            let stack = STACKS.with_borrow_mut(Vec::pop);
            let stack =
                stack.unwrap_or_else(|| DefaultStack::new(STACK_BYTES).expect("no memory for a stack"));
            // SAFETY: the coroutine is owned by `self`, which lives no longer than what it borrows.
            let coroutine = unsafe {
                Coroutine::with_stack_unchecked(stack, move |yielder, _| {
                    Thread::new(
                        launch,
                        monitor,
                        Some(Turns { yielder, scheduler, is_free, slot: slot as u32 }),
                        local,
                        (group, id),
                    )
                    .run()
                })
            };
            let (place, is_starved) = scheduler.borrow_mut().admit(self.ready.len());
            self.ready.insert(
                place,
                Subgroup { coroutine, slot, id, group, resume: Resume::default(), is_starved, site: None },
            );
        }
    }

    /// Returns the slot of the subgroup that ran, or nothing once all have ended.
    fn run_one_turn(&mut self) -> Result<Option<usize>, Box<Finding>> {
        let next = self.next_to_run();
        let Some(mut subgroup) = self.ready.swap_remove_front(next) else { return Ok(None) };
        let slot = subgroup.slot;
        self.stalled = self.stalled.wrapping_add(1);
        match subgroup.coroutine.resume(subgroup.resume) {
            CoroutineResult::Yield(Pause::TurnOver(site)) => {
                subgroup.site = Some(site);
                let is_favoured = self.stalled > PATIENCE && next == 0;
                if !is_favoured
                    && (self.stalled > PATIENCE || self.scheduler.borrow_mut().demotes(subgroup.is_starved))
                {
                    self.ready.push_back(subgroup);
                } else {
                    self.ready.push_front(subgroup);
                }
            }
            CoroutineResult::Yield(Pause::Barrier(site)) => self.slots[slot].waiting.push((subgroup, site)),
            CoroutineResult::Return(outcome) => {
                (self.slots[slot].unfinished, self.stalled) = (self.slots[slot].unfinished - 1, 0);
                STACKS.with_borrow_mut(|stacks| stacks.push(subgroup.coroutine.into_stack()));
                outcome?;
            }
        }
        Ok(Some(slot))
    }

    /// When nothing ends for long, the first in line gets every other turn and the rest go round. Then
    /// no priority starves a subgroup that others wait for, and a real hang soon uses up one's steps.
    fn next_to_run(&self) -> usize {
        match self.stalled {
            ..PATIENCE => self.scheduler.borrow_mut().pick(self.ready.len()),
            turn => usize::from(turn % 2 == 1 && self.ready.len() > 1),
        }
    }

    /// Adds who else is held up, and where, to a hang.
    fn explain(&self, mut fault: Finding, not_started: usize) -> Finding {
        if fault.kind != Kind::NoProgress {
            return fault;
        }
        let running =
            self.ready.iter().filter_map(|subgroup| Some(("also still running", subgroup, subgroup.site?)));
        let waiting = self
            .slots
            .iter()
            .flat_map(|slot| &slot.waiting)
            .map(|(subgroup, site)| ("waiting at a barrier", subgroup, *site));
        for (role, subgroup, site) in running.chain(waiting) {
            let (site, work_group) = (Some(site.into()), self.launch.grid.group_id(subgroup.group));
            if fault.related.iter().all(|known| known.actor.site != site) {
                let actor = Actor { site, work_group, subgroup: subgroup.id, lane: 0, ..fault.at };
                fault = fault.involving(role, actor);
            }
        }
        with_unstarted(
            fault,
            not_started + self.ready.iter().filter(|subgroup| subgroup.site.is_none()).count(),
        )
    }

    /// Lets the waiting subgroups go on once no other can still arrive.
    fn open_barrier(&mut self, slot: usize) {
        let Slot { waiting, unfinished, .. } = &mut self.slots[slot];
        if waiting.len() < *unfinished {
            return;
        }
        let first_site = waiting[0].1;
        let arrived = waiting.iter().filter(|(_, site)| *site == first_site);
        let arrived = arrived.fold(0u32, |bits, (subgroup, _)| bits | 1 << subgroup.id);
        let absent =
            Some(arrived.trailing_ones()).filter(|&id| id < self.launch.subgroups_in(waiting[0].0.group));
        let first_id = waiting[0].0.id;
        for (subgroup, site) in waiting.drain(..) {
            let absent = if site == first_site { absent } else { Some(first_id) };
            let (place, _) = self.scheduler.borrow_mut().admit(self.ready.len());
            self.ready.insert(place, Subgroup { resume: Resume { absent }, site: Some(site), ..subgroup });
        }
    }
}
