//! The steps that the inner loop hands off.

use fearless_simd::dispatch;
use skc_sim::interpreted::{Register, Taint, Vectors};
use skc_sim::{Kind, lanes_of};

use super::Subgroup;
use crate::code::{Op, Query, Reg, Step};
use crate::scalar::operands;

impl<const N: usize> Subgroup<'_, N> {
    #[inline(never)]
    pub(super) fn other(&mut self) {
        // Each gets a function of its own, with the host's vector instructions.
        macro_rules! on_vectors {
            ($method:ident($($argument:expr),*)) => {
                dispatch!(self.thread.level(), simd => self.$method(simd, $($argument),*))
            };
        }
        let step = self.step();
        let (inputs, outputs) = (&step.inputs[..], &step.outputs[..]);
        match step.op {
            Op::Query(query) => on_vectors!(query(query, outputs[0])),
            Op::Declare(region) => on_vectors!(declare(region)),
            Op::Offset { stride } => self.offset(stride),
            Op::PointsInto(space) => self.points_into(space),
            Op::CheckIndex { len } => self.check_index(len),
            Op::Load(transfer) => on_vectors!(load(transfer)),
            Op::Store(transfer) => on_vectors!(store(transfer)),
            Op::CopyMemory(transfer) => self.copy_memory(transfer),
            Op::Atomic { op, is_signed, unit } => on_vectors!(atomic(op, is_signed, unit)),
            Op::Printf(types) => self.printf(types),
            Op::Queue(call) => self.call_queue(call),
            Op::RequireDefined(role) => self.require_defined(inputs, role),
            Op::Fence => self.instruction().fence(),
            Op::SubgroupBarrier => self.instruction().barrier(),
            Op::Broadcast | Op::Shuffle | Op::ShufflePair => on_vectors!(exchange()),
            Op::Scan { name, form, join, identity } => {
                name.into_iter().for_each(|name| self.instruction().converge(name));
                on_vectors!(scan(form, join, identity))
            }
            Op::CheckBlock { name, alignment } => self.check_block(name, alignment),
            Op::BeginCopy => self.begin_copy(inputs, outputs[0]),
            Op::AwaitCopy => self.await_copy(inputs),
            op => unreachable!("{op:?} is the inner loop's"),
        }
    }

    #[inline(always)]
    fn query(&mut self, _: impl Vectors, query: Query, output: Reg) {
        self.set(output, Register { words: self.answer(query), taint: Taint::none() })
    }

    #[inline(always)]
    pub(super) fn apply(&mut self, simd: impl Vectors) {
        let Step { op: Op::Apply(function), inputs, outputs, .. } = self.step() else { return };
        let word = |at: usize| self.words(inputs[at]);
        let (words, mut results) = ([word(0), word(1), word(2), word(3), word(4), word(5)], [[0; N]; 2]);
        for lane in lanes_of(function.apply_to_all(simd, words, &mut results) & self.active) {
            let result = function.apply(operands(words, lane % N));
            (results[0][lane % N], results[1][lane % N]) = (result as u32, (result >> 32) as u32);
        }
        let taint = self.result_taint(inputs);
        for (&output, &words) in outputs.iter().zip(&results) {
            self.set(output, Register { words, taint });
        }
    }

    #[inline(never)]
    pub(super) fn end(&self) {
        if self.step().op == Op::Trap {
            let message = format_args!("this code was declared unreachable");
            return self.instruction().report(Kind::Panic, self.active, message);
        }
        self.require_copies_awaited();
    }
}
