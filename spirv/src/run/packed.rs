//! Steps in the form that is quickest to read.

use skc_sim::Caller;
use skc_sim::interpreted::Use;

use crate::alu::Alu;
use crate::code::{Code, Op, Reg, Region, Step, Transfer, ZERO, split_pointer};

macro_rules! declare_opcodes {
    (|$a:ident, $b:ident, $c:ident| $($name:ident => $result:expr,)*) => {
        /// What the inner loop does with a step. The comments give its `constants`.
        #[derive(Clone, Copy)]
        pub enum Opcode {
            $($name,)*
            Move,
            /// The stride, the size below which an index cannot overflow, and all ones if it has a high word.
            Offset,
            /// These four: their targets, and last the number of steps since control flow.
            Jump,
            Branch,
            Repeat,
            End,
            /// The array's length.
            CheckIndex,
            /// These three: the high word that the pointers should have, its parameter, and that one's size.
            LoadWord,
            StoreWord,
            Pieces,
            /// The high word that the pointers should have, and its region.
            Cells,
            Apply,
            GroupBarrier,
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

/// A step's first few registers, and what has been worked out about it.
#[derive(Clone, Copy)]
pub struct Packed {
    pub opcode: Opcode,
    pub outputs: [Reg; 2],
    pub inputs: [Reg; 4],
    pub constants: [u32; 3],
    pub site: Caller,
    /// Its position.
    pub at: u32,
}

pub fn pack(code: &Code) -> Vec<Packed> {
    // By register: its likely value, if it is the high word of a pointer. A wrong guess only costs time.
    let mut highs = Vec::from_iter(code.constants.iter().map(|constant| constant.unwrap_or(0)));
    let mut run = 0;
    let pack = |(at, step): (u32, &Step)| {
        run += 1;
        let (outputs, inputs) = (first(&step.outputs), first(&step.inputs));
        let [a, b, c, _] = inputs.map(|input| highs[input as usize]);
        let high = match step.op {
            Op::Move | Op::Alu(Alu::Copy | Alu::Add | Alu::Sub) => a,
            Op::Alu(Alu::Select) => b.max(c),
            Op::Offset { .. } => b,
            _ => 0,
        };
        step.outputs.iter().for_each(|&output| highs[output as usize] = high);
        let (opcode, constants) = match step.op {
            Op::Alu(operation) => (operation.into(), [0; 3]),
            Op::Move => (Opcode::Move, [0; 3]),
            Op::Offset { stride } => {
                let has_high = crate::alu::truth(step.inputs.len() == 4);
                (Opcode::Offset, [stride, (1 << 30) / stride.max(1), has_high])
            }
            Op::Jump(target) => (Opcode::Jump, [target, 0, run]),
            Op::Branch(yes, no) => (Opcode::Branch, [yes, no, run]),
            Op::Repeat(target) => (Opcode::Repeat, [target, 0, run]),
            Op::End | Op::Trap => (Opcode::End, [0, 0, run]),
            Op::CheckIndex { len } => (Opcode::CheckIndex, [len.min(1 << 31); 3]),
            Op::Load(transfer) | Op::Store(transfer) => access(code, step, transfer, b),
            Op::Apply(_) => (Opcode::Apply, [0; 3]),
            Op::GroupBarrier(_) => (Opcode::GroupBarrier, [0; 3]),
            _ => (Opcode::Other, [0; 3]),
        };
        run *= u32::from(!step.op.is_control());
        Packed { opcode, outputs, inputs, constants, site: step.site, at }
    };
    (0..).zip(&code.steps).map(pack).collect()
}

fn first<const K: usize>(registers: &[Reg]) -> [Reg; K] {
    std::array::from_fn(|at| registers.get(at).copied().unwrap_or(ZERO))
}

fn access(code: &Code, step: &Step, transfer: Transfer, high: u32) -> (Opcode, [u32; 3]) {
    let (region, far) = split_pointer(u64::from(high) << 32);
    let is_load = matches!(step.op, Op::Load(_));
    match code.regions.get(region).filter(|_| far == 0) {
        Some(&Region::Machine { parameter, limit, may_read, may_write, .. })
            if (is_load && may_read) || (!is_load && may_write) =>
        {
            let is_word = step.inputs.len() + step.outputs.len() == 3
                && Transfer { trim: transfer.trim, ..Transfer::plain(4, Use::Value) } == transfer;
            let opcode = match is_word {
                true if is_load => Opcode::LoadWord,
                true => Opcode::StoreWord,
                false => Opcode::Pieces,
            };
            (opcode, [high, parameter as u32, limit])
        }
        Some(Region::Private(variable)) if variable.cell_bytes == transfer.unit && !variable.is_built_in => {
            (Opcode::Cells, [high, region as u32, 0])
        }
        _ => (Opcode::Other, [0; 3]),
    }
}
