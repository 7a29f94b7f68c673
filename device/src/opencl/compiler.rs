//! Building programs, each once for a device.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use opencl3::context::Context;
use opencl3::error_codes::CL_BUILD_PROGRAM_FAILURE;
use opencl3::kernel::Kernel;
use opencl3::program::Program as Binary;

use super::{Adapter, Call, Subgroups};
use crate::{Descriptor, Error, Program, Result};

const WARP: u32 = 32;

/// One build of a program.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Variant {
    /// The address of the program, which the cache keeps alive.
    program: usize,
    options: String,
}

struct Built {
    _program: Arc<Program>,
    binary: Binary,
    kernels: HashMap<String, Rc<Kernel>>,
}

pub struct Compiler {
    subgroups: Subgroups,
    native: bool,
    exact_floats: bool,
    built: HashMap<Variant, Built>,
}

impl Compiler {
    pub fn new(adapter: &Adapter, subgroups: Subgroups) -> Self {
        let native = adapter.subgroups.contains(&Subgroups::Native);
        Self { subgroups, native, exact_floats: adapter.exact_floats, built: HashMap::new() }
    }

    /// How many of a kernel's subgroups share a work-group.
    pub fn pack(&self, kernel: &Descriptor) -> u32 {
        let packs = self.subgroups == Subgroups::Ptx && kernel.program.uses_header;
        if packs { (WARP / kernel.signature.width.max(1)).max(1) } else { 1 }
    }

    pub fn kernel(&mut self, context: &Context, kernel: &Descriptor, pinned: bool) -> Result<Rc<Kernel>> {
        let (program, signature) = (&kernel.program, &kernel.signature);
        let variant = Variant { program: Arc::as_ptr(program).addr(), options: self.options(kernel, pinned) };
        if !self.built.contains_key(&variant) {
            if !program.uses_header && !self.native && program.source.contains("sub_group") {
                return Err(Error::Unavailable(format!(
                    "{} needs subgroups, which this device lacks",
                    program.name
                )));
            }
            let binary = build(context, &program.name, &program.source, &variant.options)?;
            self.built.insert(
                variant.clone(),
                Built { _program: program.clone(), binary, kernels: HashMap::new() },
            );
        }
        let built = self.built.get_mut(&variant).expect("just built");
        if let Some(known) = built.kernels.get(&signature.entry) {
            return Ok(known.clone());
        }
        let unfit = |reason: String| {
            Error::Invalid(format!("{} cannot serve as {}: {reason}", program.name, signature.name))
        };
        if !built.binary.kernel_names().split(';').any(|name| name == signature.entry) {
            return Err(unfit(format!("it has no kernel {}", signature.entry)));
        }
        let made = Kernel::create(&built.binary, &signature.entry).call("clCreateKernel")?;
        let (takes, given) = (made.num_args().call("clGetKernelInfo")? as usize, signature.parameters.len());
        if takes != given + usize::from(pinned) {
            let hint = if pinned { ", and SKC_PINS" } else { "" };
            return Err(unfit(format!("it takes {takes} arguments instead of {given}{hint}")));
        }
        Ok(built.kernels.entry(signature.entry.clone()).or_insert(Rc::new(made)).clone())
    }

    fn options(&self, kernel: &Descriptor, pinned: bool) -> String {
        let program = &kernel.program;
        let mut options = Vec::new();
        if !program.options.contains("-cl-std=") {
            options.push("-cl-std=CL1.2".to_string());
        }
        if self.exact_floats {
            options.push("-cl-fp32-correctly-rounded-divide-sqrt".into());
        }
        if program.uses_header {
            let way = self.subgroups.to_string().to_uppercase();
            options.push(format!(
                "-DSKC_{way} -DSKC_WIDTH={} -DSKC_PACK={}",
                kernel.signature.width,
                self.pack(kernel)
            ));
            options.extend(pinned.then(|| "-DSKC_PINNED".into()));
            let wanted = format!("SKC_WANTS_{}", kernel.name());
            options.extend(program.source.contains(&wanted).then(|| format!("-D{wanted}")));
        }
        options.push(program.options.clone());
        options.join(" ")
    }
}

pub fn build(context: &Context, name: &str, source: &str, options: &str) -> Result<Binary> {
    let refused = |log: String| Error::Build { program: name.into(), log };
    if source.contains('\0') || options.contains('\0') {
        return Err(refused("the text holds a zero byte".into()));
    }
    let mut binary = Binary::create_from_source(context, source).call("clCreateProgramWithSource")?;
    match binary.build(context.devices(), options) {
        Ok(()) => Ok(binary),
        Err(error) => {
            let log = binary.get_build_log(context.devices()[0]).unwrap_or_default();
            Err(refused(if error.0 == CL_BUILD_PROGRAM_FAILURE { log } else { format!("{error} {log}") }))
        }
    }
}
