//! What work-items do together: barriers, shuffles, block reads and writes, and asynchronous copies.

use skc_sim::Fences;
use skc_sim::interpreted::Use;
use spirv::{BuiltIn, MemorySemantics, Op as Spv, Scope};

use super::{Lowering, Num};
use crate::Result;
use crate::alu::Alu;
use crate::code::{Op, Query, Transfer, Trim, ZERO};
use crate::module::Instruction;
use crate::module::types::{INT, LONG, Scalar};

impl Lowering<'_> {
    pub(super) fn group(&mut self, instruction: &Instruction) -> Result<Option<Vec<Num>>> {
        use Spv::*;
        let op = instruction.op;
        Ok(Some(match op {
            ControlBarrier => {
                let semantics = self.semantics(instruction, 2)?;
                let (local, global) = (
                    semantics.contains(MemorySemantics::WORKGROUP_MEMORY),
                    semantics.contains(MemorySemantics::CROSS_WORKGROUP_MEMORY),
                );
                let barrier = if self.is_of_subgroup(instruction, 0)? {
                    Op::SubgroupBarrier
                } else {
                    Op::GroupBarrier(Fences { local, global })
                };
                self.emit(barrier, [], []);
                Vec::new()
            }
            SubgroupShuffleINTEL | SubgroupShuffleXorINTEL => {
                let (value, mut from) = (self.operand(instruction, 2)?, self.scalar_operand(instruction, 3)?);
                if op == SubgroupShuffleXorINTEL {
                    let lane = self.ask(BuiltIn::SubgroupLocalInvocationId);
                    from = self.integer(BitwiseXor, lane, from);
                }
                self.exchange(Op::Shuffle, from, &value)
            }
            SubgroupShuffleDownINTEL | SubgroupShuffleUpINTEL => {
                let (lane, delta) =
                    (self.ask(BuiltIn::SubgroupLocalInvocationId), self.scalar_operand(instruction, 4)?);
                let from = if op == SubgroupShuffleDownINTEL {
                    self.integer(IAdd, lane, delta)
                } else {
                    let width = self.ask(BuiltIn::SubgroupMaxSize);
                    let in_second = self.integer(IAdd, lane, width);
                    self.integer(ISub, in_second, delta)
                };
                self.each(instruction, 2, |lowering, [first, second]| {
                    let result = lowering.fresh(first.scalar);
                    for (output, pair) in
                        result.registers().zip([[first.low, second.low], [first.high, second.high]])
                    {
                        lowering.emit(Op::ShufflePair, [output], [from.low, pair[0], pair[1]]);
                    }
                    result
                })?
            }
            SubgroupBlockReadINTEL => {
                let (pointer, scalar) =
                    (self.scalar_operand(instruction, 2)?, self.result_scalar(instruction)?);
                self.emit(
                    Op::CheckBlock { name: "intel_sub_group_block_read", alignment: 4 },
                    [],
                    [pointer.low, pointer.high],
                );
                let places = self.block_places(pointer, scalar, self.result_type(instruction)?.scalars);
                places
                    .into_iter()
                    .flat_map(|place| self.load_numbers(place, scalar, 1, scalar.bytes(), Trim::Nothing))
                    .collect()
            }
            SubgroupBlockWriteINTEL => {
                let (pointer, numbers) =
                    (self.scalar_operand(instruction, 0)?, self.operand(instruction, 1)?);
                self.emit(
                    Op::CheckBlock { name: "intel_sub_group_block_write", alignment: 16 },
                    [],
                    [pointer.low, pointer.high],
                );
                for (place, &number) in self
                    .block_places(pointer, numbers[0].scalar, numbers.len() as u64)
                    .into_iter()
                    .zip(&*numbers)
                {
                    self.store_numbers(place, &[number], number.scalar.bytes());
                }
                Vec::new()
            }
            GroupAsyncCopy => vec![self.copy_together(instruction)?],
            GroupWaitEvents => self.await_copies(instruction).map(|()| Vec::new())?,
            _ => return Ok(None),
        }))
    }

    pub(super) fn is_of_subgroup(&mut self, instruction: &Instruction, scope_at: usize) -> Result<bool> {
        Ok(self.known_operand(instruction, scope_at)? == Some(Scope::Subgroup as u32))
    }

    pub(super) fn ask(&mut self, builtin: BuiltIn) -> Num {
        self.query(Query::Builtin(builtin, 0))
    }

    /// A broadcast or shuffle of each of a value's registers.
    pub(super) fn exchange(&mut self, op: Op, lane: Num, value: &[Num]) -> Vec<Num> {
        let results = Vec::from_iter(value.iter().map(|number| self.fresh(number.scalar)));
        let registers =
            |numbers: &[Num]| Vec::from_iter(numbers.iter().flat_map(|number| number.registers()));
        self.emit(op, registers(&results), [lane.low].into_iter().chain(registers(value)));
        results
    }

    /// Where this lane's elements of a block are: a row of the subgroup for each.
    fn block_places(&mut self, pointer: Num, scalar: Scalar, count: u64) -> Vec<Num> {
        let (lane, width) =
            (self.ask(BuiltIn::SubgroupLocalInvocationId), self.ask(BuiltIn::SubgroupMaxSize));
        let place = |row| {
            let row = self.constant(row as u32);
            let index = self.alu(Alu::MulAdd, [row, width.low, lane.low]);
            self.offset(pointer, Num::word(LONG, index), scalar.bytes())
        };
        (0..count).map(place).collect()
    }

    /// `for (index = first; index < end; index += step) body`
    pub(super) fn count_up(&mut self, [first, end, step]: [Num; 3], body: impl FnOnce(&mut Self, Num)) {
        let counter = self.fresh(INT);
        self.assign(&[counter], &[first]);
        self.repeat_while(
            |lowering| lowering.integer(Spv::ULessThan, counter, end),
            |lowering| {
                body(lowering, Num::word(LONG, counter.low));
                let next = lowering.integer(Spv::IAdd, counter, step);
                lowering.assign(&[counter], &[next]);
            },
        );
    }

    /// The work-items share out the elements and copy them at once. Each takes its neighbour's, so that a
    /// missing barrier before the copy shows as a race even where an item wrote only its own element.
    fn copy_together(&mut self, instruction: &Instruction) -> Result<Num> {
        let operands = (3..8).map(|at| self.scalar_operand(instruction, at)).collect::<Result<Vec<_>>>()?;
        let (to, from, count, stride, earlier) =
            (operands[0], operands[1], operands[2], operands[3], operands[4]);
        let event = Num::word(LONG, self.register());
        self.emit(
            Op::BeginCopy,
            [event.low],
            [earlier.low, to.low, to.high, from.low, from.high, count.low, stride.low],
        );

        let pointer_type = self.value(instruction.word(3)?)?.type_id;
        let is_to_local = matches!(
            self.module.type_of(pointer_type)?.kind,
            crate::module::types::Kind::Pointer(spirv::StorageClass::Workgroup, _)
        );
        let element = self.pointee(pointer_type)?;
        let (bytes, unit) = (element.bytes as u32, (element.alignment as u32).min(4));
        let sizes = [0, 1, 2].map(|dimension| self.query(Query::Builtin(BuiltIn::WorkgroupSize, dimension)));
        let items = sizes[1..].iter().fold(sizes[0], |items, &size| self.integer(Spv::IMul, items, size));
        let item = self.ask(BuiltIn::LocalInvocationIndex);
        let neighbour = self.integer_with(Spv::IAdd, item, 1);
        let first = self.integer(Spv::UMod, neighbour, items);
        self.count_up([first, count, items], |lowering, index| {
            let strided = lowering.integer(Spv::IMul, index, stride);
            let indices = if is_to_local { [index, strided] } else { [strided, index] };
            let (to, from) =
                (lowering.offset(to, indices[0], bytes), lowering.offset(from, indices[1], bytes));
            let pieces = lowering.number(INT, (bytes / unit).into());
            lowering.copy_pieces(to, from, pieces, Transfer::plain(unit, Use::Copy));
        });
        Ok(event)
    }

    fn await_copies(&mut self, instruction: &Instruction) -> Result<()> {
        let (count, events) = (self.scalar_operand(instruction, 1)?, self.scalar_operand(instruction, 2)?);
        let one = self.number(INT, 1);
        self.count_up([Num::word(INT, ZERO), count, one], |lowering, index| {
            let place = lowering.offset(events, index, LONG.bytes());
            let event = lowering.load_numbers(place, LONG, 1, LONG.bytes(), Trim::Nothing)[0];
            lowering.emit(Op::AwaitCopy, [], [event.low]);
        });
        self.emit(Op::GroupBarrier(Fences::ALL), [], []);
        Ok(())
    }
}
