//! Each lane's calls on the machine's device queue.

use skc_sim::enqueue::layout::EVENT_INVALID_HANDLE;
use skc_sim::enqueue::{Capture, Code, Flag, Item, NdRange, Request};
use skc_sim::interpreted::{Register, Taint, Use};
use skc_sim::{Kernel, Kind, ParameterKind, lanes_of};
use smallvec::SmallVec;

use super::Subgroup;
use super::memory::Pointers;
use crate::alu::truth;
use crate::code::{Call, Region, Transfer, split_pointer};

/// Two 64-bit times.
const PROFILE_BYTES: i64 = 16;
/// No list can name more events than there are.
const LONGEST_WAIT_LIST: u64 = 1 << 16;

/// A block as a kernel.
#[derive(Debug)]
pub struct Child {
    /// It takes its parent's arguments, and then the words that it captures.
    pub kernel: Kernel,
    pub words: usize,
}

impl<const N: usize> Subgroup<'_, N> {
    #[inline(never)]
    pub(super) fn call_queue(&mut self, call: Call) {
        let step = self.step();
        // What a block captures has been checked where it could be.
        let child = if let Call::Enqueue { block: Some(block), .. } = call {
            self.executable.children.get().map(|all| &all[block])
        } else {
            None
        };
        let own = child.map_or(step.inputs.len(), |child| 2 * (15 + child.kernel.unsized_locals()));
        self.require_defined(&step.inputs[..own], "an argument");

        // Loads may give other subgroups a turn, so they come before the queue is taken.
        let (mut waits, mut places, mut results) = (Vec::new(), Vec::new(), [[0; N]; 2]);
        for lane in lanes_of(self.active) {
            let operand = |at: usize| self.wide(&step.inputs[2 * at..], lane);
            match call {
                Call::Enqueue { .. } if (operand(0), operand(1)) != (0, 0) => {
                    waits.push((lane, self.wait_list(operand(0), operand(1), lane)))
                }
                Call::CaptureProfiling => places.push((lane, self.profile_place(operand(2), lane))),
                _ => {}
            }
        }
        let mut operands = SmallVec::<u64, 32>::from_iter(std::iter::repeat_n(0, step.inputs.len() / 2));
        self.instruction().with_queue(|lane, item| {
            for (operand, pair) in operands.iter_mut().zip(step.inputs.as_chunks::<2>().0) {
                *operand = self.wide(pair, lane);
            }
            let event = operands.first().map_or(EVENT_INVALID_HANDLE, |&event| event as u32);
            match call {
                Call::CreateUserEvent => results[0][lane] = item.create_user_event(),
                Call::IsValidEvent => results[0][lane] = truth(item.is_valid_event(event)),
                Call::RetainEvent => item.retain_event(event),
                Call::ReleaseEvent => item.release_event(event),
                Call::SetUserEventStatus => item.set_user_event_status(event, operands[1] as i32),
                Call::CaptureProfiling => {
                    if let Some(&(_, Some((parameter, offset)))) = places.iter().find(|(own, _)| *own == lane)
                    {
                        item.capture_profiling(event, parameter, offset);
                    }
                }
                Call::Enqueue { is_read, .. } => {
                    let waits = waits
                        .iter()
                        .find(|(own, _)| *own == lane)
                        .map_or(Some(&[][..]), |it| it.1.as_deref());
                    let outcome = self.enqueue(item, child, waits, &operands);
                    if outcome.is_err() && is_read {
                        item.read_failure();
                    }
                    let code = |code| if self.executable.tells_codes { code } else { Code::EnqueueFailure };
                    (results[0][lane], results[1][lane]) = outcome.map_or_else(
                        |failure| (code(failure) as i32 as u32, EVENT_INVALID_HANDLE),
                        |event| (0, event),
                    );
                }
            }
        });
        step.outputs
            .iter()
            .zip(results)
            .for_each(|(&output, words)| self.set(output, Register { words, taint: Taint::none() }));
    }

    /// Nothing if the list and its length do not go together.
    fn wait_list(&self, len: u64, list: u64, lane: usize) -> Option<Vec<u32>> {
        let event = |at: u64| {
            let loaded = self.load_piece(
                &Pointers::all(list.wrapping_add(8 * at)),
                1 << lane,
                Transfer::plain(4, Use::Value),
            );
            self.instruction().require_defined(loaded.taint, "an event");
            loaded.words[lane]
        };
        ((len == 0) == (list == 0) && len <= LONGEST_WAIT_LIST).then(|| (0..len).map(event).collect())
    }

    fn profile_place(&self, pointer: u64, lane: usize) -> Option<(usize, u32)> {
        let (region, offset) = split_pointer(pointer);
        match self.executable.code.regions.get(region) {
            Some(&Region::Machine { parameter, limit, may_write: true, is_local: false, .. })
                if offset % 8 == 0
                    && (0..=i64::from(self.instruction().bytes(parameter, limit)) - PROFILE_BYTES)
                        .contains(&offset) =>
            {
                return Some((parameter, offset as u32));
            }
            _ => self.instruction().report(
                Kind::OutOfBounds,
                1 << lane,
                format_args!("the times need {PROFILE_BYTES} aligned bytes of a buffer"),
            ),
        }
        None
    }

    /// The operands are as [`Call::Enqueue`] lists them.
    fn enqueue(
        &self,
        item: &mut Item,
        child: Option<&Child>,
        waits: Option<&[u32]>,
        operands: &[u64],
    ) -> Result<u32, Code> {
        if operands[3] == 0 {
            return Err(item.fail(Code::InvalidQueue));
        }
        let waits = waits.ok_or_else(|| item.fail(Code::InvalidEventWaitList))?;
        let marker = Request { wants_event: operands[2] != 0, ..Request::marker(waits) };
        let Some(Child { kernel, words }) = child else { return item.enqueue(&marker) };

        let flag = *Flag::ALL.get(operands[4] as usize).ok_or_else(|| item.fail(Code::EnqueueFailure))?;
        let mut range = NdRange::new([0]);
        range.dispatch_dimensions = operands[5] as u32;
        let sizes = operands[6..].as_chunks().0;
        [range.global_work_offset, range.global_work_size, range.local_work_size] =
            [sizes[0], sizes[1], sizes[2]];
        if range.is_empty() {
            return match waits {
                [] if marker.wants_event => completed_event(item),
                [] => Ok(EVENT_INVALID_HANDLE),
                _ => item.enqueue(&marker),
            };
        }
        let (local_sizes, rest) = operands[15..].split_at(kernel.unsized_locals());
        let (captured, pointers) = rest.split_at(*words);
        for &pointer in pointers {
            let what = match self.executable.code.regions.get(split_pointer(pointer).0) {
                Some(Region::Private(variable)) => format!("the private variable {}", variable.name),
                Some(Region::Machine { is_local: true, .. }) => "local memory".into(),
                _ => continue,
            };
            return Err(item.captured_pointer(&what));
        }
        let mut captures = SmallVec::<Capture, 16>::new();
        for (at, parameter) in kernel.parameters()[..self.executable.arguments].iter().enumerate() {
            let is_scalar = matches!(parameter.kind, ParameterKind::Scalar);
            captures.push(if is_scalar { Capture::Scalar(0) } else { Capture::Parameter(at) });
        }
        captured.iter().for_each(|&word| captures.push(Capture::Scalar(word as u32)));
        let local_sizes =
            Vec::from_iter(local_sizes.iter().map(|&bytes| u32::try_from(bytes).unwrap_or(u32::MAX)));
        let (captures, local_sizes) = (&captures[..], &local_sizes[..]);
        item.enqueue(&Request { kernel: Some(kernel), flag, range, captures, local_sizes, ..marker })
    }
}

fn completed_event(item: &mut Item) -> Result<u32, Code> {
    let event = Some(item.create_user_event()).filter(|&event| event != EVENT_INVALID_HANDLE);
    let event = event.ok_or_else(|| item.fail(Code::EventAllocationFailure))?;
    item.set_user_event_status(event, 0);
    Ok(event)
}
