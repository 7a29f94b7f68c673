//! Following undefined values through registers.

use skc_sim::Cause;
use skc_sim::interpreted::{Register, Taint, Tracked};

use super::{Subgroup, lanes_where};
use crate::alu::{Alu, TRUE};
use crate::code::{Op, Reg};

/// In a taint's origins: the other bits are the region of a variable that nothing has set. It becomes one of
/// the machine's origins only if it is read, for the machine has room for few.
const UNSET: u32 = 1 << 31;

/// The taint of a register that has some lanes from each.
#[inline(always)]
pub fn merged(old: Tracked, new: Tracked) -> Tracked {
    Taint::new(old.lanes() | new.lanes(), if new.lanes() == 0 { old.origins() } else { new.origins() })
}

impl<const N: usize> Subgroup<'_, N> {
    pub(super) fn declare(&mut self, region: usize) {
        let taint =
            if self.is_checked { Taint::new(self.active, UNSET | region as u32) } else { Taint::none() };
        self.step().outputs.iter().for_each(|&cell| self.set(cell, Register { words: [0; N], taint }));
    }

    /// A register's taint in the active lanes.
    #[inline(always)]
    pub(super) fn taint(&self, register: Reg) -> Tracked {
        self.taint_in(register, self.active)
    }

    #[inline(always)]
    pub(super) fn taint_in(&self, register: Reg, lanes: u32) -> Tracked {
        let taint = self.taints[register as usize];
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

    #[inline(always)]
    fn is_any_undefined(&self, registers: &[Reg]) -> bool {
        registers.iter().fold(0, |lanes, &register| lanes | self.taints[register as usize].lanes())
            & self.active
            != 0
    }

    #[cold]
    #[inline(never)]
    fn joint_taint(&self, registers: &[Reg]) -> Tracked {
        registers.iter().fold(Taint::none(), |all, &register| self.taint(register).or(all))
    }

    #[inline(always)]
    pub(super) fn require_defined(&self, registers: &[Reg], role: &'static str) {
        if self.is_checked && self.is_any_undefined(registers) {
            self.instruction().require_defined(self.joint_taint(registers), role);
        }
    }

    /// The taint of what the current step computes from these.
    #[inline(always)]
    pub(super) fn result_taint(&self, inputs: &[Reg]) -> Tracked {
        if self.is_any_undefined(inputs) { self.undefined_result(inputs) } else { Taint::none() }
    }

    /// An undefined operand does no harm where the other one decides the result.
    #[cold]
    #[inline(never)]
    fn undefined_result(&self, inputs: &[Reg]) -> Tracked {
        let surely = |at: usize, word| {
            lanes_where::<N>(|lane| self.words(inputs[at])[lane] == word)
                & !self.taints[inputs[at] as usize].lanes()
        };
        let unless = |at: usize, lanes: u32| self.taint_in(inputs[at], self.active & !lanes);
        match self.step().op {
            Op::Alu(Alu::Select) => unless(0, 0).or(unless(1, surely(0, 0))).or(unless(2, surely(0, TRUE))),
            Op::Alu(Alu::And | Alu::Mul) => unless(0, surely(1, 0)).or(unless(1, surely(0, 0))),
            Op::Alu(Alu::Or) => unless(0, surely(1, TRUE)).or(unless(1, surely(0, TRUE))),
            _ => self.joint_taint(inputs),
        }
    }
}
