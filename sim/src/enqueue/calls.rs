//! OpenCL's built-in functions for enqueueing, as one work-item calls them. Rust kernels and OpenCL C
//! both come here.

use std::sync::atomic::Ordering;

use bytemuck::Zeroable;

use super::blocks::LOCAL_ALIGNMENT;
use super::early::Eager;
use super::family::{Member, Pending, State, address, tally};
use super::layout::*;
use super::{Child, Code, Command, Flag, List, Payload};
use crate::run::thread::{Pause, Thread};
use crate::{Actor, Caller, Finding, Kernel, Kind, MAX_LOCAL_BYTES, ParameterKind};

/// An argument of a child.
#[derive(Clone, Copy, Debug)]
pub enum Capture {
    /// 32 bits.
    Scalar(u32),
    /// The memory of the caller's own parameter with this position.
    Parameter(usize),
}

/// An `enqueue_kernel`, or with no kernel an `enqueue_marker`.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// The child.
    pub kernel: Option<&'a Kernel>,
    /// When it may start.
    pub flag: Flag,
    /// Its range.
    pub range: NdRange,
    /// The events that it waits for.
    pub waits: &'a [u32],
    /// Its arguments.
    pub captures: &'a [Capture],
    /// The bytes of each of its local arrays that has no size.
    pub local_sizes: &'a [u32],
    /// Whether the caller gets an event.
    pub wants_event: bool,
}

impl<'a> Request<'a> {
    /// A marker, whose event completes after these.
    pub fn marker(waits: &'a [u32]) -> Self {
        let range = NdRange::zeroed();
        Self {
            kernel: None,
            flag: Flag::NoWait,
            range,
            waits,
            captures: &[],
            local_sizes: &[],
            wants_event: true,
        }
    }
}

/// One work-item, with the queue to itself.
pub struct Item<'a> {
    pub(super) state: &'a mut State,
    pub(super) member: &'a Member,
    pub(super) thread: &'a Thread<'a>,
    pub(super) by: Actor,
}

impl Thread<'_> {
    /// Lets each active lane make its calls, in an order that the schedule picks.
    pub(crate) fn with_queue(&self, active: u32, site: Caller, mut call: impl FnMut(usize, &mut Item)) {
        let Some(member) = &self.launch.member else {
            panic!("{} uses the device queue, so declare it with `.enqueuing()`", self.launch.kernel.name);
        };
        self.step(active, site);
        let mut order = [0; 32];
        let lanes = self.in_turn(active, &[0; 32], &mut order);
        let (by, mut state) = (Actor::of(&self.at(active, Some(site)), active), member.family.lock());
        for &lane in lanes {
            call(
                lane,
                &mut Item { state: &mut state, member, thread: self, by: Actor { lane: lane as u32, ..by } },
            );
        }
        drop(state);
        if self.is_free() {
            self.pause(Pause::TurnOver(site));
        }
    }
}

impl Item<'_> {
    /// Returns the new event, or an invalid handle if none was wanted. A failure counts as unread until
    /// [`read_failure`](Self::read_failure).
    pub fn enqueue(&mut self, request: &Request) -> Result<u32, Code> {
        self.try_enqueue(request).map_err(|code| self.fail(code))
    }

    /// Notes a failed enqueue.
    pub fn fail(&mut self, code: Code) -> Code {
        let message = || format!("an enqueue failed with {code}, and its result was never read");
        tally(&mut self.state.unread, Kind::IgnoredEnqueueFailure, self.by, message);
        self.state.failures += 1;
        if self.state.failures > self.thread.launch.step_limit {
            self.end(
                Kind::NoProgress,
                format!("{} enqueues have failed, the last with {code}", self.state.failures),
            );
        }
        code
    }

    /// The kernel has looked at the result of a failed call at this site.
    pub fn read_failure(&mut self) {
        let unread = self.state.unread.iter_mut().find(|finding| finding.at.site == self.by.site);
        unread.into_iter().for_each(|finding| finding.count = finding.count.saturating_sub(1));
    }

    /// Reports a pointer to private or local memory among a child's captures.
    pub fn captured_pointer(&mut self, what: &str) -> Code {
        let message = || format!("the child captures a pointer to {what}, which is gone by the time it runs");
        tally(&mut self.state.findings, Kind::CapturedPointer, self.by, message);
        Code::EnqueueFailure
    }

    fn end(&self, kind: Kind, message: String) -> ! {
        std::panic::resume_unwind(Box::new(Finding::by(kind, self.by, message)))
    }

    /// Every check comes before any change, so that a failure leaves nothing behind.
    fn try_enqueue(&mut self, request: &Request) -> Result<u32, Code> {
        if self.state.memory.open().queue.magic != MAGIC_NUMBER {
            return Err(Code::InvalidQueue);
        }
        if let Some(kernel) = request.kernel {
            request.range.resolve(kernel.group_items.unwrap_or(0)).ok_or(Code::InvalidNdRange)?;
        }
        let mut events = self.state.memory.open().events;
        if !request.waits.iter().all(|&event| events.is_held(event))
            || (request.kernel.is_none() && request.waits.is_empty())
        {
            return Err(Code::InvalidEventWaitList);
        }
        let (mut header, mut lists) = (CommandHeader::zeroed(), Default::default());
        (header.kernel_id, header.range, header.enqueue_flags) =
            (KERNEL_ID_ENQUEUE_MARKER, request.range, request.flag as i32);
        match request.kernel {
            Some(kernel) => {
                header.total_local_size = total_local_size(kernel, request.local_sizes)?;
                self.capture(kernel, request.captures, &mut lists)?;
                header.kernel_id = self.state.kernel_id(kernel).ok_or(Code::OutOfResources)?;
            }
            None if !request.wants_event => return Ok(EVENT_INVALID_HANDLE),
            None => {}
        }
        let ([scalars, pointer_arguments, addresses], Request { waits, local_sizes, .. }) =
            (&lists, *request);
        let payload =
            Payload { waits, scalars, pointer_arguments, addresses, local_sizes, ..Payload::default() };
        if !self.state.memory.open().has_room(payload.command_size()) {
            return Err(Code::DeviceQueueFull);
        }
        let own = request
            .wants_event
            .then(|| self.child_event().ok_or(Code::EventAllocationFailure))
            .transpose()?;
        header.event = own.unwrap_or(self.member.event);
        self.submit(request, Command::new(header, payload));
        Ok(own.unwrap_or(EVENT_INVALID_HANDLE))
    }

    /// Lists the scalars, the pointers' argument indices, and their addresses.
    fn capture(
        &mut self,
        kernel: &Kernel,
        captures: &[Capture],
        lists: &mut [List<u32>; 3],
    ) -> Result<(), Code> {
        let launch = self.thread.launch;
        assert!(
            captures.len() == kernel.arguments().count(),
            "{} takes {} arguments, not {}",
            kernel.name,
            kernel.arguments().count(),
            captures.len()
        );
        for ((index, parameter), capture) in (0..).zip(kernel.arguments()).zip(captures) {
            match (parameter.kind, *capture) {
                (ParameterKind::Scalar, Capture::Scalar(value)) => lists[0].push(value),
                (_, Capture::Parameter(own)) if launch.kernel.parameters()[own].kind.is_local() => {
                    return Err(self.captured_pointer(&format!(
                        "the local array {}",
                        launch.kernel.parameters()[own].name
                    )));
                }
                (ParameterKind::Buffer { writable }, Capture::Parameter(own)) => {
                    assert!(
                        !writable || crate::LaunchView(launch).is_writable(own),
                        "{} writes {}, which its parent may only read",
                        kernel.name,
                        parameter.name
                    );
                    lists[1].push(index);
                    let address: [u32; 2] = bytemuck::cast(self.address_of(own, 0));
                    address.into_iter().for_each(|word| lists[2].push(word));
                }
                _ => panic!("{} takes another kind of argument as {}", kernel.name, parameter.name),
            }
        }
        Ok(())
    }

    pub(super) fn address_of(&self, parameter: usize, offset: u32) -> Ptr64 {
        let own = self.thread.launch.bindings[parameter].region.data;
        self.state
            .bindings
            .iter()
            .position(|binding| binding.region.data == own)
            .map_or(0, |at| address(at, offset))
    }

    fn submit(&mut self, request: &Request, mut command: Command) {
        let Self { member, thread, by, .. } = *self;
        let depth = member.depth + 1;
        if depth > self.state.queue.options.max_depth {
            self.end(
                Kind::NoProgress,
                format!("kernels have enqueued each other {depth} deep: a recursion never ends"),
            );
        }
        let (state, event) = (&mut *self.state, command.header.event);
        let mut memory = state.memory.open();
        memory.events.update(event, |event| event.num_children += 1);
        request.waits.iter().for_each(|&wait| memory.events.update(wait, |event| event.num_dependents += 1));
        let serial = memory.queue.controls.total_number_of_queues.wrapping_add(1);
        (memory.queue.controls.total_number_of_queues, command.header.serial) = (serial, serial);
        let spot = memory.append(&command);
        state.pending.insert(serial, Pending { by, depth, owns_event: request.wants_event });
        state.report.commands += 1;

        if let Some(order) = &mut state.order {
            order.enqueued(
                &thread.at(1, None),
                member.serial,
                request.flag,
                request.wants_event.then_some(event),
            );
            let kernel = request.kernel.map(|kernel| kernel.name);
            state.report.children.push(Child {
                parent: member.serial,
                kernel,
                by,
                command: command.to_words(),
                start: None,
            });
        }
        if let Some((eager, turns)) = state.eager.as_mut().zip(thread.turns)
            && request.kernel.is_some()
            && request.flag != Flag::WaitKernel
            && turns.scheduler.borrow_mut().choose(2) == 1
        {
            eager.push(Eager { spot, flag: request.flag, by: (member.serial, thread.group) });
            member.family.has_eager.store(true, Ordering::Relaxed);
        }
    }
}

/// With the rounding that each buffer's start gets.
fn total_local_size(kernel: &Kernel, sizes: &[u32]) -> Result<u32, Code> {
    assert!(
        sizes.len() == kernel.unsized_locals(),
        "{} takes {} local sizes, not {}",
        kernel.name,
        kernel.unsized_locals(),
        sizes.len()
    );
    let total =
        sizes.iter().fold(0u64, |end, &size| end.next_multiple_of(LOCAL_ALIGNMENT.into()) + u64::from(size));
    match total + kernel.local_bytes() as u64 {
        _ if sizes.contains(&0) => Err(Code::InvalidArgSize),
        all if all > MAX_LOCAL_BYTES as u64 => Err(Code::OutOfResources),
        _ => Ok(total as u32),
    }
}
