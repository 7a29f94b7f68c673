//! Following undefined values through registers.

use std::ops::{ControlFlow, Index};

use skc_sim::Cause;
use skc_sim::interpreted::{Register, Taint, Tracked, Vectors};

use super::packed::Packed;
use super::{Subgroup, lanes_where};
use crate::alu::{Alu, TRUE};
use crate::code::{Op, Reg};

/// In a taint's origins: the other bits are the region of a variable that nothing has set. It becomes one of
/// the machine's origins only if it is read, for the machine has room for few.
const UNSET: u32 = 1 << 31;

/// Each register's taint. Many subgroups never meet an undefined value, and until then these cost nothing.
pub struct Taints<'a> {
    all: &'a mut [Tracked],
    is_checked: bool,
    is_tracking: bool,
}

impl<'a> Taints<'a> {
    /// All must be defined.
    pub fn new(all: &'a mut [Tracked], is_checked: bool) -> Self {
        Self { all, is_checked, is_tracking: false }
    }

    pub fn clear(self) {
        if self.is_tracking {
            self.all.fill(Taint::none());
        }
    }

    #[inline(always)]
    pub fn set(&mut self, register: Reg, taint: Tracked) {
        if taint.lanes() != 0 {
            self.is_tracking = self.is_checked;
        }
        if self.is_tracking {
            self.all[register as usize] = taint;
        }
    }

    /// Changes a cell's taint in some lanes, to which `new` is confined.
    #[inline(always)]
    pub fn merge(&mut self, cell: Reg, lanes: u32, new: Tracked) {
        let old = self[cell].within(!lanes);
        let origins = if new.lanes() == 0 { old.origins() } else { new.origins() };
        self.set(cell, Taint::new(old.lanes() | new.lanes(), origins));
    }

    #[inline(always)]
    pub fn is_any_undefined(&self, registers: &[Reg], lanes: u32) -> bool {
        self.is_tracking
            && registers.iter().fold(0, |all, &register| all | self[register].lanes()) & lanes != 0
    }

    /// If a step's inputs are defined in these lanes, makes its outputs so. Returns whether they were.
    #[inline(always)]
    pub fn pass_defined(&mut self, step: &Packed, lanes: u32) -> bool {
        if !self.is_tracking {
            return true;
        }
        if self.is_any_undefined(&step.inputs, lanes) {
            return false;
        }
        for output in step.outputs {
            self.all[output as usize] = Taint::new(self[output].lanes() & !lanes, self[output].origins());
        }
        true
    }
}

impl Index<Reg> for Taints<'_> {
    type Output = Tracked;

    #[inline(always)]
    fn index(&self, register: Reg) -> &Tracked {
        &self.all[register as usize]
    }
}

impl<const N: usize> Subgroup<'_, N> {
    #[inline(always)]
    pub(super) fn declare(&mut self, _: impl Vectors, region: usize) {
        let taint = Taint::new(self.active, UNSET | region as u32);
        for &cell in &self.step().outputs {
            self.set(cell, Register { words: [0; N], taint });
        }
    }

    /// For a step with an undefined input. Where it does not break off, the step's words are still to be computed.
    #[cold]
    #[inline(never)]
    pub(super) fn follow_undefined(&mut self) -> ControlFlow<()> {
        let step = self.step();
        match step.op {
            Op::Alu(_) => self.taints.set(step.outputs[0], self.undefined_result(&step.inputs)),
            Op::Move => self.taints.merge(step.outputs[0], self.active, self.taint(step.inputs[0])),
            Op::Apply(_) => {}
            Op::Branch(..) => self.require_defined(&step.inputs, "a branch's condition"),
            _ => {
                self.other();
                return ControlFlow::Break(());
            }
        }
        ControlFlow::Continue(())
    }

    /// A register's taint in the active lanes.
    #[inline(always)]
    pub(super) fn taint(&self, register: Reg) -> Tracked {
        self.taint_in(register, self.active)
    }

    #[inline(always)]
    pub(super) fn taint_in(&self, register: Reg, lanes: u32) -> Tracked {
        let taint = self.taints[register];
        if taint.lanes() & lanes == 0 { Taint::none() } else { self.with_origin(taint.within(lanes)) }
    }

    #[cold]
    fn with_origin(&self, taint: Tracked) -> Tracked {
        let region = (taint.origins() & UNSET != 0).then_some((taint.origins() & !UNSET) as usize);
        match region.and_then(|region| self.executable.code.variable(region)) {
            Some(variable) => self.instruction().undefined(taint.lanes(), Cause::Unset(variable.name)),
            None => taint,
        }
    }

    #[cold]
    #[inline(never)]
    fn joint_taint(&self, registers: &[Reg]) -> Tracked {
        registers.iter().fold(Taint::none(), |all, &register| self.taint(register).or(all))
    }

    #[inline(always)]
    pub(super) fn require_defined(&self, registers: &[Reg], role: &'static str) {
        if self.taints.is_any_undefined(registers, self.active) {
            self.instruction().require_defined(self.joint_taint(registers), role);
        }
    }

    /// The taint of what the current step computes from these.
    #[inline(always)]
    pub(super) fn result_taint(&self, inputs: &[Reg]) -> Tracked {
        if self.taints.is_any_undefined(inputs, self.active) {
            self.joint_taint(inputs)
        } else {
            Taint::none()
        }
    }

    /// An undefined operand does no harm where the other one decides the result.
    fn undefined_result(&self, inputs: &[Reg]) -> Tracked {
        let surely = |at: usize, word| {
            lanes_where::<N>(|lane| self.words(inputs[at])[lane] == word) & !self.taints[inputs[at]].lanes()
        };
        let unless = |at: usize, lanes: u32| self.taint_in(inputs[at], self.active & !lanes);
        match self.step().op {
            Op::Alu(Alu::Select) => unless(0, 0).or(unless(1, surely(0, 0))).or(unless(2, surely(0, TRUE))),
            Op::Alu(Alu::And) => unless(0, surely(1, 0)).or(unless(1, surely(0, 0))),
            Op::Alu(Alu::Or) => unless(0, surely(1, TRUE)).or(unless(1, surely(0, TRUE))),
            _ => self.joint_taint(inputs),
        }
    }
}
