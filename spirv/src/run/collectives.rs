//! What lanes and subgroups do together.

use skc_sim::Kind;
use skc_sim::interpreted::{Register, Scan, Taint, Vectors};

use super::{Subgroup, lanes_where};
use crate::code::{Op, Reg};
use crate::scalar::Function;

impl<const N: usize> Subgroup<'_, N> {
    #[inline(never)]
    pub(super) fn group_barrier(&self) {
        let (Op::GroupBarrier(fences), instruction) = (self.step().op, self.instruction()) else { return };
        // It releases what came before it, and acquires for the others what one subgroup has seen.
        let is_fence = fences.global && self.executable.synchronises;
        is_fence.then(|| instruction.fence());
        // The others run as long as this one waits, so an endless loop with a barrier needs more steps to end as soon.
        instruction.steps((self.thread.grid().group_items() / N as u32).saturating_sub(1));
        instruction.group_barrier(fences);
        is_fence.then(|| instruction.fence());
    }

    /// A broadcast or a shuffle.
    #[inline(always)]
    pub(super) fn exchange(&mut self, simd: impl Vectors) {
        let (step, instruction) = (self.step(), self.instruction());
        let (from, values) = (self.get(step.inputs[0]), &step.inputs[1..]);
        let source = if step.op == Op::Broadcast { instruction.broadcast_source(simd, from) } else { None };
        for (&output, &input) in step.outputs.iter().zip(values) {
            let result = match (step.op, source) {
                (Op::Shuffle, _) => instruction.shuffle(simd, self.get(input), from),
                (Op::ShufflePair, _) => {
                    instruction.shuffle_pair(simd, [self.get(input), self.get(values[1])], from)
                }
                (_, Some(lane)) => {
                    let taint = self.taint_in(input, self.active & 1 << lane);
                    let everywhere = if taint.lanes() == 0 { 0 } else { self.active };
                    Register {
                        words: simd.spread(self.words(input)[lane]),
                        taint: taint.moved_to(everywhere),
                    }
                }
                (_, None) => Register { words: [0; N], taint: Taint::none() },
            };
            self.set(output, result);
        }
    }

    #[inline(always)]
    pub(super) fn scan(&mut self, simd: impl Vectors, form: Scan, join: Function, identity: u64) {
        let (step, instruction) = (self.step(), self.instruction());
        let low = self.get(step.inputs[0]);
        if let Some(operation) = join.operation() {
            let join = |a, b| apart!(simd, operation.apply_to_all(a, b));
            let result = instruction.scan_words(simd, form, low, identity as u32, &join);
            return self.set(step.outputs[0], result);
        }
        let value = [low, self.get(step.inputs[1])];
        let results = instruction.scan(form, value, identity, &|a, b| join.apply([a, b, 0]));
        step.outputs.iter().zip(results).for_each(|(&output, result)| self.set(output, result));
    }

    pub(super) fn check_block(&self, name: &'static str, alignment: u32) {
        let (pointer, instruction) = (&self.step().inputs, self.instruction());
        instruction.converge_whole(name);
        self.require_uniform(pointer, Kind::DivergentCollective, name);
        if !self.words(pointer[0])[self.active.trailing_zeros() as usize].is_multiple_of(alignment) {
            let message = format_args!("{name} needs an address that is a multiple of {alignment} bytes");
            instruction.report(Kind::OutOfBounds, self.active, message);
        }
    }

    pub(super) fn require_uniform(&self, registers: &[Reg], kind: Kind, name: &str) {
        self.require_defined(registers, "an argument");
        let first = self.active.trailing_zeros() as usize;
        let differing = |words: &[u32; N]| lanes_where::<N>(|lane| words[lane] != words[first]);
        let lanes = registers.iter().fold(0, |lanes, &register| lanes | differing(self.words(register)))
            & self.active;
        if lanes != 0 {
            self.instruction().report(
                kind,
                lanes,
                format_args!("{name} needs the same arguments in every lane"),
            );
        }
    }
}
