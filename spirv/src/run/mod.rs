//! The interpreter: one step for a whole subgroup at a time.

mod effects;
mod enqueue;
mod memory;
mod printf;
mod queries;
mod undefined;

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use fearless_simd::dispatch;
use skc_sim::interpreted::{
    HardwareThread, Instruction, Interpreter, Register, Taint, Tracked, Vectors, each_lane, lanes_where,
};

use crate::alu::{Alu, float, truth};
use crate::code::{Code, Op, Reg, ZERO};
pub use enqueue::Child;

/// A loop takes one of the machine's steps for each turn, and one more for every so many operations.
const OPERATIONS_PER_STEP: u32 = 32;
const LINE_WORDS: usize = 16;

macro_rules! declare_opcodes {
    (|$a:ident, $b:ident, $c:ident| $($name:ident => $result:expr,)*) => {
        /// The steps that the inner loop performs by itself.
        #[derive(Clone, Copy)]
        enum Opcode {
            $($name,)*
            Offset,
            Move,
            Jump,
            Branch,
            Repeat,
            Load,
            Store,
            CheckIndex,
            End,
            Other,
        }

        impl From<Alu> for Opcode {
            fn from(operation: Alu) -> Self {
                match operation {
                    $(Alu::$name => Self::$name,)*
                }
            }
        }
    };
}

with_alu_operations!(declare_opcodes);

/// A step in the form that is quickest to read.
#[derive(Clone, Copy)]
struct Packed {
    opcode: Opcode,
    outputs: [Reg; 2],
    inputs: [Reg; 4],
    /// A stride or a length. Control flow keeps its targets in `outputs`.
    constant: u32,
}

/// Registers that a subgroup has finished with. Their constants are still in place.
struct File {
    words: Vec<u32>,
    taints: Vec<Tracked>,
}

/// Finished code.
pub struct Executable {
    code: Code,
    packed: Vec<Packed>,
    /// Whether atomics can pass word between work-groups, so that a barrier's fence matters.
    pub synchronises: bool,
    /// Whether a failed enqueue says why, as it does when built with `-g`.
    pub tells_codes: bool,
    /// How many arguments the kernel itself takes.
    pub arguments: usize,
    /// By block. They refer back to this.
    pub children: OnceLock<Vec<Child>>,
}

/// A way into the code, as the body of one of the machine's kernels.
pub struct Entry {
    executable: Arc<Executable>,
    /// See [`Query::Entry`](crate::code::Query::Entry).
    number: u32,
    width: u32,
    /// The parameters that hold a block's captured words.
    captured: Range<usize>,
    spare: Mutex<Vec<File>>,
}

impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{} steps on {} registers",
            self.executable.packed.len(),
            self.executable.code.constants.len()
        )
    }
}

impl Executable {
    pub fn new(code: Code) -> Self {
        fn first<const K: usize>(registers: &[Reg]) -> [Reg; K] {
            std::array::from_fn(|at| registers.get(at).copied().unwrap_or(ZERO))
        }
        let pack = |step: &crate::code::Step| {
            let (opcode, outputs, constant) = match step.op {
                Op::Alu(operation) => (operation.into(), first(&step.outputs), 0),
                Op::Offset { stride } => (Opcode::Offset, first(&step.outputs), stride),
                Op::Move => (Opcode::Move, first(&step.outputs), 0),
                Op::Jump(target) => (Opcode::Jump, [target; 2], 0),
                Op::Branch(yes, no) => (Opcode::Branch, [yes, no], 0),
                Op::Repeat(target) => (Opcode::Repeat, [target; 2], 0),
                Op::Load(_) => (Opcode::Load, [ZERO; 2], 0),
                Op::Store(_) => (Opcode::Store, [ZERO; 2], 0),
                Op::CheckIndex { len } => (Opcode::CheckIndex, [ZERO; 2], len),
                Op::End | Op::Trap => (Opcode::End, [ZERO; 2], 0),
                _ => (Opcode::Other, [ZERO; 2], 0),
            };
            Packed { opcode, outputs, inputs: first(&step.inputs), constant }
        };
        let packed = code.steps.iter().map(pack).collect();
        Self {
            code,
            packed,
            synchronises: false,
            tells_codes: false,
            arguments: 0,
            children: OnceLock::new(),
        }
    }
}

impl Entry {
    pub fn new(executable: &Arc<Executable>, number: usize, width: u32, captured: Range<usize>) -> Self {
        Self {
            executable: executable.clone(),
            number: number as u32,
            width,
            captured,
            spare: Mutex::default(),
        }
    }

    fn run_at_width<const N: usize>(&self, thread: HardwareThread) {
        let (constants, spare) = (
            &self.executable.code.constants,
            self.spare.lock().unwrap_or_else(PoisonError::into_inner).pop(),
        );
        let is_new = spare.is_none();
        let mut file = spare.unwrap_or_else(|| File {
            words: vec![0; constants.len() * N + LINE_WORDS],
            taints: vec![Taint::none(); constants.len()],
        });
        let skip = file.words.as_ptr().addr().wrapping_neg() / 4 % LINE_WORDS;
        let registers = &mut file.words[skip..].as_chunks_mut::<N>().0[..constants.len()];
        if is_new {
            registers
                .iter_mut()
                .zip(constants)
                .for_each(|(register, constant)| register.fill(constant.unwrap_or(0)));
        }
        let mut subgroup = Subgroup {
            executable: &self.executable,
            entry: self,
            thread,
            is_checked: thread.is_checked(),
            registers,
            taints: &mut file.taints,
            at: 0,
            active: thread.present(),
            waiting: Vec::new(),
            copies: Vec::new(),
        };
        dispatch!(thread.level(), simd => subgroup.run(simd));
        self.spare.lock().unwrap_or_else(PoisonError::into_inner).push(file);
    }
}

impl Interpreter for Entry {
    fn run(&self, thread: HardwareThread) {
        match self.width {
            8 => self.run_at_width::<8>(thread),
            16 => self.run_at_width::<16>(thread),
            _ => self.run_at_width::<32>(thread),
        }
    }
}

/// A running subgroup.
struct Subgroup<'a, const N: usize> {
    executable: &'a Executable,
    entry: &'a Entry,
    thread: HardwareThread<'a>,
    is_checked: bool,
    registers: &'a mut [[u32; N]],
    taints: &'a mut [Tracked],
    /// The step that is being performed.
    at: usize,
    active: u32,
    /// Lanes that wait at later steps: the step and the lanes, latest first.
    waiting: Vec<(u32, u32)>,
    /// By event, from 1: the step that began an asynchronous copy, and the lanes that have not waited for it.
    copies: Vec<(usize, u32)>,
}

impl<'a, const N: usize> Subgroup<'a, N> {
    #[inline(always)]
    fn run(&mut self, simd: impl Vectors) {
        let packed = &self.executable.packed[..];
        let (mut next, mut operations) = (0, 0u32);
        loop {
            let Packed { opcode, outputs, inputs, constant } = &packed[next];
            (self.at, next, operations) = (next, next + 1, operations.wrapping_add(1));
            macro_rules! perform {
                (|$a:ident, $b:ident, $c:ident| $($name:ident => $result:expr,)*) => {
                    match opcode {
                        $(Opcode::$name => self.compute(outputs[0], inputs, #[inline(always)] |$a, $b, $c| {
                            let _ = ($b, $c);
                            $result
                        }),)*
                        Opcode::Offset => self.offset(simd, outputs, inputs, *constant),
                        Opcode::Move => self.assign(simd, outputs[0], inputs[0]),
                        Opcode::Jump => next = self.go_to(outputs[0]),
                        Opcode::Branch => next = self.branch(simd, inputs[0], *outputs),
                        Opcode::Repeat => {
                            (0..1 + operations / OPERATIONS_PER_STEP).for_each(|_| self.instruction().step());
                            (next, operations) = (outputs[0] as usize, 0);
                        }
                        Opcode::Load => self.load(simd),
                        Opcode::Store => self.store(simd),
                        Opcode::CheckIndex => self.check_index(simd, inputs, *constant),
                        Opcode::Other => self.other(),
                        Opcode::End => {
                            self.end();
                            let Some((at, lanes)) = self.waiting.pop() else { return };
                            (next, self.active) = (at as usize, lanes);
                        }
                    }
                };
            }
            with_alu_operations!(perform);
        }
    }

    #[inline(always)]
    fn instruction(&self) -> Instruction<'a> {
        self.instruction_in(self.active)
    }

    #[inline(always)]
    fn instruction_in(&self, lanes: u32) -> Instruction<'a> {
        self.thread.at(lanes, self.step().site)
    }

    #[inline(always)]
    fn step(&self) -> &'a crate::code::Step {
        &self.executable.code.steps[self.at]
    }

    #[inline(always)]
    fn words(&self, register: Reg) -> &[u32; N] {
        &self.registers[register as usize]
    }

    /// One lane of two registers.
    #[inline(always)]
    fn wide(&self, pair: &[Reg], lane: usize) -> u64 {
        u64::from(self.words(pair[1])[lane]) << 32 | u64::from(self.words(pair[0])[lane])
    }

    /// Every lane of two registers.
    #[inline(always)]
    fn numbers(&self, pair: &[Reg]) -> [u64; N] {
        let (low, high, mut numbers) = (self.words(pair[0]), self.words(pair[1]), [0; N]);
        (0..N).for_each(|lane| numbers[lane] = u64::from(high[lane]) << 32 | u64::from(low[lane]));
        numbers
    }

    #[inline(always)]
    fn get(&self, register: Reg) -> Register<N> {
        Register {
            words: *self.words(register),
            taint: if self.is_checked { self.taint(register) } else { Taint::none() },
        }
    }

    /// Writes a temporary.
    #[inline(always)]
    fn set(&mut self, register: Reg, value: Register<N>) {
        (self.registers[register as usize], self.taints[register as usize]) = (value.words, value.taint);
    }

    /// Writes a cell in the active lanes.
    #[inline(always)]
    fn assign(&mut self, simd: impl Vectors, cell: Reg, from: Reg) {
        self.registers[cell as usize] = simd.merge(self.active, *self.words(from), *self.words(cell));
        if self.is_checked && self.taints[cell as usize].or(self.taints[from as usize]).lanes() != 0 {
            let others = self.taints[cell as usize].within(!self.active & self.thread.present());
            self.taints[cell as usize] = undefined::merged(others, self.taint(from));
        }
    }

    #[inline(always)]
    fn compute(&mut self, output: Reg, inputs: &[Reg; 4], operation: impl Fn(u32, u32, u32) -> u32) {
        if self.is_checked {
            self.taints[output as usize] = self.result_taint(&inputs[..3]);
        }
        let (a, b, c) = (self.words(inputs[0]), self.words(inputs[1]), self.words(inputs[2]));
        self.registers[output as usize] = each_lane(
            #[inline(always)]
            |lane| operation(a[lane], b[lane], c[lane]),
        );
    }

    #[inline(always)]
    fn offset(&mut self, simd: impl Vectors, outputs: &[Reg; 2], inputs: &[Reg; 4], stride: u32) {
        let taint = if self.is_checked { self.result_taint(inputs) } else { Taint::none() };
        let [low, high, index_low, index_high] =
            [self.words(inputs[0]), self.words(inputs[1]), self.words(inputs[2]), self.words(inputs[3])];
        let lows = each_lane(|lane| index_low[lane].wrapping_mul(stride).wrapping_add(low[lane]));
        let small = simd.holding(*index_high, 0)
            & simd.below(*index_low, (1 << 31) >> (32 - stride.leading_zeros()).min(31))
            & simd.below(*low, 1 << 31);
        let highs = if small & self.active == self.active {
            *high
        } else {
            let sum = |lane: usize| u64::from(index_low[lane]) * u64::from(stride) + u64::from(low[lane]);
            each_lane(|lane| {
                high[lane]
                    .wrapping_add((sum(lane) >> 32) as u32)
                    .wrapping_add(index_high[lane].wrapping_mul(stride))
            })
        };
        self.set(outputs[0], Register { words: lows, taint });
        self.set(outputs[1], Register { words: highs, taint });
    }

    /// Sends the active lanes forwards. Returns the earliest step that any lane is at, and makes its lanes active.
    #[inline(always)]
    fn go_to(&mut self, target: u32) -> usize {
        match self.waiting.last() {
            Some(&(first, lanes)) if first <= target => {
                self.waiting.pop();
                if first < target {
                    self.wait_at(target, self.active);
                    self.active = 0;
                }
                self.active |= lanes;
                first as usize
            }
            _ => target as usize,
        }
    }

    #[inline]
    fn wait_at(&mut self, target: u32, lanes: u32) {
        let place = self.waiting.iter().rposition(|&(at, _)| at >= target);
        match place {
            Some(place) if self.waiting[place].0 == target => self.waiting[place].1 |= lanes,
            _ => self.waiting.insert(place.map_or(0, |place| place + 1), (target, lanes)),
        }
    }

    #[inline(always)]
    fn branch(&mut self, simd: impl Vectors, condition: Reg, [yes, no]: [u32; 2]) -> usize {
        self.require_defined(&[condition], "a branch's condition");
        let taken = !simd.holding(*self.words(condition), 0) & self.active;
        if taken == self.active || taken == 0 {
            return self.go_to(if taken == 0 { no } else { yes });
        }
        let later = if yes > no { taken } else { self.active & !taken };
        self.wait_at(yes.max(no), later);
        self.active &= !later;
        self.go_to(yes.min(no))
    }
}
