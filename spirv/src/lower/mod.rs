//! From a kernel's SPIR-V to [`Code`].
//!
//! Every value is taken apart into numbers, each in one or two registers, so vectors, structs and most
//! casts cost nothing. Calls are inlined, and private variables live in registers.

mod arithmetic;
mod atomics;
mod ballots;
mod collectives;
mod enqueue;
mod flow;
mod geometry;
mod groups;
mod integers;
mod library;
mod memory;
mod order;
mod values;
mod variables;

use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use skc_device::Signature;
use skc_sim::{Caller, Parameter, Site};
use spirv::Word as Id;

use crate::Result;
use crate::alu::{Alu, TRUE};
use crate::code::{Code, Label, Op, Query, Reg, Region, Registers, Step, ZERO};
use crate::module::types::{INT, Scalar, Type};
use crate::module::{Instruction, Line, Module};
use crate::scalar::{Function, What};
pub use enqueue::{Block, CHILD_WIDTH};

/// The most steps, and the most registers, of a kernel with all its calls inlined.
const MAX_SIZE: usize = 1 << 21;

/// A number. Narrow integers are zero-extended, and `high` is [`ZERO`] below 64 bits.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Num {
    scalar: Scalar,
    low: Reg,
    high: Reg,
}

impl Num {
    fn word(scalar: Scalar, low: Reg) -> Self {
        Self { scalar, low, high: ZERO }
    }

    fn is_wide(self) -> bool {
        self.scalar.bits() == 64
    }

    fn registers(self) -> impl Iterator<Item = Reg> {
        [self.low, self.high].into_iter().take(1 + usize::from(self.is_wide()))
    }

    /// The same bits, as an integer.
    fn bits(self) -> Self {
        Self { scalar: Scalar::Int(self.scalar.bits() as u8), ..self }
    }
}

#[derive(Clone)]
struct Value {
    type_id: Id,
    numbers: Rc<[Num]>,
    /// For a pointer: each index that led to it, with the length of its array.
    bounds: Vec<(Num, u32)>,
}

/// A kernel that is ready to be optimised.
pub struct Lowered {
    pub code: Code,
    /// What the machine supplies besides the arguments, each with its region.
    pub supplied: Vec<(usize, Parameter)>,
    /// Whether it computes anything whose last bits OpenCL leaves to the device.
    pub is_inexact: bool,
    pub blocks: Vec<Block>,
}

struct Lowering<'a> {
    module: &'a Module,
    code: Code,
    supplied: Vec<(usize, Parameter)>,
    /// Steps that run once, before all others.
    queries: Vec<Step>,
    constants: HashMap<u32, Reg>,
    /// Registers that hold only the sign of another, and that one.
    signs: HashMap<Reg, Reg>,
    /// A zero that stands for the unused parts of vectors.
    filler: Reg,
    globals: HashMap<Id, Value>,
    /// By region.
    variable_types: HashMap<usize, Arc<Type>>,
    blocks: Vec<Block>,
    /// The local memory of the work-group collectives, once one has needed it.
    scratch: Option<Num>,
    /// The values of the function that is being inlined.
    frame: flow::Frame,
    /// The functions and constants that are being lowered.
    nesting: Vec<Id>,
    labels: Label,
    sites: HashMap<Line, Caller>,
    site: Caller,
    /// A measure of the time taken so far.
    work: usize,
    private_bytes: u64,
    jitter: Option<u32>,
    is_inexact: bool,
}

/// With a `jitter` seed, floats are off by as much as OpenCL allows.
pub fn lower(
    module: &Module,
    entry: Id,
    signature: &Signature,
    file: &str,
    jitter: Option<u32>,
) -> Result<Lowered> {
    let mut lowering = Lowering {
        module,
        code: Code { constants: vec![Some(0); 2], regions: vec![Region::Null], ..Code::default() },
        supplied: Vec::new(),
        queries: Vec::new(),
        constants: HashMap::from_iter([(0, ZERO)]),
        signs: HashMap::default(),
        filler: 1,
        globals: HashMap::default(),
        variable_types: HashMap::default(),
        blocks: Vec::new(),
        scratch: None,
        frame: flow::Frame::default(),
        nesting: Vec::new(),
        labels: 0,
        sites: HashMap::default(),
        site: Caller::of(Site { file: skc_sim::intern(file), line: 0, column: 0 }),
        work: 0,
        private_bytes: 0,
        jitter,
        is_inexact: false,
    };
    let arguments = lowering.arguments(entry, signature)?;
    lowering.kernel(entry, arguments)?;
    lowering.lower_blocks()?;
    let Lowering { mut code, supplied, queries, is_inexact, blocks, .. } = lowering;
    code.steps.splice(0..0, queries);
    Ok(Lowered { code, supplied, is_inexact, blocks })
}

impl Lowering<'_> {
    /// Lowers an instruction that is not control flow, and returns its result's numbers.
    fn instruction(&mut self, instruction: &Instruction) -> Result<Vec<Num>> {
        type Part<'a> = fn(&mut Lowering<'a>, &Instruction) -> Result<Option<Vec<Num>>>;
        let parts: [Part; 9] = [
            Self::memory,
            Self::arithmetic,
            Self::composite,
            Self::library,
            Self::group,
            Self::collective,
            Self::ballot,
            Self::atomic,
            Self::enqueue,
        ];
        for part in parts {
            if let Some(numbers) = part(self, instruction)? {
                return Ok(numbers);
            }
        }
        Err(match instruction.op {
            op if format!("{op:?}").contains("Image") => unsupported!("images"),
            op => unsupported!("Op{op:?}"),
        })
    }

    fn spend(&mut self, work: usize) -> Result<()> {
        self.work += work;
        if (self.work / 8).max(self.code.steps.len()).max(self.code.constants.len()) > MAX_SIZE {
            return Err(unsupported!("kernels of over {MAX_SIZE} operations with every call inlined"));
        }
        Ok(())
    }

    fn go_to(&mut self, line: Option<Line>) {
        let Some(line @ [file, number, column]) = line else { return };
        let name = || self.module.strings.get(&file).map_or("", |name| name.trim_start_matches("./"));
        let site = || Caller::of(Site { file: skc_sim::intern(name()), line: number, column });
        self.site = *self.sites.entry(line).or_insert_with(site);
    }

    fn emit(
        &mut self,
        op: Op,
        outputs: impl IntoIterator<Item = Reg>,
        inputs: impl IntoIterator<Item = Reg>,
    ) {
        let (outputs, inputs) = (Registers::from_iter(outputs), Registers::from_iter(inputs));
        self.work += outputs.len() + inputs.len();
        self.code.steps.push(Step { op, outputs, inputs, site: self.site });
    }

    fn register(&mut self) -> Reg {
        self.code.constants.push(None);
        self.code.constants.len() as Reg - 1
    }

    fn fresh(&mut self, scalar: Scalar) -> Num {
        Num { scalar, low: self.register(), high: if scalar.bits() == 64 { self.register() } else { ZERO } }
    }

    fn constant(&mut self, word: u32) -> Reg {
        *self.constants.entry(word).or_insert_with(|| {
            self.code.constants.push(Some(word));
            self.code.constants.len() as Reg - 1
        })
    }

    fn number(&mut self, scalar: Scalar, bits: u64) -> Num {
        let bits = bits & scalar.mask();
        Num { scalar, low: self.constant(bits as u32), high: self.constant((bits >> 32) as u32) }
    }

    fn float(&mut self, scalar: Scalar, value: f64) -> Num {
        self.number(scalar, crate::scalar::encode(scalar, value))
    }

    /// A register's value, if it is a plain constant. Computing with an address must not hide it.
    fn known(&self, register: Reg) -> Option<u32> {
        self.code.constants[register as usize].filter(|_| !self.code.addresses.contains_key(&register))
    }

    fn known_number(&self, number: Num) -> Option<u64> {
        Some(u64::from(self.known(number.high)?) << 32 | u64::from(self.known(number.low)?))
    }

    fn query(&mut self, query: Query) -> Num {
        let known = self.queries.iter().find(|step| step.op == Op::Query(query)).map(|step| step.outputs[0]);
        let register = known.unwrap_or_else(|| {
            let register = self.register();
            self.queries.push(Step {
                op: Op::Query(query),
                outputs: [register][..].into(),
                inputs: Registers::new(),
                site: self.site,
            });
            register
        });
        Num::word(INT, register)
    }

    fn alu<const K: usize>(&mut self, operation: Alu, operands: [Reg; K]) -> Reg {
        let inputs @ [a, b, c] = std::array::from_fn(|at| operands.get(at).copied().unwrap_or(ZERO));
        match (operation, inputs.map(|input| self.known(input))) {
            (_, [Some(a), Some(b), Some(c)]) => self.constant(operation.apply([a, b, c])),
            (Alu::Mul | Alu::MulHigh | Alu::And, [Some(0), ..] | [_, Some(0), _])
            | (Alu::Less, [_, Some(0), _]) => ZERO,
            (Alu::Add | Alu::Sub | Alu::Or | Alu::Xor | Alu::Shl | Alu::Shr | Alu::Sar, [_, Some(0), _])
            | (Alu::Mul, [_, Some(1), _])
            | (Alu::And, [_, Some(TRUE), _]) => a,
            (Alu::Add | Alu::Or | Alu::Xor, [Some(0), ..]) | (Alu::And | Alu::Select, [Some(TRUE), ..]) => b,
            (Alu::MulAdd, [Some(0), ..] | [_, Some(0), _]) | (Alu::Select, [Some(0), ..]) => c,
            (Alu::Select, _) if b == c => b,
            _ => {
                let output = self.register();
                self.emit(Op::Alu(operation), [output], inputs);
                output
            }
        }
    }

    fn with_constant(&mut self, operation: Alu, a: Reg, b: u32) -> Reg {
        let b = self.constant(b);
        self.alu(operation, [a, b])
    }

    /// A function of numbers, as one operation on words if there is one.
    fn apply<const K: usize>(&mut self, what: What, operands: [Num; K], result: Scalar) -> Num {
        let function = Function { what, on: operands[0].scalar };
        let operands: [Num; 3] =
            std::array::from_fn(|at| operands.get(at).copied().unwrap_or(Num::word(INT, ZERO)));
        if let Some(operation) = function.operation() {
            return Num::word(result, self.alu(operation, operands.map(|operand| operand.low)));
        }
        if let [Some(a), Some(b), Some(c)] = operands.map(|operand| self.known_number(operand)) {
            return self.number(result, function.apply([a, b, c]));
        }
        let output = self.fresh(result);
        self.emit(
            Op::Apply(function),
            output.registers(),
            operands.into_iter().flat_map(|it| [it.low, it.high]),
        );
        output
    }

    /// Sets cells in the active lanes.
    fn assign(&mut self, cells: &[Num], numbers: &[Num]) {
        for (cell, number) in cells.iter().zip(numbers) {
            cell.registers()
                .zip([number.low, number.high])
                .for_each(|(to, from)| self.emit(Op::Move, [to], [from]));
        }
    }

    /// What cells hold now.
    fn snapshot(&mut self, cell: Num) -> Num {
        Num { low: self.alu(Alu::Copy, [cell.low]), high: self.alu(Alu::Copy, [cell.high]), ..cell }
    }
}
