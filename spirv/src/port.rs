//! A device's kernel, with its OpenCL C where the model expects a Rust port.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use skc_device::opencl::{Profile, Subgroups, Target};
use skc_device::{Descriptor, Model, Program, Signature};
use skc_sim::{Kernel, Options, Site};

use crate::{Loaded, Module, Result, module_of};

/// How many careless devices are imagined.
const ROUGH_KERNELS: u32 = 8;

/// A kernel's program, loaded for its signature.
#[derive(Debug)]
pub struct Port {
    /// The kernel.
    pub loaded: Loaded,
    program: Arc<Program>,
    signature: Signature,
    module: Module,
    rough: OnceLock<Vec<Kernel>>,
}

impl Port {
    /// Compiles a kernel's program, unless it holds its SPIR-V already. Each is loaded once in a process.
    pub fn of(kernel: &Descriptor) -> Result<Arc<Self>> {
        static PORTS: Mutex<Vec<Arc<Port>>> = Mutex::new(Vec::new());
        let (Descriptor { program, signature, .. }, mut ports) =
            (kernel, PORTS.lock().unwrap_or_else(PoisonError::into_inner));
        if let Some(known) =
            ports.iter().find(|known| known.signature == *signature && known.program == **program)
        {
            return Ok(known.clone());
        }
        let module = Module::parse(&compile_for(program, &signature.name, signature.width)?)?;
        program
            .files()
            .into_iter()
            .for_each(|(file, text)| Site::provide_source(file.trim_start_matches("./"), text));
        let (loaded, rough) = (module.load(signature, program)?, OnceLock::new());
        Ok(ports
            .push_mut(Arc::new(Self {
                loaded,
                program: Arc::clone(program),
                signature: signature.clone(),
                module,
                rough,
            }))
            .clone())
    }

    /// The kernel as several devices might run it, each with its floats off by what OpenCL allows.
    pub(crate) fn rough_kernels(&self) -> &[Kernel] {
        let load = |seed| match self.loaded.is_inexact {
            true => self.module.load_with(&self.signature, &self.program, Some(seed)).unwrap_or(self.loaded),
            false => self.loaded,
        };
        self.rough.get_or_init(|| (0..ROUGH_KERNELS).map(|seed| load(seed).kernel).collect())
    }
}

/// A program's SPIR-V, built for one of its kernels as on a device with Gen9's subgroups.
pub fn compile_for(program: &Program, kernel: &str, width: u32) -> Result<Vec<u8>> {
    let target = Target { subgroups: Subgroups::Native, profile: Profile::Exact, exact_floats: false };
    module_of(program, &target.options_for(program, kernel, width, false))
}

/// A [`Porter`](skc_device::Porter) that runs every kernel's OpenCL C.
pub fn source(kernel: &Descriptor) -> skc_device::Result<Kernel> {
    Ok(Port::of(kernel)?.loaded.kernel)
}

/// A [`Porter`](skc_device::Porter) that runs the OpenCL C of kernels that have no Rust port.
pub fn port_or_source(kernel: &Descriptor) -> skc_device::Result<Kernel> {
    kernel.port.map_or_else(|| source(kernel), Ok)
}

/// A model that runs [`port_or_source`].
pub fn model(options: Options) -> Model {
    let mut model = Model::new(options);
    model.set_porter(port_or_source);
    model
}
