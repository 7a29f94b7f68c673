//! The interpreter: one step for a whole subgroup at a time.

/// Evaluates the body in a function of its own, with the host's vector instructions. That keeps the caller small
/// enough for its state to stay in the host's registers.
macro_rules! apart {
    ($simd:expr, $body:expr) => {
        $crate::run::call(|| {
            $simd.vectorize(
                #[inline(always)]
                || $body,
            )
        })
    };
}

mod collectives;
mod copies;
mod effects;
mod enqueue;
mod flow;
mod inner;
mod memory;
mod packed;
mod printf;
mod queries;
mod undefined;
mod variables;

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use fearless_simd::dispatch;
use skc_sim::interpreted::{
    HardwareThread, Instruction, Interpreter, Register, Taint, Tracked, each_lane, lanes_where,
};

use crate::code::{Code, Reg, Step};
pub use enqueue::Child;
use flow::Waiting;
use packed::Packed;
use undefined::Taints;

const LINE_WORDS: usize = 16;

#[inline(never)]
fn call<T>(function: impl FnOnce() -> T) -> T {
    function()
}

/// Registers that a subgroup has finished with. Their constants are still in place, and all are defined.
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
        let packed = packed::pack(&code);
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
            registers,
            taints: Taints::new(&mut file.taints, thread.is_checked()),
            at: 0,
            active: thread.present(),
            present: thread.present(),
            operations: 0,
            waiting: Waiting::default(),
            copies: Vec::new(),
        };
        dispatch!(thread.level(), simd => subgroup.run(simd));
        subgroup.taints.clear();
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
    registers: &'a mut [[u32; N]],
    taints: Taints<'a>,
    /// The step that is being performed.
    at: usize,
    active: u32,
    present: u32,
    /// Since the last turn of a loop.
    operations: u32,
    waiting: Waiting,
    /// By event, from 1: the step that began an asynchronous copy, and the lanes that have not waited for it.
    copies: Vec<(usize, u32)>,
}

impl<'a, const N: usize> Subgroup<'a, N> {
    #[inline(always)]
    fn instruction(&self) -> Instruction<'a> {
        self.instruction_in(self.active)
    }

    #[inline(always)]
    fn instruction_in(&self, lanes: u32) -> Instruction<'a> {
        self.thread.at(lanes, self.step().site)
    }

    #[inline(always)]
    fn step(&self) -> &'a Step {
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

    #[inline(always)]
    fn get(&self, register: Reg) -> Register<N> {
        Register { words: *self.words(register), taint: self.taint(register) }
    }

    /// Writes a temporary.
    #[inline(always)]
    fn set(&mut self, register: Reg, value: Register<N>) {
        self.registers[register as usize] = value.words;
        self.taints.set(register, value.taint.within(self.active));
    }
}
