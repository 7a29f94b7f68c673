//! Atomics and fences.

use skc_sim::AtomicOp;
use spirv::{MemorySemantics, Op as Spv};

use super::{Lowering, Num};
use crate::Result;
use crate::code::{Op, ZERO};
use crate::module::Instruction;
use crate::module::types::{INT, Scalar};

const BOTH_WAYS: MemorySemantics =
    MemorySemantics::ACQUIRE_RELEASE.union(MemorySemantics::SEQUENTIALLY_CONSISTENT);

impl Lowering<'_> {
    /// What is not known to be weaker counts as everything.
    pub(super) fn semantics(&mut self, instruction: &Instruction, at: usize) -> Result<MemorySemantics> {
        Ok(self
            .known_operand(instruction, at)?
            .map_or(MemorySemantics::all(), MemorySemantics::from_bits_retain))
    }

    pub(super) fn atomic(&mut self, instruction: &Instruction) -> Result<Option<Vec<Num>>> {
        use AtomicOp::*;
        // The operation, and its operand if the instruction has none. A load changes no bit.
        let (op, implied) = match instruction.op {
            Spv::MemoryBarrier => {
                self.emit(Op::Fence, [], []);
                return Ok(Some(Vec::new()));
            }
            Spv::AtomicLoad => (Or, Some(0)),
            Spv::AtomicStore | Spv::AtomicExchange => (Exchange, None),
            Spv::AtomicFlagTestAndSet => (Exchange, Some(1)),
            Spv::AtomicFlagClear => (Exchange, Some(0)),
            Spv::AtomicCompareExchange | Spv::AtomicCompareExchangeWeak => (CompareExchange, None),
            Spv::AtomicIIncrement => (Add, Some(1)),
            Spv::AtomicIDecrement => (Sub, Some(1)),
            Spv::AtomicIAdd => (Add, None),
            Spv::AtomicISub => (Sub, None),
            Spv::AtomicSMin | Spv::AtomicUMin => (Min, None),
            Spv::AtomicSMax | Spv::AtomicUMax => (Max, None),
            Spv::AtomicAnd => (And, None),
            Spv::AtomicOr => (Or, None),
            Spv::AtomicXor => (Xor, None),
            _ => return Ok(None),
        };
        let first = if instruction.result().is_some() { 2 } else { 0 };
        let (pointer, semantics) =
            (self.checked_pointer(instruction, first)?, self.semantics(instruction, first + 2)?);
        let [operand, expected] = match implied {
            Some(value) => [
                self.number(if first == 0 { INT } else { self.result_scalar(instruction)? }, value),
                Num::word(INT, ZERO),
            ],
            None if op == CompareExchange => {
                [self.scalar_operand(instruction, first + 4)?, self.scalar_operand(instruction, first + 5)?]
            }
            None => [self.scalar_operand(instruction, first + 3)?, Num::word(INT, ZERO)],
        };
        let (unit, old) = (operand.scalar.bytes(), self.fresh(operand.scalar));
        if unit < 4 {
            return Err(unsupported!("atomics of {} bits", 8 * unit));
        }
        let fence_if = |lowering: &mut Self, wanted: MemorySemantics| {
            if semantics.intersects(wanted | BOTH_WAYS) {
                lowering.emit(Op::Fence, [], []);
            }
        };
        fence_if(self, MemorySemantics::RELEASE);
        let is_signed = matches!(instruction.op, Spv::AtomicSMin | Spv::AtomicSMax);
        let inputs = [pointer, operand, expected].into_iter().flat_map(|number| [number.low, number.high]);
        self.emit(Op::Atomic { op, is_signed, unit }, old.registers(), inputs);
        fence_if(self, MemorySemantics::ACQUIRE);
        Ok(Some(vec![if old.scalar == Scalar::Bool {
            self.integer_with(Spv::INotEqual, old, 0)
        } else {
            old
        }]))
    }
}
