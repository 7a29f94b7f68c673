//! `printf`, one lane after another.

use skc_sim::interpreted::{Register, Taint, Use};
use skc_sim::lanes_of;

use super::Subgroup;
use super::memory::Pointers;
use crate::code::Transfer;
use crate::format::{Argument, format};

const MAX_STRING_BYTES: u64 = 1 << 16;

impl<const N: usize> Subgroup<'_, N> {
    pub(super) fn printf(&mut self, types: usize) {
        let (step, mut results) = (self.step(), [0; N]);
        self.require_defined(&step.inputs, "a printed value");
        for lane in lanes_of(self.active) {
            let mut numbers = step.inputs.chunks(2).map(|pair| self.wide(pair, lane));
            let template = self.string(numbers.next().unwrap_or(0), lane);
            let argument = |&(scalar, count): &(_, usize)| Argument {
                scalar,
                elements: numbers.by_ref().take(count).collect(),
            };
            let arguments = Vec::from_iter(self.executable.code.printed_types[types].iter().map(argument));
            let text = format(&template, &arguments, |pointer| self.string(pointer, lane));
            results[lane] = if self.thread.print(&text) { 0 } else { u32::MAX };
        }
        self.set(step.outputs[0], Register { words: results, taint: Taint::none() });
    }

    fn string(&self, pointer: u64, lane: usize) -> Vec<u8> {
        let byte = |at| {
            self.load_piece(
                &Pointers::all(pointer.wrapping_add(at)),
                1 << lane,
                Transfer::plain(1, Use::Value),
            )
            .words[lane] as u8
        };
        (0..MAX_STRING_BYTES).map(byte).take_while(|&byte| byte != 0).collect()
    }
}
