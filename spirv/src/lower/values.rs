//! Operands, constants, and taking composites apart and together.

use std::rc::Rc;
use std::sync::Arc;

use spirv::{Op, Word as Id};

use super::{Lowering, Num, Value};
use crate::Result;
use crate::alu::{Alu, TRUE};
use crate::code::ZERO;
use crate::module::Instruction;
use crate::module::types::{INT, Scalar, Type};

/// How deep calls and constants may nest.
const MAX_NESTING: usize = 64;

impl Lowering<'_> {
    pub(super) fn value(&mut self, id: Id) -> Result<Value> {
        if let Some(value) = self.frame.values.get(&id).or(self.globals.get(&id)) {
            self.work += value.numbers.len();
            return Ok(value.clone());
        }
        let definition =
            self.module.globals.get(&id).ok_or_else(|| invalid!("%{id} is used before it has a value"))?;
        let numbers = self.nested(id, |lowering| lowering.global(definition))?;
        let value = self.typed(definition.word(0)?, numbers)?;
        self.globals.insert(id, value.clone());
        Ok(value)
    }

    pub(super) fn nested<T>(&mut self, id: Id, lower: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting.contains(&id) || self.nesting.len() == MAX_NESTING {
            let name = self.module.name_of(id).unwrap_or("a definition");
            return Err(unsupported!("recursion, or nesting over {MAX_NESTING} deep, as in {name}"));
        }
        self.nesting.push(id);
        let result = lower(self);
        self.nesting.pop();
        result
    }

    /// Makes a value of numbers, which must be what its type says.
    pub(super) fn typed(&mut self, type_id: Id, numbers: Vec<Num>) -> Result<Value> {
        let layout = self.module.type_of(type_id)?.layout()?;
        self.spend(layout.len() + 1)?;
        if !layout
            .iter()
            .map(|(_, scalar)| scalar.bits())
            .eq(numbers.iter().map(|number| number.scalar.bits()))
        {
            return Err(invalid!("a value does not have its declared type, %{type_id}"));
        }
        let numbers = numbers.into_iter().zip(layout).map(|(number, (_, scalar))| Num { scalar, ..number });
        Ok(Value { type_id, numbers: numbers.collect(), bounds: Vec::new() })
    }

    /// The numbers of an operand. There is at least one.
    pub(super) fn operand(&mut self, instruction: &Instruction, at: usize) -> Result<Rc<[Num]>> {
        let numbers = self.value(instruction.word(at)?)?.numbers;
        if numbers.is_empty() {
            Err(invalid!("Op{:?} has an empty operand", instruction.op))
        } else {
            Ok(numbers)
        }
    }

    pub(super) fn scalar_operand(&mut self, instruction: &Instruction, at: usize) -> Result<Num> {
        Ok(self.operand(instruction, at)?[0])
    }

    /// An operand that should be a constant.
    pub(super) fn known_operand(&mut self, instruction: &Instruction, at: usize) -> Result<Option<u32>> {
        self.scalar_operand(instruction, at).map(|number| self.known(number.low))
    }

    pub(super) fn result_type(&self, instruction: &Instruction) -> Result<Arc<Type>> {
        self.module.type_of(instruction.word(0)?)
    }

    /// The type of the result's first number.
    pub(super) fn result_scalar(&self, instruction: &Instruction) -> Result<Scalar> {
        let first = self.result_type(instruction)?.layout()?.first().copied();
        first.map(|(_, scalar)| scalar).ok_or_else(|| invalid!("Op{:?} has an empty result", instruction.op))
    }

    /// Combines `K` operands, from the one at `first` on, element by element. A scalar serves every element.
    pub(super) fn each<const K: usize>(
        &mut self,
        instruction: &Instruction,
        first: usize,
        mut combine: impl FnMut(&mut Self, [Num; K]) -> Num,
    ) -> Result<Vec<Num>> {
        let operands =
            (first..first + K).map(|at| self.operand(instruction, at)).collect::<Result<Vec<_>>>()?;
        let len = operands.iter().map(|operand| operand.len()).max().unwrap_or(0);
        Ok((0..len)
            .map(|element| {
                combine(self, std::array::from_fn(|at| operands[at][element % operands[at].len()]))
            })
            .collect())
    }

    pub(super) fn filled(
        &mut self,
        type_id: Id,
        mut make: impl FnMut(&mut Self, Scalar) -> Num,
    ) -> Result<Vec<Num>> {
        Ok(self
            .module
            .type_of(type_id)?
            .layout()?
            .into_iter()
            .map(|(_, scalar)| make(self, scalar))
            .collect())
    }

    fn global(&mut self, definition: &Instruction) -> Result<Vec<Num>> {
        Ok(match definition.op {
            Op::Constant | Op::SpecConstant => {
                vec![self.number(self.result_scalar(definition)?, self.module.literal(definition.word(1)?)?)]
            }
            Op::ConstantTrue | Op::SpecConstantTrue => vec![self.number(Scalar::Bool, TRUE.into())],
            Op::ConstantFalse | Op::SpecConstantFalse | Op::ConstantNull => {
                self.filled(definition.word(0)?, |_, scalar| Num::word(scalar, ZERO))?
            }
            Op::Variable => vec![self.program_variable(definition)?],
            Op::ConstantSampler => return Err(unsupported!("samplers and images")),
            Op::SpecConstantOp => {
                let op = Op::from_u32(definition.word(2)?)
                    .ok_or_else(|| invalid!("an unknown opcode in a constant"))?;
                let (words, steps) =
                    ([&definition.words[..2], definition.rest(3)].concat().into(), self.code.steps.len());
                let numbers = self.instruction(&Instruction { op, words, line: None })?;
                // What could not be folded has to be there wherever the constant is used.
                let unfolded = Vec::from_iter(self.code.steps.drain(steps..));
                if !unfolded.iter().all(|step| step.op.is_pure()) {
                    return Err(invalid!("Op{op:?} is not constant"));
                }
                self.queries.extend(unfolded);
                numbers
            }
            _ => self.instruction(definition)?,
        })
    }

    pub(super) fn composite(&mut self, instruction: &Instruction) -> Result<Option<Vec<Num>>> {
        Ok(Some(match instruction.op {
            Op::Undef => {
                self.filled(instruction.word(0)?, |lowering, scalar| Num::word(scalar, lowering.filler))?
            }
            Op::CopyObject | Op::ExpectKHR => self.value(instruction.word(2)?)?.numbers.to_vec(),
            Op::CompositeConstruct | Op::ConstantComposite | Op::SpecConstantComposite => {
                let mut numbers = Vec::new();
                for &part in instruction.rest(2) {
                    numbers.extend(&*self.value(part)?.numbers);
                    self.spend(0)?;
                }
                numbers
            }
            Op::CompositeExtract => {
                let whole = self.value(instruction.word(2)?)?;
                whole.numbers[self.part_of(&whole, instruction.rest(3))?].to_vec()
            }
            Op::CompositeInsert => {
                let (part, whole) = (self.value(instruction.word(2)?)?, self.value(instruction.word(3)?)?);
                let mut numbers = whole.numbers.to_vec();
                numbers.splice(self.part_of(&whole, instruction.rest(4))?, part.numbers.iter().copied());
                numbers
            }
            Op::VectorShuffle => {
                let both = [self.operand(instruction, 2)?, self.operand(instruction, 3)?].concat();
                let unused = Num::word(both[0].scalar, self.filler);
                instruction
                    .rest(4)
                    .iter()
                    .map(|&at| both.get(at as usize).copied().unwrap_or(unused))
                    .collect()
            }
            Op::VectorExtractDynamic => {
                let (vector, index) = (self.operand(instruction, 2)?, self.scalar_operand(instruction, 3)?);
                vec![self.pick(&vector, index)]
            }
            Op::VectorInsertDynamic => {
                let (new, index) =
                    (self.scalar_operand(instruction, 3)?, self.scalar_operand(instruction, 4)?);
                let vector = self.operand(instruction, 2)?;
                (0..).zip(&*vector).map(|(at, &old)| self.if_index_is(index, at, new, old)).collect()
            }
            Op::Select => self
                .each(instruction, 2, |lowering, [condition, yes, no]| lowering.select(condition, yes, no))?,
            Op::Bitcast => self
                .operand(instruction, 2)
                .and_then(|from| Ok(self.recut(&from, self.result_scalar(instruction)?)))?,
            _ => return Ok(None),
        }))
    }

    /// Where among a value's numbers a member lies.
    fn part_of(&self, whole: &Value, path: &[u32]) -> Result<std::ops::Range<usize>> {
        let (mut first, mut part) = (0, self.module.type_of(whole.type_id)?);
        for &index in path {
            let (_, before, member) = part.member(index)?;
            (first, part) = (first + before as usize, member);
        }
        Ok(first..first + part.scalars as usize)
    }

    pub(super) fn select(&mut self, condition: Num, yes: Num, no: Num) -> Num {
        let low = self.alu(Alu::Select, [condition.low, yes.low, no.low]);
        Num {
            low,
            high: if yes.is_wide() {
                self.alu(Alu::Select, [condition.low, yes.high, no.high])
            } else {
                ZERO
            },
            ..yes
        }
    }

    fn if_index_is(&mut self, index: Num, at: u32, yes: Num, no: Num) -> Num {
        let is_there = self.with_constant(Alu::Equal, index.low, at);
        self.select(Num::word(Scalar::Bool, is_there), yes, no)
    }

    /// `vector[index]`, or zero.
    pub(super) fn pick(&mut self, vector: &[Num], index: Num) -> Num {
        (0..).zip(vector).fold(Num::word(vector[0].scalar, ZERO), |others, (at, &element)| {
            self.if_index_is(index, at, element, others)
        })
    }

    /// The same bits, lowest first, as numbers of another size.
    pub(super) fn recut(&mut self, numbers: &[Num], to: Scalar) -> Vec<Num> {
        let (from_bits, to_bits) = (numbers.first().map_or(32, |first| first.scalar.bits()), to.bits());
        if from_bits == to_bits {
            return numbers.iter().map(|&number| Num { scalar: to, ..number }).collect();
        }
        let (from_bits, piece_bits) = (from_bits.min(32), to_bits.min(32));
        let (old, mut pieces) =
            (Vec::from_iter(numbers.iter().flat_map(|number| number.registers())), Vec::new());
        for parts in old.chunks((piece_bits / from_bits).max(1) as usize) {
            let mut whole = parts[0];
            for (at, &part) in (1..).zip(&parts[1..]) {
                let shifted = self.with_constant(Alu::Shl, part, at * from_bits);
                whole = self.alu(Alu::Or, [whole, shifted]);
            }
            for at in 0..(from_bits / piece_bits).max(1) {
                let shifted = self.with_constant(Alu::Shr, whole, at * piece_bits);
                pieces.push(self.narrowed(if from_bits > piece_bits { to } else { INT }, shifted).low);
            }
        }
        let number =
            |words: &[u32]| Num { scalar: to, low: words[0], high: words.get(1).copied().unwrap_or(ZERO) };
        pieces.chunks(to_bits.div_ceil(32) as usize).map(number).collect()
    }
}
