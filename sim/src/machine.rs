//! The machine as the host sees it: buffers and launches.

use std::cell::RefCell;
use std::ops::Range;

use fearless_simd::Level;

use crate::kernel::Binding;
use crate::memory::storage::{Region, Storage};
use crate::run::monitor::{Audience, Monitor};
use crate::run::workers::Workers;
use crate::run::{Launch, interleaved, straight};
use crate::{
    Finding, Findings, Grid, Kernel, MAX_GROUP_ITEMS, MAX_LOCAL_BYTES, Observer, ParameterKind, Schedule,
    Scheduler, Watch, checkers,
};

/// The longest buffer, in words: 2 GiB, Gen9's largest allocation.
pub const MAX_BUFFER_WORDS: usize = 1 << 29;
const MAX_PARAMETERS: usize = 64;

/// How a [`Machine`] runs.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Keep shadow state and run the checkers, on one thread. Fast mode checks only bounds and steps.
    pub checked: bool,
    /// The order of things that OpenCL leaves unordered.
    pub schedule: Schedule,
    /// Host threads in fast mode. With more than one, work-groups race as they do on hardware.
    pub threads: usize,
    /// The global accesses and uniform results that one subgroup may take, beyond 16 for each word of
    /// the launch's buffers, before it counts as hung.
    pub step_limit: u64,
    /// The host's vector instructions. Results do not depend on them.
    pub vectors: Level,
}

impl Options {
    /// Fast mode on every core.
    pub fn fast() -> Self {
        let threads = std::thread::available_parallelism().map_or(1, usize::from);
        Self { checked: false, threads, ..Self::checked() }
    }

    /// Checked mode, in order.
    pub fn checked() -> Self {
        Self {
            checked: true,
            schedule: Schedule::InOrder,
            threads: 1,
            step_limit: 1 << 24,
            vectors: Level::new(),
        }
    }

    /// The same, on one thread under the schedule of this seed.
    #[must_use]
    pub fn seeded(self, seed: u64) -> Self {
        Self { schedule: Schedule::Seeded(seed), threads: 1, ..self }
    }
}

/// A buffer of the [`Machine`] that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buffer {
    slot: usize,
    serial: u64,
}

/// An argument of a launch.
#[derive(Clone, Copy, Debug)]
pub enum Arg {
    /// For an `Input` or `Global` parameter.
    Buffer(Buffer),
    /// The bits of a `u32`, `i32` or `f32`.
    Scalar(u32),
}

impl From<Buffer> for Arg {
    fn from(buffer: Buffer) -> Self {
        Self::Buffer(buffer)
    }
}

impl From<u32> for Arg {
    fn from(value: u32) -> Self {
        Self::Scalar(value)
    }
}

/// Why a launch did not pass.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The launch does not fit the kernel or the machine. Nothing ran.
    #[error("cannot launch {kernel}: {reason}")]
    Refused {
        /// The kernel's name.
        kernel: &'static str,
        /// What is wrong.
        reason: String,
    },
    /// The kernel is faulty.
    #[error("{}", .0.iter().map(Finding::to_string).collect::<Vec<_>>().join("\n"))]
    Findings(Vec<Finding>),
}

/// A Gen9 GPU.
///
/// Methods that take a [`Buffer`] panic if it was released, or on a range outside it.
pub struct Machine {
    options: Options,
    buffers: Vec<Option<(u64, Storage)>>,
    serial: u64,
    scheduler: RefCell<Scheduler>,
    checkers: Vec<Box<dyn Observer + Send>>,
    workers: Option<Workers>,
}

impl Machine {
    /// A machine with no buffers.
    pub fn new(options: Options) -> Self {
        Self {
            options,
            buffers: Vec::new(),
            serial: 0,
            scheduler: RefCell::new(Scheduler::new(options.schedule)),
            checkers: checkers::all(),
            workers: (!options.checked && options.threads > 1).then(|| Workers::new(options.threads)),
        }
    }

    /// How it runs.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// The source of its choices, for whoever orders commands above it.
    pub fn scheduler(&mut self) -> &mut Scheduler {
        self.scheduler.get_mut()
    }

    /// A buffer of undefined words, which read as [`UNWRITTEN`](crate::UNWRITTEN).
    ///
    /// # Panics
    /// Beyond [`MAX_BUFFER_WORDS`].
    pub fn create(&mut self, words: usize) -> Buffer {
        assert!(words <= MAX_BUFFER_WORDS, "a buffer of {words} words is beyond Gen9's limit");
        let slot = self.buffers.iter().position(Option::is_none).unwrap_or_else(|| {
            self.buffers.push(None);
            self.buffers.len() - 1
        });
        self.serial += 1;
        self.buffers[slot] = Some((self.serial, Storage::new(words, self.options.checked)));
        Buffer { slot, serial: self.serial }
    }

    /// A buffer that holds these values, padded with zero bytes to whole words.
    pub fn upload<T: crate::Element>(&mut self, values: &[T]) -> Buffer {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        let words = bytes.len().div_ceil(4);
        let buffer = self.create(words);
        let words = self.write(buffer, 0..words);
        words.fill(0);
        bytemuck::cast_slice_mut(words)[..bytes.len()].copy_from_slice(bytes);
        buffer
    }

    /// Frees a buffer.
    pub fn release(&mut self, buffer: Buffer) {
        self.storage_mut(buffer);
        self.buffers[buffer.slot] = None;
    }

    /// A buffer's words.
    pub fn read(&self, buffer: Buffer) -> &[u32] {
        match self.buffers.get(buffer.slot) {
            Some(Some((serial, storage))) if *serial == buffer.serial => storage.words(),
            _ => panic!("{buffer:?} was released, or is another machine's"),
        }
    }

    /// Words for the host to fill. They count as defined from now on.
    pub fn write(&mut self, buffer: Buffer, words: Range<usize>) -> &mut [u32] {
        self.storage_mut(buffer).define(words)
    }

    /// Copies words between two different buffers. Undefined words stay undefined.
    pub fn copy(&mut self, from: Buffer, words: Range<usize>, to: Buffer, offset: usize) {
        self.read(from);
        self.read(to);
        match self.buffers.get_disjoint_mut([from.slot, to.slot]) {
            Ok([Some((_, from)), Some((_, to))]) => to.copy_from(offset, from, words),
            _ => panic!("a copy needs two different buffers"),
        }
    }

    fn storage_mut(&mut self, buffer: Buffer) -> &mut Storage {
        self.read(buffer);
        &mut self.buffers[buffer.slot].as_mut().expect("just read").1
    }

    /// Runs a kernel to its end. An empty grid does nothing.
    pub fn launch(&mut self, kernel: &Kernel, grid: Grid, args: &[Arg]) -> Result<(), Error> {
        self.launch_observed(kernel, grid, args, &mut [])
    }

    /// [`launch`](Self::launch), with more observers beside the checkers. It needs checked mode.
    pub fn launch_observed(
        &mut self,
        kernel: &Kernel,
        grid: Grid,
        args: &[Arg],
        observers: &mut [&mut dyn Observer],
    ) -> Result<(), Error> {
        let refuse = |reason| Error::Refused { kernel: kernel.name, reason };
        if !observers.is_empty() && !self.options.checked {
            return Err(refuse("observers need checked mode".into()));
        }
        check_limits(kernel, &grid).map_err(refuse)?;
        let bindings = self.bind(kernel, args).map_err(refuse)?;
        if grid.group_count() == 0 {
            return Ok(());
        }
        let words: usize = bindings.iter().map(|binding| binding.region.bytes / 4).sum();
        let launch = Launch {
            kernel: *kernel,
            grid,
            bindings,
            level: self.options.vectors,
            step_limit: self.options.step_limit.saturating_add(16 * words as u64),
            group_items: grid.group_items(),
            subgroups_per_group: grid.group_items().div_ceil(kernel.width),
        };
        let findings = match &self.workers {
            _ if self.options.checked => self.run_checked(&launch, observers),
            // A group that waits for another must share a host thread with it.
            Some(workers) if !kernel.waits => Vec::from_iter(workers.run(launch).err().map(|fault| *fault)),
            _ => Vec::from_iter(run_here(&launch, None, &self.scheduler)),
        };
        if findings.is_empty() { Ok(()) } else { Err(Error::Findings(findings)) }
    }

    fn run_checked(&mut self, launch: &Launch, observers: &mut [&mut dyn Observer]) -> Vec<Finding> {
        let checkers = self.checkers.iter_mut().map(|checker| &mut **checker as &mut dyn Observer);
        let everyone =
            checkers.chain(observers.iter_mut().map(|observer| &mut **observer as &mut dyn Observer));
        let (watchers, others): (Vec<_>, Vec<_>) = everyone.partition(|observer| {
            let watch = observer.watches();
            watch.inputs || watch.globals || watch.locals
        });
        let watch = watchers
            .iter()
            .chain(&others)
            .map(|observer| observer.watches())
            .fold(Watch::default(), Watch::or);
        let [watchers, others] =
            [watchers, others].map(|list| Audience(RefCell::new((list, Findings::default()))));
        let monitor = Monitor::new(&launch.kernel, watch, &watchers, &others);
        let fatal = run_here(launch, Some(&monitor), &self.scheduler);
        [others, watchers].into_iter().flat_map(|audience| audience.0.into_inner().1.0).chain(fatal).collect()
    }

    fn bind(&mut self, kernel: &Kernel, args: &[Arg]) -> Result<Vec<Binding>, String> {
        let expected = kernel.arguments().count();
        if args.len() != expected {
            return Err(format!("it takes {expected} arguments, not {}", args.len()));
        }
        // A buffer bound twice gets one region: taking a second would invalidate the first.
        let mut regions: Vec<(Buffer, Region)> = Vec::new();
        for arg in args {
            if let Arg::Buffer(buffer) = *arg
                && regions.iter().all(|(known, _)| *known != buffer)
            {
                regions.push((buffer, self.storage_mut(buffer).region()));
            }
        }
        let region_of =
            |buffer| regions.iter().find(|(known, _)| *known == buffer).map_or(Region::EMPTY, |it| it.1);
        let (mut args, nothing) = (args.iter(), Binding { region: Region::EMPTY, scalar: 0 });
        let bind = |parameter: &crate::Parameter| match parameter.kind {
            ParameterKind::Local { .. } => Ok(nothing),
            kind => match (kind, args.next()) {
                (ParameterKind::Scalar, Some(&Arg::Scalar(scalar))) => Ok(Binding { scalar, ..nothing }),
                (ParameterKind::Scalar, _) => Err(format!("{} must be a scalar", parameter.name)),
                (_, Some(&Arg::Buffer(buffer))) => Ok(Binding { region: region_of(buffer), ..nothing }),
                _ => Err(format!("{} must be a buffer", parameter.name)),
            },
        };
        kernel.parameters().iter().map(bind).collect()
    }
}

/// Runs a launch on the calling thread, and returns the fault that ended it early.
fn run_here(launch: &Launch, monitor: Option<&Monitor>, scheduler: &RefCell<Scheduler>) -> Option<Finding> {
    let groups = 0..launch.grid.group_count();
    let outcome = if launch.needs_turns() || scheduler.borrow().is_seeded() {
        interleaved::run(launch, monitor, scheduler, groups)
    } else {
        straight::run(launch, monitor, groups)
    };
    outcome.err().map(|fault| *fault)
}

fn check_limits(kernel: &Kernel, grid: &Grid) -> Result<(), String> {
    let (items, local) = (grid.group_items(), kernel.local_bytes());
    match kernel.group_items {
        Some(required) if required != items => {
            Err(format!("it needs work-groups of {required}, not {items}"))
        }
        _ if !matches!(kernel.width, 8 | 16 | 32) => {
            Err(format!("Gen9 has no subgroups of {}", kernel.width))
        }
        _ if !(1..=MAX_GROUP_ITEMS).contains(&items) => {
            Err(format!("a work-group has 1 to {MAX_GROUP_ITEMS} work-items, not {items}"))
        }
        _ if grid.items() == u32::MAX => Err("its work-items cannot be counted in 32 bits".into()),
        _ if local > MAX_LOCAL_BYTES => {
            Err(format!("{local} bytes of local memory exceed {MAX_LOCAL_BYTES}"))
        }
        _ if kernel.parameters().len() > MAX_PARAMETERS => {
            Err(format!("it has over {MAX_PARAMETERS} parameters"))
        }
        _ => Ok(()),
    }
}
