//! Building programs: each once for a context, and once for a machine if the cache has it.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use opencl3::command_queue::{
    CL_QUEUE_ON_DEVICE, CL_QUEUE_ON_DEVICE_DEFAULT, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE,
    CL_QUEUE_PROFILING_ENABLE, CommandQueue,
};
use opencl3::context::Context;
use opencl3::kernel::{Kernel, get_kernel_work_group_info};
use opencl3::program::Program as Binary;
use serde::Serialize;

use super::{Adapter, Call, Subgroups, Target};
use crate::{Cache, CacheEntry, Compiled, Descriptor, Error, Program, Result};

/// Intel's query for the bytes that a work-item spills.
const CL_KERNEL_SPILL_MEM_SIZE_INTEL: u32 = 0x4109;

/// What a built kernel takes on a device, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Resources {
    /// Local memory for a work-group.
    pub local_bytes: u64,
    /// Private memory for a work-item.
    pub private_bytes: u64,
    /// Spilled registers, if the driver tells.
    pub spill_bytes: Option<u64>,
}

/// A program's address, and its build options.
type Variant = (usize, String);

/// What the threads of one device share.
pub struct Builder {
    pub target: Target,
    adapter: Adapter,
    cache: Option<PathBuf>,
    /// Each entry keeps its program alive, so that the address stays its own.
    built: Mutex<HashMap<Variant, (Arc<Program>, Binary)>>,
    /// The default device queue, once a kernel has needed it.
    device_queue: Mutex<Option<CommandQueue>>,
    // Last, because the programs must go first.
    pub context: Context,
}

impl Builder {
    pub fn new(adapter: &Adapter, target: Target, cache: Option<PathBuf>) -> Result<Self> {
        let context = Context::from_device(&adapter.device).call("clCreateContext")?;
        Ok(Self {
            target,
            adapter: adapter.clone(),
            cache,
            built: Mutex::default(),
            device_queue: Mutex::default(),
            context,
        })
    }

    pub fn adapter(&self) -> &Adapter {
        &self.adapter
    }

    #[allow(unsafe_code, reason = "OpenCL takes a device on trust")]
    fn provide_device_queue(&self, kernel: &str) -> Result<()> {
        let (Adapter { device, name, .. }, mut queue) =
            (&self.adapter, self.device_queue.lock().unwrap_or_else(PoisonError::into_inner));
        if !device.max_on_device_queues().is_ok_and(|queues| queues > 0) {
            return Err(Error::Unavailable(format!(
                "{kernel} enqueues kernels, but {name} has no device queue"
            )));
        }
        if queue.is_none() {
            let properties = CL_QUEUE_ON_DEVICE
                | CL_QUEUE_ON_DEVICE_DEFAULT
                | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
                | CL_QUEUE_PROFILING_ENABLE;
            // SAFETY: the device is the context's own.
            let made =
                unsafe { CommandQueue::create_with_properties(&self.context, device.id(), properties, 0) };
            *queue = Some(made.call("clCreateCommandQueueWithProperties")?);
        }
        Ok(())
    }

    /// A new instance of one of a program's kernels, or none if it has no such kernel.
    pub fn instance(&self, program: &Arc<Program>, options: &str, entry: &str) -> Result<Option<Kernel>> {
        let mut built = self.built.lock().unwrap_or_else(PoisonError::into_inner);
        let (_, binary) = match built.entry((Arc::as_ptr(program).addr(), options.into())) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert((program.clone(), self.build(program, options)?)),
        };
        let exists = binary.kernel_names().split(';').any(|name| name == entry);
        exists.then(|| Kernel::create(binary, entry).call("clCreateKernel")).transpose()
    }

    fn build(&self, program: &Program, options: &str) -> Result<Binary> {
        let (context, Adapter { name, platform, driver, subgroups, device, .. }) =
            (&self.context, &self.adapter);
        let lacks =
            |what| Err(Error::Unavailable(format!("{} needs {what}, which {name} lacks", program.name)));
        let unbuilt = match &program.compiled {
            Some(Compiled::Spirv(_)) if !device.il_version().is_ok_and(|il| il.contains("SPIR-V")) => {
                return lacks("SPIR-V");
            }
            Some(Compiled::Spirv(module)) => Binary::create_from_il(context, module),
            Some(Compiled::Binary(binary)) => self.load(binary),
            None => {
                // A file that it includes could change without changing the key.
                let cache = Cache(self.cache.clone().filter(|_| !program.source.lines().any(is_include)));
                let source = self.target.prelude(program).to_string() + &program.source;
                let cached = cache.entry(format!("{name}\n{platform}\n{driver}\n{options}\n{source}"));
                let has_subgroups =
                    subgroups.contains(&Subgroups::Native) || self.target.subgroups == Subgroups::Ptx;
                return match self.build_source(program, &source, options, cached) {
                    Err(Error::Build { .. }) if program.names_subgroups() && !has_subgroups => {
                        lacks("subgroups")
                    }
                    built => built,
                };
            }
        };
        self.finish(
            program,
            unbuilt.map_err(|error| refused(program, format!("the device does not take it: {error}")))?,
            options,
        )
    }

    fn build_source(
        &self,
        program: &Program,
        source: &str,
        options: &str,
        cached: CacheEntry,
    ) -> Result<Binary> {
        let known = cached.load().and_then(|binary| self.load(&binary).ok());
        if let Some(Ok(binary)) = known.map(|binary| self.finish(program, binary, options)) {
            return Ok(binary);
        }
        if source.contains('\0') {
            return Err(refused(program, "the text holds a zero byte".into()));
        }
        let unbuilt = Binary::create_from_source(&self.context, source).call("clCreateProgramWithSource")?;
        let binary = self.finish(program, unbuilt, options)?;
        if let Ok([bytes]) = binary.get_binaries().as_deref() {
            cached.store(bytes);
        }
        Ok(binary)
    }

    #[allow(unsafe_code, reason = "OpenCL takes a binary on trust")]
    fn load(&self, binary: &[u8]) -> opencl3::Result<Binary> {
        // SAFETY: there is one binary for the context's one device, and the runtime copies it.
        unsafe { Binary::create_from_binary(&self.context, self.context.devices(), &[binary]) }
    }

    fn finish(&self, program: &Program, mut binary: Binary, options: &str) -> Result<Binary> {
        if options.contains('\0') {
            return Err(refused(program, "the options hold a zero byte".into()));
        }
        let Err(error) = binary.build(self.context.devices(), options) else { return Ok(binary) };
        let log = binary.get_build_log(self.adapter.device.id()).unwrap_or_default();
        Err(refused(program, format!("clBuildProgram failed with {error}\n{log}")))
    }

    pub fn resources(&self, kernel: &Kernel) -> Result<Resources> {
        let (device, call) = (self.adapter.device.id(), "clGetKernelWorkGroupInfo");
        let spill = get_kernel_work_group_info(kernel.get(), device, CL_KERNEL_SPILL_MEM_SIZE_INTEL).ok();
        Ok(Resources {
            local_bytes: kernel.get_local_mem_size(device).call(call)?,
            private_bytes: kernel.get_private_mem_size(device).call(call)?,
            spill_bytes: spill
                .and_then(|info| Some(u64::from_ne_bytes(Vec::<u8>::from(info).try_into().ok()?))),
        })
    }
}

fn is_include(line: &str) -> bool {
    line.trim_start().strip_prefix('#').is_some_and(|directive| directive.trim_start().starts_with("include"))
}

fn refused(program: &Program, log: String) -> Error {
    Error::Build { program: program.name.clone(), log }
}

/// One thread's kernel objects: setting their arguments is not thread-safe.
#[derive(Default)]
pub struct Instances(HashMap<(usize, String, u32, bool), Kernel>);

impl Instances {
    pub fn get(&mut self, builder: &Builder, kernel: &Descriptor, pinned: bool) -> Result<&Kernel> {
        let Descriptor { program, signature, .. } = kernel;
        // These decide the build options, which take a search of the source to work out.
        let key = (Arc::as_ptr(program).addr(), signature.entry.clone(), signature.width, pinned);
        let place = match self.0.entry(key) {
            Entry::Occupied(known) => return Ok(known.into_mut()),
            Entry::Vacant(place) => place,
        };
        let options = builder.target.build_options(kernel, pinned);
        if kernel.enqueues() {
            builder.provide_device_queue(&signature.name)?;
        }
        let unfit = |reason: String| {
            Error::Invalid(format!("{} cannot serve as {}: {reason}", program.name, signature.name))
        };
        let made = builder.instance(program, &options, &signature.entry)?;
        let made = made.ok_or_else(|| unfit(format!("it has no kernel {}", signature.entry)))?;
        let (takes, given) = (made.num_args().call("clGetKernelInfo")? as usize, signature.parameters.len());
        if takes != given + usize::from(pinned) {
            return Err(unfit(format!(
                "it takes {takes} arguments instead of {given}{}",
                if pinned { ", and SKC_PINS" } else { "" }
            )));
        }
        Ok(place.insert(made))
    }
}
