//! Pointers, loads, stores and copies.

use std::sync::Arc;

use skc_sim::ParameterKind;
use skc_sim::interpreted::Use;
use spirv::{MemoryAccess, MemorySemantics, Op as Spv, StorageClass};

use super::{Lowering, Num};
use crate::Result;
use crate::alu::Alu;
use crate::code::{Op, Reg, Region, Transfer, Trim, ZERO, alignment_at};
use crate::module::Instruction;
use crate::module::types::{INT, Kind, LONG, Scalar, Type};

/// Longer copies run as loops.
const MAX_UNROLLED_PIECES: u64 = 64;

/// A step of an access chain: an index, its stride, and the length of its array if it has one.
type Link = (Num, u32, Option<u32>);

/// The alignment that the memory operands from `at` on promise.
fn alignment(instruction: &Instruction, at: usize) -> Option<u32> {
    let &[flags, alignment, ..] = instruction.rest(at) else { return None };
    (flags & MemoryAccess::ALIGNED.bits() != 0 && alignment.is_power_of_two()).then_some(alignment)
}

/// Splits a layout into runs of equal numbers that lie side by side.
fn runs(layout: &[(u32, Scalar)]) -> impl Iterator<Item = &[(u32, Scalar)]> {
    layout.chunk_by(|a, b| a.1 == b.1 && a.0 + a.1.bytes() == b.0)
}

impl Lowering<'_> {
    pub(super) fn memory(&mut self, instruction: &Instruction) -> Result<Option<Vec<Num>>> {
        Ok(Some(match instruction.op {
            Spv::Variable => vec![self.function_variable(instruction)?],
            Spv::AccessChain
            | Spv::InBoundsAccessChain
            | Spv::PtrAccessChain
            | Spv::InBoundsPtrAccessChain => {
                let mut pointer = self.scalar_operand(instruction, 2)?;
                for (index, stride, _) in self.chain(instruction)? {
                    pointer = self.offset(pointer, index, stride);
                }
                vec![pointer]
            }
            Spv::PtrCastToGeneric | Spv::GenericCastToPtr => self.operand(instruction, 2)?.to_vec(),
            Spv::GenericCastToPtrExplicit => {
                let (pointer, class) = (self.scalar_operand(instruction, 2)?, instruction.word(3)?);
                let space =
                    StorageClass::from_u32(class).ok_or_else(|| invalid!("an unknown storage class"))?;
                let is_there = self.points_into(pointer, space);
                vec![self.select(is_there, pointer, Num::word(LONG, ZERO))]
            }
            Spv::GenericPtrMemSemantics => {
                let pointer = self.scalar_operand(instruction, 2)?;
                let is_local = self.points_into(pointer, StorageClass::Workgroup);
                let [local, global] =
                    [MemorySemantics::WORKGROUP_MEMORY, MemorySemantics::CROSS_WORKGROUP_MEMORY]
                        .map(|memory| self.number(INT, memory.bits().into()));
                vec![self.select(is_local, local, global)]
            }
            Spv::PtrDiff => {
                let pointer_type = self.value(instruction.word(2)?)?.type_id;
                let stride = self.pointee(pointer_type)?.bytes;
                self.each(instruction, 2, |lowering, [a, b]| {
                    let bytes = lowering.integer(Spv::ISub, a, b);
                    lowering.integer_with(Spv::SDiv, bytes, stride)
                })?
            }
            Spv::Load => match self.frame.aliases.get(&instruction.word(2)?) {
                Some(Some(value)) => value.numbers.to_vec(),
                // It is read before it is set after all.
                Some(None) => {
                    let id = instruction.word(2)?;
                    self.frame.aliases.remove(&id);
                    let words = [self.value(id)?.type_id, id];
                    let pointer = self.function_variable(&Instruction {
                        op: Spv::Variable,
                        words: words[..].into(),
                        line: None,
                    })?;
                    let value = self.typed(words[0], vec![pointer])?;
                    self.frame.values.insert(id, value);
                    return self.memory(instruction);
                }
                None => {
                    let pointer = self.checked_pointer(instruction, 2)?;
                    self.load(pointer, &*self.result_type(instruction)?, alignment(instruction, 3))?
                }
            },
            Spv::Store => {
                let value = self.value(instruction.word(1)?)?;
                if let Some(alias) = self.frame.aliases.get_mut(&instruction.word(0)?) {
                    *alias = Some(value);
                } else {
                    let (pointer, of) =
                        (self.checked_pointer(instruction, 0)?, self.module.type_of(value.type_id)?);
                    self.store(pointer, &of, &value.numbers, alignment(instruction, 2))?;
                }
                Vec::new()
            }
            Spv::CopyMemory | Spv::CopyMemorySized => {
                let (to, from) = (self.scalar_operand(instruction, 0)?, self.scalar_operand(instruction, 1)?);
                let (bytes, alignment) = if instruction.op == Spv::CopyMemory {
                    let pointer_type = self.value(instruction.word(0)?)?.type_id;
                    (self.number(LONG, self.pointee(pointer_type)?.bytes), alignment(instruction, 2))
                } else {
                    let of_source = alignment(instruction, 5).unwrap_or(u32::MAX);
                    (
                        self.scalar_operand(instruction, 2)?,
                        alignment(instruction, 3).map(|it| it.min(of_source)),
                    )
                };
                self.copy_memory(to, from, bytes, alignment.unwrap_or(1));
                Vec::new()
            }
            _ => return Ok(None),
        }))
    }

    fn points_into(&mut self, pointer: Num, space: StorageClass) -> Num {
        let answer = self.fresh(Scalar::Bool);
        self.emit(Op::PointsInto(space), [answer.low], [pointer.low, pointer.high]);
        answer
    }

    /// The steps of an access chain.
    ///
    /// llvm-spirv 19 leaves out the cast of a variable to bytes, or to its first member, ahead of a constant
    /// chain. So the base counts as the outermost of these types that leads to the result's.
    fn chain(&mut self, instruction: &Instruction) -> Result<Vec<Link>> {
        let pointer_type = self.value(instruction.word(2)?)?.type_id;
        let (base, result) = (self.pointee(pointer_type)?, self.pointee(instruction.word(0)?)?);
        let inner = std::iter::successors(Some(base.clone()), |outer| Some(outer.member(0).ok()?.2));
        for start in inner.chain([result.clone()]) {
            if let Ok((links, end)) = self.chain_from(start, instruction)
                && Arc::ptr_eq(&end, &result)
            {
                return Ok(links);
            }
        }
        Ok(self.chain_from(base, instruction)?.0)
    }

    /// With the type at their end.
    fn chain_from(&mut self, mut at: Arc<Type>, instruction: &Instruction) -> Result<(Vec<Link>, Arc<Type>)> {
        let mut steps = Vec::new();
        for operand in 3..instruction.words.len() {
            let index = self.scalar_operand(instruction, operand)?;
            match &at.clone().kind {
                _ if operand == 3
                    && matches!(instruction.op, Spv::PtrAccessChain | Spv::InBoundsPtrAccessChain) =>
                {
                    steps.push((index, at.bytes as u32, None));
                }
                Kind::Array(element, len) | Kind::Vector(element, len) => {
                    steps.push((index, element.bytes as u32, u32::try_from(*len).ok()));
                    at = element.clone();
                }
                _ => {
                    let (offset, _, member) = at.member(self.known(index.low).unwrap_or(u32::MAX))?;
                    steps.push((self.number(LONG, offset), 1, None));
                    at = member;
                }
            }
        }
        Ok((steps, at))
    }

    /// The indices that must be within their arrays when an instruction's result is loaded or stored through.
    pub(super) fn bounds_of(&mut self, instruction: &Instruction) -> Result<Vec<(Num, u32)>> {
        match instruction.op {
            Spv::InBoundsAccessChain | Spv::InBoundsPtrAccessChain => {}
            Spv::Bitcast => return Ok(self.value(instruction.word(2)?)?.bounds),
            _ => return Ok(Vec::new()),
        }
        let (base, steps) = (self.value(instruction.word(2)?)?, self.chain(instruction)?);
        // Pointer arithmetic leaves the arrays behind, and a whole variable's own bounds are checked anyway.
        if steps.first().is_some_and(|&(index, _, len)| len.is_none() && self.known_number(index) != Some(0))
        {
            return Ok(Vec::new());
        }
        let is_variable = base.bounds.is_empty()
            && self.region_bytes(base.numbers[0]) == Some(self.pointee(base.type_id)?.bytes);
        let arrays = steps
            .into_iter()
            .skip(if is_variable { 2 } else { 0 })
            .filter_map(|(index, _, len)| Some((index, len?)));
        let unsure = arrays.filter(|&(index, len)| {
            len > 0 && self.known_number(index).is_none_or(|index| index >= len.into())
        });
        Ok(base.bounds.into_iter().chain(unsure).take(8).collect())
    }

    /// The size of the variable that a pointer is known to be the start of.
    fn region_bytes(&self, pointer: Num) -> Option<u64> {
        let (region, 0) = self.known_place(pointer)? else { return None };
        match &self.code.regions[region] {
            Region::Private(variable) => Some(variable.bytes.into()),
            Region::Machine { limit, .. } => Some((*limit).into()),
            Region::Null => None,
        }
    }

    pub(super) fn checked_pointer(&mut self, instruction: &Instruction, at: usize) -> Result<Num> {
        for (index, len) in self.value(instruction.word(at)?)?.bounds {
            let index = self.resized(index, LONG, true);
            self.emit(Op::CheckIndex { len }, [], self.index_registers(index));
        }
        self.scalar_operand(instruction, at)
    }

    /// Without a high word that is only the sign.
    fn index_registers(&self, index: Num) -> impl Iterator<Item = Reg> + use<> {
        index.registers().take(if self.signs.get(&index.high) == Some(&index.low) { 1 } else { 2 })
    }

    /// `pointer + index * stride`, for a signed index.
    pub(super) fn offset(&mut self, pointer: Num, index: Num, stride: u32) -> Num {
        let index = self.resized(index, LONG, true);
        let bytes = self.known_number(index).map(|index| index.wrapping_mul(stride.into()));
        let moved = || u32::try_from(bytes?.wrapping_add(self.known(pointer.low)?.into())).ok();
        match (bytes, moved()) {
            (Some(0), _) => pointer,
            (_, Some(low)) => Num { low: self.constant(low), ..pointer },
            _ => {
                let moved = self.fresh(LONG);
                self.emit(
                    Op::Offset { stride },
                    moved.registers(),
                    [pointer.low, pointer.high].into_iter().chain(self.index_registers(index)),
                );
                moved
            }
        }
    }

    pub(super) fn advanced(&mut self, pointer: Num, bytes: u32) -> Num {
        let bytes = self.number(LONG, bytes.into());
        self.offset(pointer, bytes, 1)
    }

    /// The region and offset of a constant pointer.
    fn known_place(&self, pointer: Num) -> Option<(usize, u32)> {
        Some((*self.code.addresses.get(&pointer.high)?, self.known(pointer.low)?))
    }

    /// The cells that a constant pointer names, if pieces of this size are whole cells.
    fn cells(&self, pointer: Num, unit: u32, count: usize) -> Option<(Vec<Reg>, bool)> {
        let (region, offset) = self.known_place(pointer)?;
        let variable = self.code.variable(region).filter(|it| it.cell_bytes == unit && offset % unit == 0)?;
        Some((variable.cells.get((offset / unit) as usize..)?.get(..count)?.to_vec(), variable.is_built_in))
    }

    /// The bytes that a constant pointer names in constant memory.
    fn constant_bytes(&self, pointer: Num, len: usize) -> Option<&'static [u8]> {
        let (region, offset) = self.known_place(pointer)?;
        let at = self.supplied.binary_search_by_key(&region, |(region, _)| *region).ok()?;
        let ParameterKind::Static { bytes, writable: false } = self.supplied[at].1.kind else { return None };
        bytes.get(offset as usize..)?.get(..len)
    }

    /// The size of the pieces in which to move numbers of this size and alignment.
    fn unit(&self, pointer: Num, bytes: u32, alignment: u32) -> u32 {
        let variable = self.known_place(pointer).and_then(|(region, _)| self.code.variable(region));
        bytes.min(variable.map_or(alignment.min(4), |variable| variable.cell_bytes))
    }

    fn load_pieces(&mut self, pointer: Num, count: usize, transfer: Transfer) -> Vec<Reg> {
        let unit = transfer.unit as usize;
        if let Some((cells, is_built_in)) = self.cells(pointer, transfer.unit, count) {
            return cells
                .into_iter()
                .map(|cell| if is_built_in { cell } else { self.alu(Alu::Copy, [cell]) })
                .collect();
        }
        if let Some(bytes) = self.constant_bytes(pointer, unit * count) {
            return bytes
                .chunks(unit)
                .map(|piece| self.constant(piece.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte))))
                .collect();
        }
        let pieces = Vec::from_iter((0..count).map(|_| self.register()));
        self.emit(Op::Load(transfer), pieces.iter().copied(), [pointer.low, pointer.high]);
        pieces
    }

    fn store_pieces(&mut self, pointer: Num, pieces: Vec<Reg>, transfer: Transfer) {
        match self.cells(pointer, transfer.unit, pieces.len()) {
            Some((cells, false)) => {
                cells.into_iter().zip(pieces).for_each(|(cell, piece)| self.emit(Op::Move, [cell], [piece]))
            }
            _ => self.emit(Op::Store(transfer), [], [pointer.low, pointer.high].into_iter().chain(pieces)),
        }
    }

    fn transfer(&self, pointer: Num, scalar: Scalar, alignment: u32, trim: Trim) -> (Transfer, Scalar) {
        let unit = self.unit(pointer, scalar.bytes(), alignment);
        (
            Transfer { unit, alignment: alignment.max(unit), usage: Use::Value, skip: 0, trim },
            Scalar::Int(8 * unit as u8),
        )
    }

    pub(super) fn load_numbers(
        &mut self,
        pointer: Num,
        scalar: Scalar,
        count: u32,
        alignment: u32,
        trim: Trim,
    ) -> Vec<Num> {
        let (transfer, piece) = self.transfer(pointer, scalar, alignment, trim);
        let pieces = self.load_pieces(pointer, (count * scalar.bytes() / transfer.unit) as usize, transfer);
        self.recut(&Vec::from_iter(pieces.into_iter().map(|register| Num::word(piece, register))), scalar)
    }

    pub(super) fn store_numbers(&mut self, pointer: Num, numbers: &[Num], alignment: u32) {
        let (transfer, piece) = self.transfer(pointer, numbers[0].scalar, alignment, Trim::Nothing);
        let pieces = self.recut(numbers, piece).into_iter().map(|piece| piece.low).collect();
        self.store_pieces(pointer, pieces, transfer);
    }

    pub(super) fn load(&mut self, pointer: Num, of: &Type, alignment: Option<u32>) -> Result<Vec<Num>> {
        let (is_vector, mut numbers) = (matches!(of.kind, Kind::Vector(..)), Vec::new());
        for run in runs(&of.layout()?) {
            let (offset, scalar) = run[0];
            let (at, alignment) = (
                self.advanced(pointer, offset),
                alignment_at(alignment.unwrap_or(of.alignment as u32), offset),
            );
            numbers.extend(self.load_numbers(
                at,
                scalar,
                run.len() as u32,
                alignment,
                if is_vector { Trim::Ends } else { Trim::Nothing },
            ));
        }
        if is_vector {
            self.frame.last_vector = Some((pointer, numbers.clone(), self.code.steps.len()));
        }
        Ok(numbers)
    }

    pub(super) fn store(
        &mut self,
        pointer: Num,
        of: &Type,
        numbers: &[Num],
        alignment: Option<u32>,
    ) -> Result<()> {
        let (old, filler) = (self.elements_just_loaded(pointer, numbers), self.filler);
        let is_new = |at: usize| {
            old.get(at) != Some(&numbers[at]) && !(numbers[at].low == filler && numbers.len() > 1)
        };
        let parts = of.layout()?.into_iter().zip(numbers).enumerate().filter(|&(at, _)| is_new(at));
        let (layout, mut numbers): (Vec<_>, Vec<Num>) =
            parts.map(|(_, (place, number))| (place, *number)).unzip();
        for run in runs(&layout) {
            let (at, rest) = (self.advanced(pointer, run[0].0), numbers.split_off(run.len()));
            self.store_numbers(
                at,
                &numbers,
                alignment_at(alignment.unwrap_or(of.alignment as u32), run[0].0),
            );
            numbers = rest;
        }
        Ok(())
    }

    /// To set some elements of a vector, the compiler loads it and stores it whole. If this store is such a
    /// one, returns what was loaded, and lets that load go.
    fn elements_just_loaded(&mut self, pointer: Num, numbers: &[Num]) -> Vec<Num> {
        let Some((from, old, since)) = self.frame.last_vector.take() else { return Vec::new() };
        let (before, after) = self.code.steps.split_at_mut(since);
        if from != pointer || old == numbers || !after.iter().all(|step| step.op.is_pure()) {
            return Vec::new();
        }
        if let Some(step) = before.iter_mut().rfind(|step| !step.op.is_pure())
            && let Op::Load(transfer) = &mut step.op
            && step.inputs[..] == [pointer.low, pointer.high]
        {
            transfer.trim = Trim::All;
        }
        old
    }

    pub(super) fn copy_memory(&mut self, to: Num, from: Num, bytes: Num, alignment: u32) {
        let known = self.known_number(bytes);
        let largest = known.map_or(1, |bytes| alignment_at(4, bytes as u32));
        let unit = self.unit(to, largest, alignment).min(self.unit(from, largest, alignment));
        let transfer = Transfer::plain(unit, Use::Copy);
        match known.map(|bytes| bytes / u64::from(unit)) {
            Some(0) => {}
            Some(count @ ..=MAX_UNROLLED_PIECES) => {
                let pieces = self.load_pieces(from, count as usize, transfer);
                self.store_pieces(to, pieces, transfer);
            }
            _ => {
                let count = self.integer_with(Spv::UDiv, bytes, unit.into());
                self.copy_pieces(to, from, count, transfer);
            }
        }
    }

    pub(super) fn copy_pieces(&mut self, to: Num, from: Num, count: Num, transfer: Transfer) {
        self.emit(Op::CopyMemory(transfer), [], [to.low, to.high, from.low, from.high, count.low]);
    }
}
