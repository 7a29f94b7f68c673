//! The scheduler: a pass turns the commands that are ready into launches, within its budgets.

use std::cell::RefCell;
use std::sync::atomic::Ordering;

use super::blocks::unpack;
use super::family::{Member, Pending, State, tally};
use super::layout::*;
use super::memory::{STORAGE_RESERVE, Spot};
use super::range::walkers;
use super::reflection::Reflected;
use super::{Command, Flag, Start};
use crate::kernel::Binding;
use crate::run::Launch;
use crate::{Actor, Arg, Finding, Grid, Kernel, Kind, ParameterKind, Scheduler};

/// Descriptors count from 1 and stop at 62. The header's 64 only sizes the list of events.
pub const WALKERS_PER_PASS: u32 = 61;
/// Children that start early run on the stack of the launch that they interrupt.
const MAX_EARLY_DEPTH: u32 = 4;

/// A child that is about to run.
pub(crate) struct Job {
    kernel: Kernel,
    grid: Grid,
    args: Vec<Arg>,
    serial: u32,
    depth: u32,
    event: u32,
    owns_event: bool,
}

/// What is wrong with the queue's bytes.
type Damage = &'static str;
const BAD_COMMAND: Damage = "a command's canary or counts have been overwritten";
const BAD_CONTROLS: Damage = "the queue's controls have been overwritten";

enum Taken {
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

    /// Runs a child, between its timestamps.
    pub fn run_child<E>(
        &self,
        like: &Launch,
        job: &Job,
        run: impl FnOnce(Launch) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut state = self.family.lock();
        let bindings = state.bind(job);
        state.stamp(job, 1, |event| &mut event.profiling_cmd_start);
        let (pass, early) = (state.report.passes, state.early_depth > 0);
        state.child(job.serial).into_iter().for_each(|child| child.start = Some(Start { pass, early }));
        drop(state);
        let member =
            Self { family: self.family.clone(), serial: job.serial, depth: job.depth, event: job.event };
        let launch = like.child(job.kernel, job.grid, bindings, member);
        let subgroups = u64::from(job.grid.group_count()) * u64::from(launch.subgroups_per_group);
        run(launch)?;
        self.family.lock().stamp(job, subgroups, |event| &mut event.profiling_cmd_end);
        Ok(())
    }

    /// Between two turns of a launch: runs the children that the schedule starts early, if their flags
    /// and events allow it by now.
    #[inline]
    pub fn start_early(
        &self,
        launch: &Launch,
        ended_group: Option<u32>,
        scheduler: &RefCell<Scheduler>,
    ) -> Result<(), Box<Finding>> {
        while self.family.has_eager.load(Ordering::Relaxed) {
            let mut state = self.family.lock();
            let job = state.next_eager(self.serial, ended_group).map_err(|damage| state.damaged(damage))?;
            self.family.has_eager.store(state.eager.iter().any(|eager| !eager.is_empty()), Ordering::Relaxed);
            let Some(job) = job else { break };
            state.early_depth += 1;
            let checked = state.order.is_some();
            drop(state);
            self.run_child(launch, &job, |child| {
                let (findings, fatal) = crate::run::aside(&child, scheduler, checked);
                self.family.lock().findings.extend(findings);
                fatal.map_or(Ok(()), |fatal| Err(Box::new(fatal)))
            })?;
            let mut state = self.family.lock();
            state.early_depth -= 1;
            state.finish_child(job.event, COMPLETE);
        }
        Ok(())
    }
}

impl State {
    fn damaged(&self, damage: Damage) -> Box<Finding> {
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

        let (mut jobs, mut copy, waiting) =
            (Vec::new(), std::mem::take(&mut self.scratch.0), self.pending.len());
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
        let cost =
            if command.is_marker() { 0 } else { self.walkers_of(command).ok_or(BAD_COMMAND)?.count() as u32 };
        if walkers + cost > WALKERS_PER_PASS
            || (command.is_marker() && markers as usize >= MAX_NUMBER_OF_ENQUEUE_MARKER)
        {
            return Ok(false);
        }
        let taken = self.take(command)?;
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

    fn walkers_of(&mut self, command: &Command) -> Option<impl Iterator<Item = [u32; 3]> + use<>> {
        let required = Reflected::find(self.memory.open().reflection, command.header.kernel_id)?
            .data
            .required_wkg_sizes[0];
        let [_, global, local] = command.header.range.resolve(required)?;
        Some(walkers(global, local))
    }

    /// Takes a command whose events have all completed, or of which one has failed.
    fn take(&mut self, command: &Command) -> Result<Taken, Damage> {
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
        let Pending { by, depth, owns_event } = self.pending.remove(&header.serial).ok_or(BAD_COMMAND)?;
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
        let (kernel, grid, args, event) =
            self.patch(command).ok_or("the reflection data does not fit a command")?;
        Ok(Taken::Job(Job { kernel, grid, args, serial: header.serial, depth, event, owns_event }))
    }

    /// The machine runs ragged ranges whole, so the first walker's CURBE serves them all.
    fn patch(&mut self, command: &Command) -> Option<(Kernel, Grid, Vec<Arg>, u32)> {
        let (walker, id) = (self.walkers_of(command)?.next()?, command.header.kernel_id);
        Reflected::find(self.memory.open().reflection, id)?.patch(command, walker, &mut self.scratch.1)?;
        let kernel = self.kernels.get(id as usize)?.with_local_sizes(command.payload.local_sizes)?;
        let patched = unpack(&kernel, &self.scratch.1)?;
        let arg = |(parameter, &value): (&crate::Parameter, &u64)| match parameter.kind {
            ParameterKind::Scalar => Some(Arg::Scalar(value as u32)),
            _ => self.binding_at(value)?.0.buffer.map(Arg::Buffer),
        };
        let args = kernel.arguments().zip(&patched.arguments).map(arg).collect::<Option<_>>()?;
        crate::machine::check_limits(&kernel, &patched.grid).ok()?;
        Some((kernel, patched.grid, args, patched.parent_event))
    }

    /// A child shares the parent's variables.
    fn bind(&self, job: &Job) -> Vec<Binding> {
        let region_of = |buffer| {
            self.bindings.iter().find(|binding| binding.buffer == Some(buffer)).map(|binding| binding.region)
        };
        let variable = |own: &crate::Parameter| {
            let at = self.parent.parameters().iter().position(|parameter| parameter == own);
            at.map(|at| self.bindings[at].region)
        };
        job.kernel.bind(&job.args, region_of, variable).expect("the arguments follow the parameters")
    }

    fn next_eager(&mut self, launch: u32, ended_group: Option<u32>) -> Result<Option<Job>, Damage> {
        let Some(mut eager) = self.eager.take() else { return Ok(None) };
        for command in
            eager.iter_mut().filter(|command| Some(command.by) == ended_group.map(|group| (launch, group)))
        {
            command.flag = Flag::NoWait;
        }
        let (mut copy, mut job) = (Vec::new(), None);
        // One that is not ready at its first chance is left to a pass.
        while job.is_none()
            && let Some(at) = eager.iter().position(|command| command.flag == Flag::NoWait)
        {
            let spot = eager.remove(at).spot;
            let command = self.memory.open().fetch(spot, &mut copy).ok_or(BAD_COMMAND)?;
            match if self.early_depth < MAX_EARLY_DEPTH { self.take(&command)? } else { Taken::NotYet } {
                Taken::NotYet => continue,
                Taken::Done => {}
                Taken::Job(ready) => job = Some(ready),
            }
            self.memory.open().mark_scheduled(spot);
        }
        self.eager = Some(eager);
        Ok(job)
    }

    fn advance_clock(&mut self, ticks: u64) -> u64 {
        let memory = self.memory.open();
        let clock = &mut memory.events.pool.cl_complete_timestamp;
        *clock = clock.wrapping_add(ticks * u64::from(memory.queue.controls.is_profiling_enabled != 0))
            & PROFILING_MAX_TIMER_VALUE;
        *clock
    }

    fn stamp(&mut self, job: &Job, ticks: u64, field: fn(&mut DeviceEvent) -> &mut u64) {
        let now = self.advance_clock(ticks);
        if job.owns_event {
            self.memory.open().events.update(job.event, |event| *field(event) = now);
        }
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
