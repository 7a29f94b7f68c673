//! Children that the schedule starts as soon as their flags allow, in the middle of another launch.

use std::cell::RefCell;
use std::sync::atomic::Ordering;

use super::Flag;
use super::family::{Member, State};
use super::job::Job;
use super::layout::COMPLETE;
use super::memory::Spot;
use super::pass::{BAD_COMMAND, Damage, Taken};
use crate::run::Launch;
use crate::{Finding, Scheduler};

/// Children that start early run on the stack of the launch that they interrupt.
const MAX_EARLY_DEPTH: u32 = 4;

/// A command that the schedule starts as soon as its flag allows.
pub(super) struct Eager {
    pub spot: Spot,
    pub flag: Flag,
    /// The launch and work-group that enqueued it.
    pub by: (u32, u32),
}

impl Member {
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
            let event = job.event;
            self.run_child(launch, job, |child| {
                let (findings, fatal) = crate::run::aside(&child, scheduler, checked);
                self.family.lock().findings.extend(findings);
                fatal.map_or(Ok(()), |fatal| Err(Box::new(fatal)))
            })?;
            let mut state = self.family.lock();
            state.early_depth -= 1;
            state.finish_child(event, COMPLETE);
        }
        Ok(())
    }
}

impl State {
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
            let (_, walker) = self.walkers_of(&command).ok_or(BAD_COMMAND)?;
            match if self.early_depth < MAX_EARLY_DEPTH {
                self.take(&command, walker)?
            } else {
                Taken::NotYet
            } {
                Taken::NotYet => continue,
                Taken::Done => {}
                Taken::Job(ready) => job = Some(ready),
            }
            self.memory.open().mark_scheduled(spot);
        }
        self.eager = Some(eager);
        Ok(job)
    }
}
