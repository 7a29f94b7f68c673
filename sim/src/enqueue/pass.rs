//! The scheduler: a pass turns the commands that are ready into launches, within its budgets.

use super::family::{Member, Pending, State, tally};
use super::job::Job;
use super::layout::*;
use super::memory::{STORAGE_RESERVE, Spot};
use super::range::walkers;
use super::reflection::Reflected;
use super::{Command, Start};
use crate::{Actor, Finding, Kind, Scheduler};

/// Descriptors count from 1 and stop at 62. The header's 64 only sizes the list of events.
pub const WALKERS_PER_PASS: u32 = 61;

/// What is wrong with the queue's bytes.
pub(super) type Damage = &'static str;
pub(super) const BAD_COMMAND: Damage = "a command's canary or counts have been overwritten";
const BAD_CONTROLS: Damage = "the queue's controls have been overwritten";

pub(super) enum Taken {
    NotYet,
    /// A marker, or a command that has been dropped.
    Done,
    Job(Job),
}

impl Member {
    /// The launches of the next pass that has any, in the order in which they run. None at the end.
    pub fn next_jobs(&self, scheduler: &mut Scheduler) -> Result<Vec<Job>, Box<Finding>> {
        let mut state = self.family.lock();
        loop {
            let (mut jobs, is_idle) = state.pass().map_err(|damage| state.damaged(damage))?;
            if is_idle {
                state.report_leftovers();
            }
            if is_idle || !jobs.is_empty() {
                scheduler.arrange(&mut jobs);
                return Ok(jobs);
            }
        }
    }
}

impl State {
    pub(super) fn damaged(&self, damage: Damage) -> Box<Finding> {
        Box::new(Finding::by(
            Kind::DamagedCanary,
            Actor { kernel: self.parent.name, ..Actor::default() },
            damage.into(),
        ))
    }

    /// Returns the pass's launches, and whether it could do nothing at all.
    fn pass(&mut self) -> Result<(Vec<Job>, bool), Damage> {
        let CommandQueue { magic, head, controls, .. } = *self.memory.open().queue;
        if magic != MAGIC_NUMBER {
            return Err("the queue's canary has been overwritten");
        }
        self.advance_clock(1);
        let finished = controls
            .event_dependencies
            .get(..controls.current_schedule_event_number as usize)
            .ok_or(BAD_CONTROLS)?;
        finished.iter().for_each(|&event| self.finish_child(event as u32, COMPLETE));
        let own = &mut self.memory.open().queue.controls;
        (own.last_schedule_event_number, own.current_schedule_event_number) =
            (controls.current_schedule_event_number, 0);
        (own.current_idt_offset, own.enqueue_marker_scheduled) = (0, 0);
        (own.previous_stack_top, own.previous_storage_top) = (controls.stack_top, controls.qstorage_top);
        self.report.passes += 1;

        let (mut copy, waiting) = (std::mem::take(&mut self.scratch.0), self.pending.len());
        let mut jobs = Vec::with_capacity(waiting.min(WALKERS_PER_PASS as usize));
        let mut offset = controls.previous_head;
        while offset < head {
            let command = self.memory.open().fetch(Spot::Queued(offset), &mut copy).ok_or(BAD_COMMAND)?;
            if command.header.command_state != COMMAND_SCHEDULED && !self.schedule(&command, &mut jobs)? {
                self.memory.open().park(&command).ok_or(BAD_CONTROLS)?;
            }
            offset += command.header.command_size;
        }
        self.retry_parked(&mut jobs, &mut copy)?;
        self.make_room(&mut copy)?;
        self.scratch.0 = copy;
        Ok((jobs, self.pending.len() == waiting))
    }

    /// Newest first, until the walkers are used up. The stack closes up over the slots that fall free.
    fn retry_parked(&mut self, jobs: &mut Vec<Job>, copy: &mut Vec<u32>) -> Result<(), Damage> {
        let ExecutionControls { stack_top, previous_stack_top, stack_size, .. } =
            self.memory.open().queue.controls;
        let mut end = previous_stack_top as usize;
        while end < stack_size as usize
            && self.memory.open().queue.controls.current_idt_offset < WALKERS_PER_PASS
        {
            let spot = Spot::Parked(*self.memory.open().stack.get(end).ok_or(BAD_CONTROLS)?);
            let command = self.memory.open().fetch(spot, copy).ok_or(BAD_COMMAND)?;
            if self.schedule(&command, jobs)? {
                self.memory.open().mark_scheduled(spot);
                self.memory.open().stack[end] = 0;
            }
            end += 1;
        }
        let memory = self.memory.open();
        let tried = memory.stack.get_mut(stack_top as usize..end).ok_or(BAD_CONTROLS)?;
        tried.sort_by_key(|&offset| offset != 0);
        memory.queue.controls.stack_top += tried.partition_point(|&offset| offset == 0) as u32;
        Ok(())
    }

    fn make_room(&mut self, copy: &mut Vec<u32>) -> Result<(), Damage> {
        let mut memory = self.memory.open();
        while memory.queue.controls.qstorage_top < memory.queue.controls.qstorage_size {
            let top = memory
                .fetch(Spot::Parked(memory.queue.controls.qstorage_top), copy)
                .ok_or(BAD_COMMAND)?
                .header;
            if top.command_state != COMMAND_SCHEDULED {
                break;
            }
            memory.queue.controls.qstorage_top += top.command_size;
        }
        let CommandQueue { head, size, controls, .. } = memory.queue;
        if controls.qstorage_top.saturating_sub(STORAGE_RESERVE) > *size {
            *head = DEVICE_QUEUE_HEAD_INIT as u32;
        }
        (controls.previous_head, controls.previous_number_of_queues) =
            (*head, controls.total_number_of_queues);
        Ok(())
    }

    /// Gives a command a place in this pass, if it is ready and within budget.
    fn schedule(&mut self, command: &Command, jobs: &mut Vec<Job>) -> Result<bool, Damage> {
        let controls = &self.memory.open().queue.controls;
        let (walkers, markers) = (controls.current_idt_offset, controls.enqueue_marker_scheduled);
        let (cost, first_walker) = self.walkers_of(command).ok_or(BAD_COMMAND)?;
        if walkers + cost > WALKERS_PER_PASS
            || (command.is_marker() && markers as usize >= MAX_NUMBER_OF_ENQUEUE_MARKER)
        {
            return Ok(false);
        }
        let taken = self.take(command, first_walker)?;
        let controls = &mut self.memory.open().queue.controls;
        match taken {
            Taken::NotYet => return Ok(false),
            Taken::Done if !command.is_marker() => return Ok(true),
            Taken::Done => controls.enqueue_marker_scheduled += 1,
            Taken::Job(job) => jobs.push(job),
        }
        controls.current_idt_offset += cost;
        controls.event_dependencies[controls.current_schedule_event_number as usize] =
            command.header.event as i32;
        controls.current_schedule_event_number += 1;
        Ok(true)
    }

    /// Their number, and the first one's local size.
    #[inline(always)]
    pub(super) fn walkers_of(&mut self, command: &Command) -> Option<(u32, [u32; 3])> {
        if command.is_marker() {
            return Some((0, [0; 3]));
        }
        let kernel = Reflected::find(self.memory.open().reflection, command.header.kernel_id)?;
        let [_, global, local] = command.header.range.resolve(kernel.data.required_wkg_sizes[0])?;
        Some((walkers(global, local).count() as u32, local))
    }

    /// Takes a command whose events have all completed, or of which one has failed.
    #[inline(always)]
    pub(super) fn take(&mut self, command: &Command, first_walker: [u32; 3]) -> Result<Taken, Damage> {
        let (Command { header, payload }, mut events) = (command, self.memory.open().events);
        let (mut lowest, mut highest) = (COMPLETE, COMPLETE);
        for &wait in payload.waits {
            let state = events.get(wait).ok_or("the event pool has been overwritten")?.state;
            (lowest, highest) = (lowest.min(state), highest.max(state));
        }
        if highest > COMPLETE && lowest == COMPLETE {
            return Ok(Taken::NotYet);
        }
        payload.waits.iter().for_each(|&wait| events.update(wait, |event| event.num_dependents -= 1));
        let pending @ Pending { by, .. } = self.pending.remove(&header.serial).ok_or(BAD_COMMAND)?;
        self.order.iter_mut().for_each(|order| order.scheduled(header.serial, payload.waits));
        if lowest < COMPLETE {
            let message = || {
                format!("this command waits for an event that failed with status {lowest}, so it never runs")
            };
            tally(&mut self.findings, Kind::NeverRuns, by, message);
            self.report.status = self.report.status.min(lowest);
            // A marker's event loses its child in the next pass, as always.
            self.memory
                .open()
                .events
                .update(header.event, |event| event.num_children += i32::from(command.is_marker()));
            self.finish_child(header.event, lowest);
            return Ok(Taken::Done);
        }
        if command.is_marker() {
            let (now, pass) = (self.advance_clock(0), self.report.passes);
            self.memory.open().events.update(header.event, |event| {
                (event.profiling_cmd_start, event.profiling_cmd_end) = (now, now)
            });
            self.child(header.serial)
                .into_iter()
                .for_each(|child| child.start = Some(Start { pass, early: false }));
            return Ok(Taken::Done);
        }
        self.job(command, first_walker, &pending)
            .map(Taken::Job)
            .ok_or("the reflection data does not fit a command")
    }

    /// At the end, no command may still wait and no kernel may still hold an event.
    fn report_leftovers(&mut self) {
        let mut stuck = Vec::from_iter(self.pending.drain());
        stuck.sort_by_key(|(serial, _)| *serial);
        for (_, Pending { by, .. }) in stuck {
            let message =
                || "this command never runs: it waits for an event that nothing will complete".into();
            tally(&mut self.findings, Kind::NeverRuns, by, message);
            self.report.status = self.report.status.min(-1);
        }
        let mut events = self.memory.open().events;
        for (handle, &maker) in (0..).zip(&self.makers).filter(|(handle, _)| events.is_held(*handle)) {
            tally(&mut self.findings, Kind::EventLeak, maker, || {
                format!("event {handle} is made here and never released")
            });
        }
    }
}
