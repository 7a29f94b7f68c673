//! Subgroups as coroutines, so that they can wait for each other and be interleaved.
#![allow(unsafe_code, reason = "coroutines borrow the launch, and end before it does")]

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ops::Range;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult};

use super::Launch;
use super::monitor::Monitor;
use super::thread::{Caller, Pause, Resume, Thread, Turns};
use crate::memory::storage::Storage;
use crate::{Finding, HARDWARE_THREADS, Scheduler};

/// Address space only: unoptimised kernels have very large frames.
const STACK_BYTES: usize = 8 << 20;

thread_local! {
    /// Mapping a stack costs more than running most subgroups.
    static STACKS: RefCell<Vec<DefaultStack>> = const { RefCell::new(Vec::new()) };
}

type Outcome = Result<(), Box<Finding>>;

struct Subgroup {
    coroutine: Coroutine<Resume, Pause, Outcome>,
    slot: usize,
    id: u32,
    resume: Resume,
}

/// Room for one resident work-group.
struct Slot {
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
}

pub(crate) fn run(
    launch: &Launch,
    monitor: Option<&Monitor>,
    scheduler: &RefCell<Scheduler>,
    groups: Range<u32>,
) -> Outcome {
    let mut pending: Vec<u32> = groups.collect();
    scheduler.borrow_mut().arrange(&mut pending);
    let mut pending = pending.into_iter();

    let overlap = launch.kernel.waits || scheduler.borrow().is_seeded();
    let capacity = if overlap { HARDWARE_THREADS / launch.subgroups_per_group as usize } else { 1 };
    let mut residents = Residents { launch, monitor, scheduler, ready: VecDeque::new(), slots: Vec::new() };
    for (slot, group) in pending.by_ref().take(capacity).enumerate() {
        let local = Storage::new(launch.kernel.local_storage_words(), monitor.is_some());
        residents.slots.push(Slot { waiting: Vec::new(), unfinished: 0, local });
        residents.admit(slot, group);
    }
    while let Some(slot) = residents.run_one_turn()? {
        if residents.slots[slot].unfinished > 0 {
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
        room.unfinished = launch.subgroups_per_group as usize;
        room.local.undefine(0..room.local.words().len());
        let (local, seeded) = (room.local.region(), scheduler.borrow().is_seeded());
        for id in 0..launch.subgroups_per_group {
            let stack = STACKS.with_borrow_mut(Vec::pop);
            let stack =
                stack.unwrap_or_else(|| DefaultStack::new(STACK_BYTES).expect("no memory for a stack"));
            // SAFETY: the coroutine is owned by `self`, which lives no longer than what it borrows.
            let coroutine = unsafe {
                Coroutine::with_stack_unchecked(stack, move |yielder, _| {
                    Thread::new(
                        launch,
                        monitor,
                        Some(Turns { yielder, scheduler, seeded }),
                        local,
                        (group, id),
                    )
                    .run()
                })
            };
            self.ready.push_back(Subgroup { coroutine, slot, id, resume: Resume::default() });
        }
    }

    /// Returns the slot of the subgroup that ran, or nothing once all have ended.
    fn run_one_turn(&mut self) -> Result<Option<usize>, Box<Finding>> {
        let next = self.scheduler.borrow_mut().choose(self.ready.len());
        let Some(mut subgroup) = self.ready.swap_remove_front(next) else { return Ok(None) };
        let slot = subgroup.slot;
        match subgroup.coroutine.resume(subgroup.resume) {
            CoroutineResult::Yield(Pause::TurnOver) => self.ready.push_back(subgroup),
            CoroutineResult::Yield(Pause::Barrier(site)) => self.slots[slot].waiting.push((subgroup, site)),
            CoroutineResult::Return(outcome) => {
                self.slots[slot].unfinished -= 1;
                STACKS.with_borrow_mut(|stacks| stacks.push(subgroup.coroutine.into_stack()));
                outcome?;
            }
        }
        Ok(Some(slot))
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
        let absent = Some(arrived.trailing_ones()).filter(|&id| id < self.launch.subgroups_per_group);
        let first_id = waiting[0].0.id;
        for (subgroup, site) in waiting.drain(..) {
            let absent = if site == first_site { absent } else { Some(first_id) };
            self.ready.push_back(Subgroup { resume: Resume { absent }, ..subgroup });
        }
    }
}
