//! Device-side enqueue and its events.
//!
//! A kernel and all the blocks that it may enqueue become one [`Code`](crate::code::Code) with several ways
//! in. They share their regions, so a pointer that a block captures means the same to the child.

use skc_sim::enqueue::layout::EVENT_INVALID_HANDLE;
use spirv::{Op as Spv, Word as Id};

use super::{Lowering, Num};
use crate::Result;
use crate::code::{Call, Op, Query, Trim, ZERO};
use crate::module::Instruction;
use crate::module::types::{INT, Kind, LONG, Scalar, Type};

/// A block's size, alignment and function come before what it captures.
const LITERAL_HEADER_BYTES: u32 = 16;
const MAX_LITERAL_BYTES: u32 = 1024;
const RANGE_NUMBERS: usize = 10;
/// Lanes in a child's subgroups. It does not inherit its parent's.
pub const CHILD_WIDTH: u32 = 16;

/// A block that is enqueued somewhere.
#[derive(Clone, Debug)]
pub struct Block {
    function: Id,
    pub name: String,
    /// The words that it captures.
    pub words: usize,
    /// The name and region of each of its local buffers.
    pub locals: Vec<(String, usize)>,
}

impl Lowering<'_> {
    pub(super) fn enqueue(&mut self, instruction: &Instruction) -> Result<Option<Vec<Num>>> {
        let mut call = |call, operands: std::ops::Range<usize>, result: Option<Scalar>| -> Result<Vec<Num>> {
            let inputs =
                operands.map(|at| self.scalar_operand(instruction, at)).collect::<Result<Vec<_>>>()?;
            let output = result.map(|_| self.register());
            self.emit(
                Op::Queue(call),
                output,
                inputs.into_iter().flat_map(|number| [number.low, number.high]),
            );
            Ok(Vec::from_iter(
                output.zip(result).map(|(word, scalar)| self.resized(Num::word(INT, word), scalar, true)),
            ))
        };
        Ok(Some(match instruction.op {
            Spv::CreateUserEvent => call(Call::CreateUserEvent, 0..0, Some(LONG))?,
            Spv::IsValidEvent => call(Call::IsValidEvent, 2..3, Some(Scalar::Bool))?,
            Spv::RetainEvent => call(Call::RetainEvent, 0..1, None)?,
            Spv::ReleaseEvent => call(Call::ReleaseEvent, 0..1, None)?,
            Spv::SetUserEventStatus => call(Call::SetUserEventStatus, 0..2, None)?,
            Spv::CaptureEventProfilingInfo => call(Call::CaptureProfiling, 0..3, None)?,
            Spv::GetDefaultQueue => vec![self.number(LONG, 1)],
            Spv::GetKernelWorkGroupSize => vec![self.number(INT, skc_sim::MAX_GROUP_ITEMS.into())],
            Spv::GetKernelPreferredWorkGroupSizeMultiple | Spv::GetKernelNDrangeMaxSubGroupSize => {
                vec![self.number(INT, CHILD_WIDTH.into())]
            }
            Spv::BuildNDRange => {
                let [global, local, offset] = [
                    self.operand(instruction, 2)?,
                    self.operand(instruction, 3)?,
                    self.operand(instruction, 4)?,
                ];
                let padded = |sizes: &[Num]| {
                    [0, 1, 2].map(|at| sizes.get(at).copied().unwrap_or(Num::word(LONG, ZERO)))
                };
                [
                    &[self.number(INT, global.len() as u64)][..],
                    &padded(&offset),
                    &padded(&global),
                    &padded(&local),
                ]
                .concat()
            }
            Spv::EnqueueMarker => {
                let queue = self.scalar_operand(instruction, 2)?;
                vec![self.submit(instruction, 3, None, vec![queue])?]
            }
            Spv::EnqueueKernel => vec![self.enqueue_kernel(instruction)?],
            _ => return Ok(None),
        }))
    }

    fn enqueue_kernel(&mut self, instruction: &Instruction) -> Result<Num> {
        let mut inputs = vec![self.scalar_operand(instruction, 2)?, self.scalar_operand(instruction, 3)?];
        let range = self.value(instruction.word(4)?)?;
        inputs.extend(match range.numbers[..] {
            [pointer] => self.load(pointer, &*self.pointee(range.type_id)?, None)?,
            ref numbers => numbers.to_vec(),
        });
        if inputs.len() != 2 + RANGE_NUMBERS {
            return Err(invalid!("an enqueue's range is no ndrange_t"));
        }
        // The translator passes each local size through a pointer to it.
        for &id in instruction.rest(12) {
            let size = self.value(id)?;
            let numbers = match self.pointee(size.type_id) {
                Ok(of) => self.load(size.numbers[0], &of, None)?,
                Err(_) => size.numbers.to_vec(),
            };
            inputs.push(*numbers.first().ok_or_else(|| invalid!("a local size is empty"))?);
        }
        let (literal, bytes) = (self.scalar_operand(instruction, 9)?, self.known_operand(instruction, 10)?);
        let bytes = bytes
            .filter(|&bytes| bytes <= MAX_LITERAL_BYTES)
            .ok_or_else(|| unsupported!("blocks of over {MAX_LITERAL_BYTES} bytes"))?;
        let captured = self.captured_words(literal, bytes.saturating_sub(LITERAL_HEADER_BYTES));
        let block = self.block_number(instruction.word(8)?, captured.len(), instruction.rest(12).len())?;
        inputs.extend(captured);
        inputs.extend(self.check_captures(literal)?);
        self.submit(instruction, 5, Some(block), inputs)
    }

    fn captured_words(&mut self, literal: Num, bytes: u32) -> Vec<Num> {
        let (start, tail) = (
            self.advanced(literal, LITERAL_HEADER_BYTES),
            self.advanced(literal, LITERAL_HEADER_BYTES + bytes / 4 * 4),
        );
        let mut words =
            if bytes >= 4 { self.load_numbers(start, INT, bytes / 4, 4, Trim::Nothing) } else { Vec::new() };
        if !bytes.is_multiple_of(4) {
            let last = self.load_numbers(tail, Scalar::Int(8), bytes % 4, 1, Trim::Nothing);
            words.extend(self.recut(&last, INT));
        }
        words
    }

    /// Requires the captured numbers to be defined, and returns the captured pointers. Structs may have padding.
    fn check_captures(&mut self, literal: Num) -> Result<Vec<Num>> {
        let of = self
            .code
            .addresses
            .get(&literal.high)
            .and_then(|region| self.variable_types.get(region))
            .cloned();
        let Some(Type { kind: Kind::Struct(members), .. }) = of.as_deref() else { return Ok(Vec::new()) };
        let mut pointers = Vec::new();
        for (offset, member) in members.iter().filter(|(offset, _)| *offset >= LITERAL_HEADER_BYTES.into()) {
            if let Kind::Scalar(_) | Kind::Pointer(..) = member.kind {
                let place = self.advanced(literal, *offset as u32);
                let number = self.load(place, member, Some(1))?[0];
                self.emit(Op::RequireDefined("a captured value"), [], number.registers());
                pointers.extend(matches!(member.kind, Kind::Pointer(..)).then_some(number));
            }
        }
        Ok(pointers)
    }

    fn block_number(&mut self, function: Id, words: usize, locals: usize) -> Result<usize> {
        let takes = self.module.functions.get(&function).map(|function| function.parameters.len());
        let known = self.blocks.iter().position(|block| block.function == function);
        if takes != Some(1 + locals) || known.is_some_and(|known| self.blocks[known].words != words) {
            return Err(invalid!("an enqueue does not fit its block"));
        }
        Ok(known.unwrap_or_else(|| {
            let name = self
                .module
                .name_of(function)
                .unwrap_or("block")
                .trim_start_matches('_')
                .trim_end_matches("_kernel")
                .into();
            self.blocks.push(Block { function, name, words, locals: Vec::new() });
            self.blocks.len() - 1
        }))
    }

    /// Enqueues a block or a marker. The operands from `events_at` on are the wait list's length, the list and
    /// the place for the new event.
    fn submit(
        &mut self,
        instruction: &Instruction,
        events_at: usize,
        block: Option<usize>,
        rest: Vec<Num>,
    ) -> Result<Num> {
        let events = (events_at..events_at + 3)
            .map(|at| self.scalar_operand(instruction, at))
            .collect::<Result<Vec<_>>>()?;
        let (status, event, place) = (self.fresh(INT), self.fresh(INT), events[2]);
        let inputs = events.into_iter().chain(rest).flat_map(|number| [number.low, number.high]);
        self.emit(Op::Queue(Call::Enqueue { block, is_read: true }), [status.low, event.low], inputs);
        if self.known_number(place) != Some(0) {
            // With its sign extended, an invalid handle is `CLK_NULL_EVENT`.
            const { assert!(EVENT_INVALID_HANDLE == u32::MAX) };
            let (is_wanted, event) =
                (self.integer_with(Spv::INotEqual, place, 0), self.resized(event, LONG, true));
            self.when(is_wanted, |lowering| lowering.store_numbers(place, &[event], LONG.bytes()));
        }
        Ok(status)
    }

    /// Appends each block's body, and a way to each from the start.
    pub(super) fn lower_blocks(&mut self) -> Result<()> {
        if self.blocks.is_empty() {
            return Ok(());
        }
        let (entry, [parent, mut others]) = (self.query(Query::Entry), [self.label(), self.label()]);
        self.emit(Op::Branch(others, parent), [], [entry.low]);
        self.control(Op::Label(parent));
        self.code.steps.rotate_right(2);
        let mut number = 0;
        // A block's body may add more.
        while number < self.blocks.len() {
            self.control(Op::Label(others));
            let (is_this, body) = (self.integer_with(Spv::IEqual, entry, number as u64 + 1), self.label());
            others = self.label();
            self.emit(Op::Branch(body, others), [], [is_this.low]);
            self.control(Op::Label(body));
            self.lower_block(number)?;
            number += 1;
        }
        self.control(Op::Label(others));
        self.control(Op::End);
        Ok(())
    }

    fn lower_block(&mut self, number: usize) -> Result<()> {
        let Block { function, words, .. } = self.blocks[number];
        let parameters = &self.module.functions[&function].parameters;
        let word = Type::new(Kind::Scalar(INT))?;
        let literal = self.private(
            0,
            Type::new(Kind::Array(word.into(), u64::from(LITERAL_HEADER_BYTES / 4) + words as u64))?.into(),
        )?;
        for at in 0..words {
            let (captured, place) =
                (self.fresh(INT), self.advanced(literal, LITERAL_HEADER_BYTES + 4 * at as u32));
            self.emit(Op::Query(Query::Captured(at)), [captured.low], []);
            self.store_numbers(place, &[captured], 4);
        }
        let mut arguments = vec![self.typed(parameters[0][0], vec![literal])?];
        for &[type_id, _] in &parameters[1..] {
            let locals = &mut self.blocks[number].locals;
            locals.push((format!("local{}", locals.len()), self.code.regions.len()));
            let pointer = self.unsized_local()?;
            arguments.push(self.typed(type_id, vec![pointer])?);
        }
        self.kernel(function, arguments)
    }
}
