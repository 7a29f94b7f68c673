//! The inner loop. It does the common case of the common steps, and hands all else to [`Subgroup::other`].

use skc_sim::interpreted::{Reach, Register, Taint, Use, Vectors, each_lane};

use super::Subgroup;
use super::packed::{Opcode, Packed};
use crate::alu::{Alu, float, truth};
use crate::code::{Op, Reg, Transfer};

/// A loop takes one of the machine's steps for each turn, and one more for every so many operations.
const OPERATIONS_PER_STEP: u32 = 32;
const WORD: Transfer = Transfer::plain(4, Use::Value);

impl<'a, const N: usize> Subgroup<'a, N> {
    #[inline(always)]
    pub(super) fn run(&mut self, simd: impl Vectors) {
        let mut rest = self.executable.packed.iter();
        // Borrowed apart from `self`, it can stay in the host's registers.
        let mut registers = &mut *self.registers;
        while let Some(step @ Packed { outputs, inputs, constants, .. }) = rest.next() {
            macro_rules! aside {
                ($call:expr) => {{
                    self.at = step.at as usize;
                    let result = $call;
                    registers = &mut *self.registers;
                    result
                }};
            }
            macro_rules! words {
                ($at:expr) => {
                    registers[inputs[$at] as usize]
                };
            }
            macro_rules! go_to {
                ($target:expr) => {{
                    self.operations = self.operations.wrapping_add(constants[2]);
                    rest = self.executable.packed[$target..].iter();
                }};
            }
            if !self.taints.pass_defined(step, self.active) && aside!(self.follow_undefined()).is_break() {
                continue;
            }
            macro_rules! perform {
                (|$a:ident, $b:ident, $c:ident| $($name:ident => $result:expr,)*) => {
                    match step.opcode {
                        $(Opcode::$name => {
                            let (a, b) = (&words!(0), &words!(1));
                            let c = if const { Alu::$name.has_third_operand() } { &words!(2) } else { a };
                            registers[outputs[0] as usize] = each_lane(#[inline(always)] |lane| {
                                let ($a, $b, $c) = (a[lane], b[lane], c[lane]);
                                let _ = ($b, $c);
                                $result
                            });
                        })*
                        // Hosts are slow to read back what they have stored under a mask.
                        Opcode::Move if self.active == self.present => registers[outputs[0] as usize] = words!(0),
                        Opcode::Move => {
                            let (new, cell) = (words!(0), &mut registers[outputs[0] as usize]);
                            *cell = simd.merge(self.active, new, *cell);
                        }
                        Opcode::Offset => {
                            let (low, doubts) = offset(simd, words!(0), [words!(2), words!(3)], *constants);
                            if doubts & self.active == 0 {
                                registers[outputs[1] as usize] = words!(1);
                                registers[outputs[0] as usize] = low;
                            } else {
                                aside!(self.other())
                            }
                        }
                        Opcode::Jump => go_to!(self.waiting.jump(&mut self.active, constants[0])),
                        Opcode::Branch => {
                            let taken = !simd.holding(words!(0), 0) & self.active;
                            go_to!(self.waiting.branch(&mut self.active, taken, [constants[0], constants[1]]))
                        }
                        Opcode::Repeat => {
                            go_to!(constants[0] as usize);
                            let steps = 1 + std::mem::take(&mut self.operations) / OPERATIONS_PER_STEP;
                            self.thread.at(self.active, step.site).steps(steps);
                        }
                        Opcode::End => {
                            aside!(self.end());
                            let Some((at, lanes)) = self.waiting.take_earliest() else { return };
                            self.active = lanes;
                            go_to!(at as usize)
                        }
                        Opcode::CheckIndex
                            if !(simd.below(words!(0), constants[0]) & simd.holding(words!(1), 0))
                                & self.active == 0 => {}
                        Opcode::LoadWord => aside!(self.load_from(simd, step, WORD, &outputs[..1])),
                        Opcode::StoreWord => aside!(apart!(simd, self.store_to(simd, step, WORD, &inputs[2..3]))),
                        Opcode::Pieces => aside!(apart!(simd, self.move_pieces(simd, step))),
                        Opcode::Cells => aside!(apart!(simd, {
                            self.move_cells(simd, step).unwrap_or_else(|| self.other())
                        })),
                        Opcode::Apply => aside!(apart!(simd, self.apply(simd))),
                        Opcode::GroupBarrier => aside!(self.group_barrier()),
                        _ => aside!(self.other()),
                    }
                };
            }
            with_alu_operations!(perform);
        }
    }

    /// Whether all active lanes point into the region that was guessed.
    #[inline(always)]
    pub(super) fn points_as_expected(&self, simd: impl Vectors, step: &Packed) -> bool {
        !simd.holding(*self.words(step.inputs[1]), step.constants[0]) & self.active == 0
    }

    #[inline(always)]
    fn move_pieces(&mut self, simd: impl Vectors, packed: &Packed) {
        let step = self.step();
        match step.op {
            Op::Load(transfer @ Transfer { unit: 4, .. }) => {
                self.load_from(simd, packed, Transfer { unit: 4, ..transfer }, &step.outputs)
            }
            Op::Load(transfer) => self.load_from(simd, packed, transfer, &step.outputs),
            Op::Store(transfer) if !self.taints.is_any_undefined(&step.inputs, self.active) => {
                self.store_to(simd, packed, transfer, &step.inputs[2..])
            }
            _ => self.other(),
        }
    }

    /// Nothing if a lane points elsewhere than was guessed, or is at fault.
    #[inline(always)]
    fn reach(
        &self,
        simd: impl Vectors,
        step: &Packed,
        transfer: Transfer,
        count: usize,
    ) -> Option<Reach<'a, N>> {
        if !self.points_as_expected(simd, step) {
            return None;
        }
        let (mut offsets, moved);
        offsets = self.words(step.inputs[0]);
        if transfer.skip != 0 {
            moved = each_lane(|lane| offsets[lane].saturating_add(transfer.skip));
            offsets = &moved;
        }
        let span = transfer.span(step.constants[1] as usize, step.constants[2], offsets, count);
        self.thread.at(self.active, step.site).reach(simd, &span)
    }

    #[inline(always)]
    fn load_from(&mut self, simd: impl Vectors, step: &Packed, transfer: Transfer, outputs: &[Reg]) {
        let Some(reach) = self.reach(simd, step, transfer, outputs.len()) else { return self.other() };
        reach.load(
            simd,
            transfer.usage,
            #[inline(always)]
            |piece, value| {
                self.registers[outputs[piece] as usize] = value.words;
                self.taints.set(outputs[piece], value.taint);
            },
        )
    }

    /// The pieces are defined.
    #[inline(always)]
    fn store_to(&mut self, simd: impl Vectors, step: &Packed, transfer: Transfer, pieces: &[Reg]) {
        let Some(reach) = self.reach(simd, step, transfer, pieces.len()) else { return self.other() };
        reach.store(
            simd,
            transfer.usage,
            #[inline(always)]
            |piece| Register { words: *self.words(pieces[piece]), taint: Taint::none() },
        )
    }
}

/// The low words of `pointer + index * stride`, and the lanes in which the high word may change.
#[inline(always)]
fn offset<const N: usize>(
    simd: impl Vectors,
    pointer: [u32; N],
    [low, high]: [[u32; N]; 2],
    [stride, limit, has_high]: [u32; 3],
) -> ([u32; N], u32) {
    let moved = simd.multiply_add(low, stride, pointer);
    // The index, or all ones if its high word is not its sign or an offset is beyond 2 GiB.
    let raised = each_lane::<N>(|lane| {
        let is_far = ((pointer[lane] | moved[lane]) as i32 >> 31) as u32;
        let is_wide = truth((high[lane] ^ (low[lane] as i32 >> 31) as u32) & has_high != 0);
        low[lane].wrapping_add(limit) | is_far | is_wide
    });
    (moved, !simd.below(raised, 2 * limit))
}
