//! The steps that the inner loop hands off.

use fearless_simd::dispatch;
use skc_sim::interpreted::{Register, Taint, Vectors};
use skc_sim::{Kind, lanes_of};

use super::Subgroup;
use crate::code::{Op, Query, Reg};
use crate::scalar::Function;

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
            Op::Apply(function) => on_vectors!(apply(function, inputs)),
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
    fn apply(&mut self, _: impl Vectors, function: Function, inputs: &[Reg]) {
        let [a, b, c] = [self.numbers(inputs), self.numbers(&inputs[2..]), self.numbers(&inputs[4..])];
        let mut results = [0; N];
        if !function.apply_to_all([&a, &b, &c], &mut results) {
            lanes_of(self.active)
                .for_each(|lane| results[lane] = function.apply([a[lane], b[lane], c[lane]]));
        }
        self.set_wide(&results, self.result_taint(inputs));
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
