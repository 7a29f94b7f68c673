//! Making one of a module's kernels into one of the machine's.

use std::num::NonZero;
use std::sync::Arc;

use skc_device::{Program, Signature};
use skc_sim::{Kernel, Parameter, ParameterKind};

use crate::code::{Call, Code, Op, Region};
use crate::lower::{Block, CHILD_WIDTH, Lowered, lower};
use crate::run::{Child, Entry, Executable};
use crate::{Declared, Interface, Module, Result, Takes, allocate, optimize, writes};

/// As many as the machine's observers can watch.
const MAX_PARAMETERS: usize = 64;

/// A kernel for the machine, and how far its results are fixed.
#[derive(Clone, Copy, Debug)]
pub struct Loaded {
    /// It takes the signature's arguments. It lasts as long as the process.
    pub kernel: Kernel,
    /// Whether it computes floats whose last bits OpenCL leaves to the device.
    pub is_inexact: bool,
    /// Whether it can tell in which order its atomics went.
    pub sees_order: bool,
}

impl Module {
    /// The kernel `signature.entry` of a program that compiled to this module, for launches with this signature.
    pub fn load(&self, signature: &Signature, program: &Program) -> Result<Loaded> {
        self.load_with(signature, program, None)
    }

    /// With a `jitter` seed, its floats are off by as much as OpenCL allows, as on a careless device.
    pub(crate) fn load_with(
        &self,
        signature: &Signature,
        program: &Program,
        jitter: Option<u32>,
    ) -> Result<Loaded> {
        let interface = self.interface(&signature.entry)?;
        interface.check(signature)?;
        let Lowered { mut code, supplied, is_inexact, blocks } =
            lower(self, self.entry(&signature.entry)?, signature, &program.name, jitter)?;
        optimize::optimize(&mut code);
        let (sees_order, enqueues) =
            (note_unread_results(&mut code), code.steps.iter().any(|step| matches!(step.op, Op::Queue(_))));
        let mut parameters = arguments(&mut code, &interface, signature, enqueues);
        supply(&mut code, supplied, &mut parameters);
        // A child's own parameters come after those that it shares with its parent.
        for (at, &(_, region)) in blocks.iter().flat_map(|block| block.locals.iter().enumerate()) {
            if let Region::Machine { parameter, .. } = &mut code.regions[region] {
                *parameter = parameters.len() + at;
            }
        }
        allocate::finish(&mut code);

        let mut executable = Executable::new(code);
        (executable.synchronises, executable.arguments) = (sees_order, signature.parameters.len());
        executable.tells_codes = program.options.split_whitespace().any(|option| option == "-g");
        let executable = Arc::new(executable);
        let children =
            (1..).zip(&blocks).map(|(number, block)| child(&executable, number, block, parameters.clone()));
        let children = children.collect::<Result<_>>()?;
        executable.children.get_or_init(|| children);

        let mut kernel = Kernel::interpreted(
            &signature.name,
            signature.width,
            parameters,
            Entry::new(&executable, 0, signature.width, 0..0),
        );
        kernel.group_items = interface.group_size.map(|size| size.into_iter().fold(1, u32::saturating_mul));
        (kernel.waits, kernel.enqueues) = (signature.waits, enqueues);
        Ok(Loaded { kernel, is_inexact, sees_order })
    }
}

/// The machine's parameter for each argument. A buffer that no store can reach is read-only.
fn arguments(
    code: &mut Code,
    interface: &Interface,
    signature: &Signature,
    enqueues: bool,
) -> Vec<Parameter> {
    let written = if enqueues { u64::MAX } else { writes::written_regions(code) };
    let parameter = |(at, (declared, given)): (usize, (&Declared, &skc_device::Parameter))| {
        let kind = match &mut code.regions[at + 1] {
            Region::Machine { may_write, .. } => {
                *may_write &= declared.takes == Takes::Global
                    && written.checked_shr(at as u32 + 1).is_none_or(|bits| bits & 1 != 0);
                ParameterKind::Buffer { writable: *may_write }
            }
            _ => ParameterKind::Scalar,
        };
        Parameter { name: skc_sim::intern(&given.name), kind, element_bytes: NonZero::new(declared.bytes) }
    };
    interface.parameters.iter().zip(&signature.parameters).enumerate().map(parameter).collect()
}

/// Adds the variables. The machine wants constants last, and no local memory goes to arrays that are never used.
fn supply(code: &mut Code, mut supplied: Vec<(usize, Parameter)>, parameters: &mut Vec<Parameter>) {
    let exposed = code.exposed();
    supplied.sort_by_key(|(_, parameter)| {
        matches!(parameter.kind, ParameterKind::Static { writable: false, .. })
    });
    for (region, supplied) in supplied {
        match &mut code.regions[region] {
            Region::Machine { parameter, .. } if exposed[region] || !supplied.kind.is_local() => {
                *parameter = parameters.len();
                parameters.push(supplied);
            }
            unused => *unused = Region::Null,
        }
    }
}

fn child(
    executable: &Arc<Executable>,
    number: usize,
    block: &Block,
    mut parameters: Vec<Parameter>,
) -> Result<Child> {
    let parameter = |name: &str, kind| Parameter { name: skc_sim::intern(name), kind, element_bytes: None };
    parameters
        .extend(block.locals.iter().map(|(name, _)| parameter(name, ParameterKind::Local { bytes: 0 })));
    let captured = parameters.len()..parameters.len() + block.words;
    if captured.end > MAX_PARAMETERS {
        return Err(unsupported!(
            "blocks whose captured words, with the kernel's arguments and variables, number over {MAX_PARAMETERS}"
        ));
    }
    parameters.extend(captured.clone().map(|_| parameter("captured", ParameterKind::Scalar)));
    let kernel = Kernel::interpreted(
        &block.name,
        CHILD_WIDTH,
        parameters,
        Entry::new(executable, number, CHILD_WIDTH, captured),
    );
    Ok(Child { kernel, words: block.words })
}

/// Tells each enqueue whether its status is read. Returns whether the kernel can tell the order of its atomics.
fn note_unread_results(code: &mut Code) -> bool {
    let (mut read, mut sees_order) = (vec![false; code.constants.len()], false);
    code.steps.iter().flat_map(|step| &step.inputs).for_each(|&input| read[input as usize] = true);
    for step in &mut code.steps {
        match &mut step.op {
            Op::Atomic { op, .. } => {
                sees_order |= !op.is_commutative() || step.outputs.iter().any(|&output| read[output as usize])
            }
            Op::Queue(Call::Enqueue { is_read, .. }) => *is_read = read[step.outputs[0] as usize],
            _ => {}
        }
    }
    sees_order
}
