//! A kernel as the interpreter runs it: one list of steps over 32-bit registers, with every call inlined.
//!
//! A *temporary* is written by one step, in all lanes. A *cell* of a variable is written by
//! [`Op::Move`], in the active lanes only.
//!
//! Control flow is Gen9's. Each lane is at some step, and the lanes at the earliest one run. The steps
//! are so ordered that this reconverges lanes as early as possible, and only [`Op::Repeat`] goes back.

use foldhash::HashMap;
use skc_sim::interpreted::{Scan, Span, Use};
use skc_sim::{AtomicOp, Caller, Fences};

use crate::alu::Alu;
use crate::module::types::Scalar;
use crate::scalar::Function;

pub type Reg = u32;
/// Most steps have few, and a kernel has many steps.
pub type Registers = smallvec::SmallVec<Reg, 4>;
/// Holds 0, and fills the places of operands that a step does not have.
pub const ZERO: Reg = 0;

/// A label's number or, once the code is finished, its position.
pub type Label = u32;

/// A pointer is its region's number times 2^48, plus a signed offset. Region 0 is null.
pub const REGION_SHIFT: u32 = 48;

/// A pointer's region and offset.
#[inline]
pub fn split_pointer(pointer: u64) -> (usize, i64) {
    let offset = (pointer << (64 - REGION_SHIFT)) as i64 >> (64 - REGION_SHIFT);
    ((pointer.wrapping_sub(offset as u64) >> REGION_SHIFT) as usize, offset)
}

/// What a pointer can point into.
#[derive(Clone, Debug)]
pub enum Region {
    Null,
    /// A parameter of the machine's kernel, with its exact size.
    Machine {
        parameter: usize,
        limit: u32,
        may_read: bool,
        may_write: bool,
        is_local: bool,
    },
    Private(Variable),
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: &'static str,
    pub bytes: u32,
    /// The size of the elements that findings count in.
    pub element_bytes: u32,
    /// 1, 2 or 4: the bytes that each cell holds.
    pub cell_bytes: u32,
    pub cells: Vec<Reg>,
    /// Its cells are temporaries, which nothing may write.
    pub is_built_in: bool,
}

/// What is left of an alignment so many bytes further on.
pub fn alignment_at(alignment: u32, offset: u32) -> u32 {
    (alignment | offset | 1 << 7).isolate_lowest_one()
}

/// The pieces that a load or store moves, a register each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transfer {
    pub unit: u32,
    pub alignment: u32,
    pub usage: Use,
    /// Bytes to add to the pointer.
    pub skip: u32,
    pub trim: Trim,
}

impl Transfer {
    #[inline]
    pub const fn plain(unit: u32, usage: Use) -> Self {
        Self { unit, alignment: unit, usage, skip: 0, trim: Trim::Nothing }
    }

    #[inline(always)]
    pub fn span<const N: usize>(
        self,
        parameter: usize,
        limit: u32,
        offsets: &[u32; N],
        count: usize,
    ) -> Span<'_, N> {
        Span { parameter, limit, offsets, unit: self.unit, count: count as u32, alignment: self.alignment }
    }
}

/// How much of a load may be left out if nothing reads it. The compiler loads a whole vector to get at
/// one element, which must not count as an access to the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trim {
    Nothing,
    Ends,
    All,
}

/// What a work-item can ask about itself. Most have a dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Query {
    Builtin(spirv::BuiltIn, usize),
    /// A scalar parameter of the machine's kernel.
    Argument(usize),
    /// 0 in the kernel itself, or else one more than the number of the block that is running.
    Entry,
    /// One of the words that the running block has captured.
    Captured(usize),
}

/// A function of the device queue. Each operand is two registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    CreateUserEvent,
    IsValidEvent,
    RetainEvent,
    ReleaseEvent,
    SetUserEventStatus,
    CaptureProfiling,
    /// The wait list's length, the list, the place for an event and the queue; then for a block the flag, the ten
    /// numbers of the range, the local sizes, the captured words and the captured pointers. It gives the status,
    /// which the kernel may never read, and the event.
    Enqueue {
        block: Option<usize>,
        is_read: bool,
    },
}

/// A step's operation. In the comments, `p` is a pointer: two registers, low then high. `index` is
/// signed, and has one register or two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// `a, b, c`
    Alu(Alu),
    /// `p, index` gives `p + index * stride`.
    Offset {
        stride: u32,
    },
    /// `p` gives whether it points into this address space.
    PointsInto(spirv::StorageClass),
    /// Three operands of two registers each give one of two.
    Apply(Function),
    Query(Query),
    /// Sets a cell in the active lanes.
    Move,
    /// Makes the cells of a variable, by its region, undefined.
    Declare(usize),
    /// Ends the life of a variable, by its region.
    Retire(usize),

    Label(Label),
    Jump(Label),
    /// `condition`
    Branch(Label, Label),
    /// Goes back to a loop's start.
    Repeat(Label),
    /// Ends the subgroup, once all lanes are here.
    End,
    /// The active lanes have reached code that must not be reached, and end.
    Trap,

    /// `p`
    Load(Transfer),
    /// `p, pieces...`
    Store(Transfer),
    /// `to p, from p, count`: copies so many pieces.
    CopyMemory(Transfer),
    /// `index`: reports an index beyond an array that is part of something larger.
    CheckIndex {
        len: u32,
    },
    /// `p, operand low, high, expected low, high`
    Atomic {
        op: AtomicOp,
        is_signed: bool,
        unit: u32,
    },
    /// `p, format's and other arguments' lows and highs...`, with the number of the list of their types.
    Printf(usize),

    Fence,
    SubgroupBarrier,
    GroupBarrier(Fences),
    /// `from, values...`
    Broadcast,
    /// `from, values...`
    Shuffle,
    /// `from, first value, second value`
    ShufflePair,
    /// `low, high`. One with a name needs every lane.
    Scan {
        name: Option<&'static str>,
        form: Scan,
        join: Function,
        identity: u64,
    },
    /// `p`: requires a whole subgroup with one address of this alignment.
    CheckBlock {
        name: &'static str,
        alignment: u32,
    },
    /// `event, arguments...` gives an event: notes that an asynchronous copy has begun.
    BeginCopy,
    /// `event`
    AwaitCopy,
    Queue(Call),
    /// Reports undefined operands, as being used for this.
    RequireDefined(&'static str),
}

impl Op {
    /// Whether it only computes temporaries from its operands.
    pub fn is_pure(self) -> bool {
        matches!(
            self,
            Self::Alu(_) | Self::Offset { .. } | Self::PointsInto(_) | Self::Apply(_) | Self::Query(_)
        )
    }

    /// Whether the active lanes may be others after it.
    pub fn is_control(self) -> bool {
        matches!(
            self,
            Self::Label(_) | Self::Jump(_) | Self::Branch(..) | Self::Repeat(_) | Self::End | Self::Trap
        )
    }

    /// Whether it can read or write variables through pointers.
    pub fn follows_pointers(self) -> bool {
        matches!(
            self,
            Self::Load(_) | Self::Store(_) | Self::CopyMemory(_) | Self::Atomic { .. } | Self::Printf(_)
        )
    }
}

#[derive(Clone, Debug)]
pub struct Step {
    pub op: Op,
    pub outputs: Registers,
    pub inputs: Registers,
    pub site: Caller,
}

#[derive(Debug, Default)]
pub struct Code {
    pub steps: Vec<Step>,
    /// By register: its value, if it is a constant.
    pub constants: Vec<Option<u32>>,
    pub regions: Vec<Region>,
    /// The constant that is the high word of each region's address, and the region.
    pub addresses: HashMap<Reg, usize>,
    /// For each `printf`: each argument's type, and its number of elements.
    pub printed_types: Vec<Vec<(Scalar, usize)>>,
}

impl Code {
    pub fn variable(&self, region: usize) -> Option<&Variable> {
        if let Some(Region::Private(variable)) = self.regions.get(region) { Some(variable) } else { None }
    }

    /// By region: whether some step has its address, and so a pointer may lead there.
    pub fn exposed(&self) -> Vec<bool> {
        let mut exposed = vec![false; self.regions.len()];
        let inputs = self.steps.iter().flat_map(|step| &step.inputs);
        let inputs = inputs.filter(|&&input| self.constants[input as usize].is_some_and(|high| high != 0));
        inputs.filter_map(|input| self.addresses.get(input)).for_each(|&region| exposed[region] = true);
        exposed
    }

    /// The cells of all exposed variables.
    pub fn exposed_cells(&self) -> impl Iterator<Item = Reg> {
        let regions = self.exposed().into_iter().enumerate().filter(|&(_, is_exposed)| is_exposed);
        regions
            .filter_map(|(region, _)| self.variable(region))
            .flat_map(|variable| variable.cells.iter().copied())
    }
}
