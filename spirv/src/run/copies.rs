//! The events of asynchronous copies.

use skc_sim::interpreted::{Register, Taint};
use skc_sim::{Kind, lanes_of};

use super::Subgroup;
use crate::code::Reg;

impl<const N: usize> Subgroup<'_, N> {
    fn require_whole_group(&self, arguments: &[Reg], name: &str) {
        let missing = self.thread.present() & !self.active;
        if missing != 0 {
            self.instruction().report(
                Kind::BarrierDivergence,
                missing,
                format_args!("lanes {missing:#x} did not reach this {name}"),
            );
        }
        self.require_uniform(arguments, Kind::BarrierDivergence, name);
    }

    /// A copy that is given an event shares it.
    pub(super) fn begin_copy(&mut self, inputs: &[Reg], output: Reg) {
        self.require_whole_group(inputs, "async_work_group_copy");
        let given = self.words(inputs[0])[self.active.trailing_zeros() as usize] as usize;
        let event = if (1..=self.copies.len()).contains(&given) { given } else { self.copies.len() + 1 };
        self.copies.resize(self.copies.len().max(event), (0, 0));
        self.copies[event - 1] = (self.at, self.copies[event - 1].1 | self.active);
        self.set(output, Register { words: [event as u32; N], taint: Taint::none() });
    }

    pub(super) fn await_copy(&mut self, inputs: &[Reg]) {
        self.require_whole_group(inputs, "wait_group_events");
        let events = *self.words(inputs[0]);
        for lane in lanes_of(self.active) {
            let Some((_, lanes)) = self.copies.get_mut((events[lane] as usize).wrapping_sub(1)) else {
                let message = format_args!("this waits for an event that no copy gave");
                return self.instruction().report(Kind::MissingWait, 1 << lane, message);
            };
            *lanes &= !(1 << lane);
        }
    }

    pub(super) fn require_copies_awaited(&self) {
        for &(begun, lanes) in self.copies.iter().filter(|(_, lanes)| *lanes != 0) {
            let instruction = self.thread.at(self.active, self.executable.code.steps[begun].site);
            let message = format_args!("the kernel ends without waiting for this copy");
            instruction.report(Kind::MissingWait, lanes, message);
        }
    }
}
