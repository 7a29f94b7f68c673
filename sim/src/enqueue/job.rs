//! From a command that has been scheduled to its launch.

use super::blocks::unpack;
use super::family::{Member, Pending, State};
use super::layout::*;
use super::reflection::Reflected;
use super::{Command, List, Start};
use crate::kernel::Binding;
use crate::run::Launch;
use crate::{Arg, Grid, Kernel, Parameter, ParameterKind};

/// A child that is about to run.
pub(crate) struct Job {
    kernel: Kernel,
    grid: Grid,
    bindings: Vec<Binding>,
    serial: u32,
    depth: u32,
    pub(super) event: u32,
    owns_event: bool,
}

impl Member {
    /// Runs a child, between its timestamps.
    pub fn run_child<E>(
        &self,
        like: &Launch,
        job: Job,
        run: impl FnOnce(Launch) -> Result<(), E>,
    ) -> Result<(), E> {
        let Job { kernel, grid, bindings, serial, depth, event, owns_event } = job;
        let stamped = owns_event.then_some(event);
        let mut state = self.family.lock();
        state.stamp(stamped, 1, |event| &mut event.profiling_cmd_start);
        let (pass, early) = (state.report.passes, state.early_depth > 0);
        state.child(serial).into_iter().for_each(|child| child.start = Some(Start { pass, early }));
        drop(state);
        let launch =
            like.child(kernel, grid, bindings, Self { family: self.family.clone(), serial, depth, event });
        let subgroups = u64::from(grid.group_count()) * u64::from(launch.subgroups_per_group);
        run(launch)?;
        self.family.lock().stamp(stamped, subgroups, |event| &mut event.profiling_cmd_end);
        Ok(())
    }
}

impl State {
    /// The machine runs ragged ranges whole, so the first walker's CURBE serves them all.
    #[inline(always)]
    pub fn job(&mut self, command: &Command, first_walker: [u32; 3], pending: &Pending) -> Option<Job> {
        let (CommandHeader { kernel_id, serial, .. }, curbe) = (command.header, &mut self.scratch.1);
        Reflected::find(self.memory.open().reflection, kernel_id)?.patch(command, first_walker, curbe)?;
        let kernel = self.kernels.get(kernel_id as usize)?.with_local_sizes(command.payload.local_sizes)?;
        let (grid, event, mut arguments) = unpack(&self.scratch.1)?;
        crate::machine::check_limits(&kernel, &grid).ok()?;
        let mut args = List::new();
        for parameter in kernel.arguments() {
            args.push(match parameter.kind {
                ParameterKind::Scalar => Arg::Scalar(arguments.take()?),
                _ => Arg::Buffer(self.binding_at(arguments.take()?)?.0.buffer?),
            });
        }
        let bindings = self.bind(&kernel, &args)?;
        Some(Job {
            kernel,
            grid,
            bindings,
            serial,
            depth: pending.depth,
            event,
            owns_event: pending.owns_event,
        })
    }

    /// A child shares the parent's variables.
    fn bind(&self, kernel: &Kernel, args: &[Arg]) -> Option<Vec<Binding>> {
        let region_of = |buffer| {
            self.bindings.iter().find(|binding| binding.buffer == Some(buffer)).map(|binding| binding.region)
        };
        let variable = |own: &Parameter| {
            let at = self.parent.parameters().iter().position(|parameter| parameter == own);
            at.map(|at| self.bindings[at].region)
        };
        kernel.bind(args, region_of, variable).ok()
    }

    pub fn advance_clock(&mut self, ticks: u64) -> u64 {
        let memory = self.memory.open();
        let clock = &mut memory.events.pool.cl_complete_timestamp;
        *clock = clock.wrapping_add(ticks * u64::from(memory.queue.controls.is_profiling_enabled != 0))
            & PROFILING_MAX_TIMER_VALUE;
        *clock
    }

    fn stamp(&mut self, event: Option<u32>, ticks: u64, field: fn(&mut DeviceEvent) -> &mut u64) {
        let now = self.advance_clock(ticks);
        if let Some(event) = event {
            self.memory.open().events.update(event, |event| *field(event) = now);
        }
    }
}
