//! The steps that the inner loop hands off.

use fearless_simd::dispatch;
use skc_sim::interpreted::{Combine, Register, Scan, Taint, Tracked};
use skc_sim::{Kind, lanes_of};

use super::{Subgroup, each_lane, lanes_where};
use crate::code::{Op, Reg};
use crate::module::types::INT;
use crate::scalar::{Function, What};

impl<const N: usize> Subgroup<'_, N> {
    #[inline(never)]
    pub(super) fn other(&mut self) {
        let (step, instruction) = (self.step(), self.instruction());
        let (inputs, outputs) = (&step.inputs[..], &step.outputs[..]);
        match step.op {
            Op::Apply(function) => self.apply(function, inputs),
            Op::Query(query) => {
                self.set(outputs[0], Register { words: self.answer(query), taint: Taint::none() })
            }
            Op::Declare(region) => self.declare(region),
            Op::CopyMemory(transfer) => self.copy_memory(transfer),
            Op::Atomic { op, is_signed, unit } => {
                dispatch!(self.thread.level(), simd => self.atomic(simd, op, is_signed, unit))
            }
            Op::Printf(types) => self.printf(types),
            Op::Queue(call) => self.call_queue(call),
            Op::RequireDefined(role) => self.require_defined(inputs, role),
            Op::Fence => instruction.fence(),
            Op::SubgroupBarrier => instruction.barrier(),
            Op::GroupBarrier(fences) => {
                // It releases what came before it, and acquires for the others what one subgroup has seen.
                let is_fence = fences.global && self.executable.synchronises;
                is_fence.then(|| instruction.fence());
                // The others run as long as this one waits, so an endless loop with a barrier needs more steps to end as soon.
                (1..self.thread.grid().group_items() / N as u32).for_each(|_| instruction.step());
                instruction.group_barrier(fences);
                is_fence.then(|| instruction.fence());
            }
            Op::Broadcast => {
                let source = instruction.broadcast_source(&self.get(inputs[0]));
                for (&output, &input) in outputs.iter().zip(&inputs[1..]) {
                    let (word, taint) = source.map_or((0, Taint::none()), |lane| {
                        (self.words(input)[lane], self.get(input).taint.within(1 << lane))
                    });
                    let everywhere = if taint.lanes() == 0 { 0 } else { self.active };
                    self.set(output, Register { words: [word; N], taint: taint.moved_to(everywhere) });
                }
            }
            Op::Shuffle => {
                let from = self.get(inputs[0]);
                outputs.iter().zip(&inputs[1..]).for_each(|(&output, &input)| {
                    self.set(output, instruction.shuffle(&self.get(input), &from))
                });
            }
            Op::ShufflePair => {
                self.set(
                    outputs[0],
                    instruction
                        .shuffle_pair([&self.get(inputs[1]), &self.get(inputs[2])], &self.get(inputs[0])),
                );
            }
            Op::Scan { name, form, join, identity } => self.scan(name, form, join, identity),
            Op::CheckBlock { name, alignment } => {
                instruction.converge_whole(name);
                self.require_uniform(inputs, Kind::DivergentCollective, name);
                if !self.words(inputs[0])[self.active.trailing_zeros() as usize].is_multiple_of(alignment) {
                    instruction.report(
                        Kind::OutOfBounds,
                        self.active,
                        format_args!("{name} needs an address that is a multiple of {alignment} bytes"),
                    );
                }
            }
            Op::BeginCopy => self.begin_copy(inputs, outputs[0]),
            Op::AwaitCopy => {
                self.require_whole_group(inputs, "wait_group_events");
                let events = *self.words(inputs[0]);
                for lane in lanes_of(self.active) {
                    match self.copies.get_mut((events[lane] as usize).wrapping_sub(1)) {
                        Some((_, lanes)) => *lanes &= !(1 << lane),
                        None => {
                            return instruction.report(
                                Kind::MissingWait,
                                1 << lane,
                                format_args!("this waits for an event that no copy gave"),
                            );
                        }
                    }
                }
            }
            op => unreachable!("{op:?} is the inner loop's"),
        }
    }

    /// Writes the step's one or two outputs.
    #[inline(always)]
    pub(super) fn set_wide(&mut self, numbers: &[u64; N], taint: Tracked) {
        for (&output, shift) in self.step().outputs.iter().zip([0, 32]) {
            self.set(output, Register { words: each_lane(|lane| (numbers[lane] >> shift) as u32), taint });
        }
    }

    fn apply(&mut self, function: Function, inputs: &[Reg]) {
        let words: [&[u32; N]; 6] = std::array::from_fn(|at| self.words(inputs[at]));
        let mut results = [0; N];
        for lane in lanes_of(self.active) {
            results[lane] = function
                .apply([0, 2, 4].map(|at| u64::from(words[at + 1][lane]) << 32 | u64::from(words[at][lane])));
        }
        self.set_wide(&results, if self.is_checked { self.result_taint(inputs) } else { Taint::none() });
    }

    fn scan(&mut self, name: Option<&'static str>, form: Scan, join: Function, identity: u64) {
        let (step, instruction, function) = (self.step(), self.instruction(), |a, b| join.apply([a, b, 0]));
        let is_sum = join == Function { what: What::Core(spirv::Op::IAdd), on: INT };
        name.into_iter().for_each(|name| instruction.converge(name));
        let combine = if is_sum { Combine::Add } else { Combine::With(&function, identity) };
        let results = instruction.scan(form, combine, [&self.get(step.inputs[0]), &self.get(step.inputs[1])]);
        step.outputs.iter().zip(results).for_each(|(&output, result)| self.set(output, result));
    }

    fn require_uniform(&self, registers: &[Reg], kind: Kind, name: &str) {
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
    fn begin_copy(&mut self, inputs: &[Reg], output: Reg) {
        self.require_whole_group(inputs, "async_work_group_copy");
        let given = self.words(inputs[0])[self.active.trailing_zeros() as usize] as usize;
        let event = if (1..=self.copies.len()).contains(&given) { given } else { self.copies.len() + 1 };
        self.copies.resize(self.copies.len().max(event), (0, 0));
        self.copies[event - 1] = (self.at, self.copies[event - 1].1 | self.active);
        self.set(output, Register { words: [event as u32; N], taint: Taint::none() });
    }

    #[inline(never)]
    pub(super) fn end(&self) {
        if self.step().op == Op::Trap {
            return self.instruction().report(
                Kind::Panic,
                self.active,
                format_args!("this code was declared unreachable"),
            );
        }
        for &(begun, lanes) in self.copies.iter().filter(|(_, lanes)| *lanes != 0) {
            let instruction = self.thread.at(self.active, self.executable.code.steps[begun].site);
            instruction.report(
                Kind::MissingWait,
                lanes,
                format_args!("the kernel ends without waiting for this copy"),
            );
        }
    }
}
