//! A module's words, cut into instructions.

use smallvec::SmallVec;
use spirv::{Op, Word as Id};

use crate::Result;

const HEADER_WORDS: usize = 5;

/// The file's `OpString`, the line and the column.
pub type Line = [u32; 3];

#[derive(Clone, Debug)]
pub struct Instruction {
    pub op: Op,
    /// Its operands, with the result's type and id first if it has them.
    pub words: SmallVec<u32, 8>,
    pub line: Option<Line>,
}

impl Instruction {
    pub fn word(&self, at: usize) -> Result<u32> {
        self.words.get(at).copied().ok_or_else(|| invalid!("Op{:?} has too few operands", self.op))
    }

    /// The operands from this one on.
    pub fn rest(&self, from: usize) -> &[u32] {
        self.words.get(from..).unwrap_or_default()
    }

    pub fn string(&self, from: usize) -> String {
        let bytes = self.rest(from).iter().flat_map(|word| word.to_le_bytes());
        String::from_utf8_lossy_owned(bytes.take_while(|&byte| byte != 0).collect())
    }

    /// Of an instruction in a function's body.
    pub fn result(&self) -> Option<Id> {
        use Op::*;
        match self.op {
            Store
            | CopyMemory
            | CopyMemorySized
            | AtomicStore
            | AtomicFlagClear
            | ControlBarrier
            | MemoryBarrier
            | GroupWaitEvents
            | SubgroupBlockWriteINTEL
            | Branch
            | BranchConditional
            | Switch
            | Return
            | ReturnValue
            | Unreachable
            | RetainEvent
            | ReleaseEvent
            | SetUserEventStatus
            | CaptureEventProfilingInfo => None,
            _ => self.words.get(1).copied(),
        }
    }
}

/// Every instruction but the line numbers, which go to the instructions that they cover.
pub fn decode(bytes: &[u8]) -> Result<Vec<Instruction>> {
    let (words, partial) = bytes.as_chunks::<4>();
    let orders = [u32::from_le_bytes, u32::from_be_bytes];
    let is_magic =
        |read: &fn([u8; 4]) -> u32| words.first().is_some_and(|&word| read(word) == spirv::MAGIC_NUMBER);
    let read = orders.into_iter().find(is_magic).ok_or_else(|| invalid!("it does not start as one"))?;
    let cut_short = || invalid!("it is cut short");
    let mut rest = words.get(HEADER_WORDS..).filter(|_| partial.is_empty()).ok_or_else(cut_short)?;
    let (mut instructions, mut line) = (Vec::with_capacity(rest.len() / 8), None);
    while let Some(&first) = rest.first() {
        let (len, opcode) = (read(first) as usize >> 16, read(first) & 0xFFFF);
        let whole = rest.split_off(..len).ok_or_else(cut_short)?;
        let operands = whole.get(1..).ok_or_else(|| invalid!("an instruction has no length"))?;
        let op = Op::from_u32(opcode).ok_or_else(|| invalid!("there is no opcode {opcode}"))?;
        let instruction = Instruction { op, words: operands.iter().copied().map(read).collect(), line };
        match op {
            // Line 0 marks code that the compiler made up. The line before says more.
            Op::Line if instruction.word(1)? == 0 => {}
            Op::Line => line = Some([instruction.word(0)?, instruction.word(1)?, instruction.word(2)?]),
            Op::FunctionEnd => {
                line = None;
                instructions.push(instruction);
            }
            Op::NoLine
            | Op::Nop
            | Op::LoopMerge
            | Op::SelectionMerge
            | Op::LifetimeStart
            | Op::LifetimeStop => {}
            _ => instructions.push(instruction),
        }
    }
    Ok(instructions)
}
