//! Making one of a module's kernels into one of the machine's.

use std::num::NonZero;

use foldhash::HashSet;
use skc_device::Signature;
use skc_sim::{Kernel, Parameter, ParameterKind};

use crate::code::{Code, Op, Region};
use crate::lower::{Lowered, lower};
use crate::run::Executable;
use crate::{Module, Result, Takes, allocate, optimize, writes};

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
    /// The kernel `signature.entry`, for launches with this signature. `file` stands for the source in
    /// findings, if the module has no line numbers.
    pub fn load(&self, signature: &Signature, file: &str) -> Result<Loaded> {
        self.load_as(signature, file, None)
    }

    /// The same kernel as a careless device might run it: its floats are off by as much as OpenCL allows,
    /// each way as the seed decides.
    pub(crate) fn load_rough(&self, signature: &Signature, file: &str, seed: u32) -> Result<Loaded> {
        self.load_as(signature, file, Some(seed))
    }

    fn load_as(&self, signature: &Signature, file: &str, jitter: Option<u32>) -> Result<Loaded> {
        let interface = self.interface(&signature.entry)?;
        interface.check(signature)?;
        let Lowered { mut code, mut supplied, is_inexact } =
            lower(self, self.entry(&signature.entry)?, signature, file, jitter)?;
        optimize::optimize(&mut code);

        let (written, mut parameters) = (writes::written_regions(&code), Vec::new());
        for (at, (declared, given)) in interface.parameters.iter().zip(&signature.parameters).enumerate() {
            let kind = match &mut code.regions[at + 1] {
                Region::Machine { may_write, .. } => {
                    *may_write &= declared.takes == Takes::Global
                        && written.checked_shr(at as u32 + 1).is_none_or(|bits| bits & 1 != 0);
                    ParameterKind::Buffer { writable: *may_write }
                }
                _ => ParameterKind::Scalar,
            };
            parameters.push(Parameter {
                name: skc_sim::intern(&given.name),
                kind,
                element_bytes: NonZero::new(declared.bytes),
            });
        }
        // The machine wants constants last, and no local memory goes to arrays that are never used.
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
        let sees_order = sees_order(&code);
        allocate::finish(&mut code);
        let mut kernel = Kernel::interpreted(
            &signature.name,
            signature.width,
            parameters,
            Executable::new(code, signature.width, sees_order),
        );
        (kernel.group_items, kernel.waits) =
            (interface.group_size.map(|size| size.into_iter().fold(1, u32::saturating_mul)), signature.waits);
        Ok(Loaded { kernel, is_inexact, sees_order })
    }
}

fn sees_order(code: &Code) -> bool {
    let read = HashSet::from_iter(code.steps.iter().flat_map(|step| &step.inputs));
    code.steps.iter().any(|step| match step.op {
        Op::Atomic { op, .. } => {
            !op.is_commutative() || step.outputs.iter().any(|output| read.contains(output))
        }
        _ => false,
    })
}
