//! Private variables that are reached through pointers. Their cells are registers.

use skc_sim::interpreted::{Register, Taint, Vectors};
use skc_sim::{Kind, lanes_of};

use super::memory::Action;
use super::packed::Packed;
use super::{Subgroup, lanes_where};
use crate::code::{Op, Reg, Variable};

impl<const N: usize> Subgroup<'_, N> {
    /// A load or store of whole cells, if all lanes name the same ones.
    #[inline(always)]
    pub(super) fn move_cells(&mut self, simd: impl Vectors, packed: &Packed) -> Option<()> {
        let (step, variable) = (self.step(), self.executable.code.variable(packed.constants[1] as usize)?);
        let (Op::Load(transfer) | Op::Store(transfer)) = step.op else { return None };
        let (offsets, values) = (self.words(step.inputs[0]), &step.inputs[2..]);
        let offset = offsets[self.active.trailing_zeros() as usize % N];
        let is_uniform =
            self.points_as_expected(simd, packed) && !simd.holding(*offsets, offset) & self.active == 0;
        if !is_uniform || offset & (transfer.unit - 1) != 0 {
            return None;
        }
        let first = offset.checked_add(transfer.skip)? >> transfer.unit.trailing_zeros();
        let cells = variable.cells.get(first as usize..)?.get(..step.outputs.len() + values.len())?;
        if values.iter().skip(1).any(|value| cells.contains(value)) {
            return None;
        }
        for (&output, &cell) in step.outputs.iter().zip(cells) {
            self.set(output, self.get(cell));
        }
        for (&cell, &value) in cells.iter().zip(values) {
            self.registers[cell as usize] = simd.merge(self.active, *self.words(value), *self.words(cell));
            self.taints.merge(cell, self.active, self.taint(value));
        }
        Some(())
    }

    #[cold]
    pub(super) fn stray_from(&self, variable: &Variable, lanes: u32, offset: i64, action: Action) {
        let (index, len) =
            (offset.div_euclid(variable.element_bytes.into()), variable.bytes / variable.element_bytes);
        let message = format_args!(
            "{} at {}[{index}], in a private array of {len} elements",
            action.name(),
            variable.name
        );
        self.instruction().report(Kind::OutOfBounds, lanes, message);
    }

    /// The lanes whose `bytes` lie within a variable. The others are reported.
    pub(super) fn within(
        &self,
        variable: &Variable,
        offsets: &[u32; N],
        lanes: u32,
        bytes: usize,
        action: Action,
    ) -> u32 {
        let end = (variable.bytes as usize + 1).saturating_sub(bytes) as u32;
        let outside = lanes_where::<N>(|lane| offsets[lane] >= end) & lanes;
        if let Some(lane) = lanes_of(outside).next() {
            self.stray_from(variable, outside, offsets[lane].into(), action);
        }
        lanes & !outside
    }

    #[inline(never)]
    pub(super) fn read_variable(
        &self,
        variable: &Variable,
        offsets: &[u32; N],
        skip: u32,
        unit: u32,
        lanes: u32,
    ) -> Register<N> {
        let mut result = Register { words: [0; N], taint: Taint::none() };
        for_each_part::<N>(
            variable,
            offsets,
            skip,
            unit,
            lanes,
            |Part { cell, lanes, in_cell, in_piece, mask }| {
                let words = self.words(cell);
                lanes_of(lanes).for_each(|lane| {
                    result.words[lane % N] |= (words[lane % N] >> in_cell & mask) << in_piece
                });
                result.taint = result.taint.or(self.taint_in(cell, lanes));
            },
        );
        result
    }

    #[inline(never)]
    pub(super) fn write_variable(
        &mut self,
        variable: &Variable,
        offsets: &[u32; N],
        skip: u32,
        unit: u32,
        lanes: u32,
        value: &Register<N>,
    ) {
        for_each_part::<N>(
            variable,
            offsets,
            skip,
            unit,
            lanes,
            |Part { cell, lanes, in_cell, in_piece, mask }| {
                let words = &mut self.registers[cell as usize];
                for lane in lanes_of(lanes) {
                    words[lane % N] = words[lane % N] & !(mask << in_cell)
                        | (value.words[lane % N] >> in_piece & mask) << in_cell;
                }
                // A cell has one shadow, so it counts as defined once any part of it is.
                let is_whole = mask.count_ones() == 8 * variable.cell_bytes;
                let open = if is_whole { lanes } else { lanes & self.taints[cell].lanes() };
                self.taints.merge(cell, lanes, value.taint.within(open));
            },
        );
    }
}

/// The bits that a piece and a cell have in common, in some lanes.
struct Part {
    cell: Reg,
    lanes: u32,
    in_cell: u32,
    in_piece: u32,
    mask: u32,
}

/// Visits the cells under a piece of a variable, for all lanes at once if they have the same offset.
#[inline(always)]
fn for_each_part<const N: usize>(
    variable: &Variable,
    offsets: &[u32; N],
    skip: u32,
    unit: u32,
    mut rest: u32,
    mut visit: impl FnMut(Part),
) {
    let shift = variable.cell_bytes.trailing_zeros();
    let is_uniform =
        lanes_of(rest).all(|lane| offsets[lane % N] == offsets[rest.trailing_zeros() as usize % N]);
    while let Some(first) = lanes_of(rest).next() {
        let lanes = if is_uniform { rest } else { 1 << first };
        let (start, mut done) = (offsets[first % N] + skip, 0);
        while done < unit {
            let in_cell = (start + done) & (variable.cell_bytes - 1);
            let bytes = (variable.cell_bytes - in_cell).min(unit - done);
            let cell = variable.cells[((start + done) >> shift) as usize];
            visit(Part {
                cell,
                lanes,
                in_cell: 8 * in_cell,
                in_piece: 8 * done,
                mask: u32::MAX >> (32 - 8 * bytes),
            });
            done += bytes;
        }
        rest &= !lanes;
    }
}
