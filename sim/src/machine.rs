//! The machine as the host sees it: buffers and launches.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use crate::checkers::pool::PoolChecker;
use crate::checkers::races::MAX_SUBGROUPS;
use crate::kernel::{Binding, local_stride};
use crate::memory::storage::{Region, Storage};
use crate::run::monitor::{Audience, MAX_OBSERVERS, Monitor};
use crate::run::workers::Workers;
use crate::run::{Launch, interleaved, straight};
use crate::{
    Allocator, Allow, Error, Finding, Grid, Kernel, LaunchView, MAX_GROUP_ITEMS, MAX_LOCAL_BYTES, Observer,
    Options, ParameterKind, Pool, Scheduler, Stats, checkers, debugger,
};

/// The longest buffer, in words: 2 GiB, Gen9's largest allocation.
pub const MAX_BUFFER_WORDS: usize = 1 << 29;
const MAX_PARAMETERS: usize = 64;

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

/// A Gen9 GPU.
///
/// Methods that take a [`Buffer`] panic if it was released, or on a range outside it.
pub struct Machine {
    options: Options,
    buffers: Vec<Option<(u64, Storage)>>,
    serial: u64,
    scheduler: RefCell<Scheduler>,
    checkers: Vec<Box<dyn Observer + Send>>,
    pools: Vec<PoolChecker>,
    stats: Option<Stats>,
    allowed: Vec<Allow>,
    workers: Option<Workers>,
    /// The variables of the kernel that runs.
    statics: Vec<Storage>,
    printed: Arc<Mutex<Vec<u8>>>,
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
            pools: Vec::new(),
            stats: None,
            allowed: Vec::new(),
            workers: (!options.checked && options.threads > 1).then(|| Workers::new(options.threads)),
            statics: Vec::new(),
            printed: Arc::default(),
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

    /// Lets a kind of finding pass, everywhere or at one site.
    pub fn allow(&mut self, allow: impl Into<Allow>) {
        self.allowed.push(allow.into());
    }

    /// Fails with those of the findings that are not allowed.
    pub fn judge(&self, mut findings: Vec<Finding>) -> Result<(), Error> {
        findings.retain(|finding| !self.allowed.iter().any(|allow| allow.covers(finding)));
        if findings.is_empty() { Ok(()) } else { Err(Error::Findings(findings)) }
    }

    /// Adds an observer of every checked launch from now on.
    pub fn add_observer(&mut self, observer: impl Observer + Send + 'static) {
        self.checkers.push(Box::new(observer));
    }

    /// Counts what checked launches do from now on. Returns the counts so far.
    pub fn count(&mut self) -> &Stats {
        self.stats.get_or_insert_default()
    }

    /// What kernels have printed since the last call.
    pub fn take_printed(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.printed.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Has checked launches watch a pool, until one of its buffers is released or its blocks are
    /// declared again.
    pub fn declare_pool(&mut self, pool: Pool) -> Result<(), Error> {
        let mut buffers = vec![pool.blocks, pool.counters()];
        buffers.extend(pool.ring());
        let fault = match pool.allocator {
            _ if !(1..=self.read(pool.blocks).len()).contains(&(pool.block_words as usize)) => {
                "its buffer holds no block"
            }
            _ if pool
                .counter_words()
                .iter()
                .any(|&word| word as usize >= self.read(pool.counters()).len()) =>
            {
                "a counter is outside its buffer"
            }
            _ if (1..buffers.len()).any(|at| buffers[..at].contains(&buffers[at])) => {
                "its blocks, ids and counters need a buffer each"
            }
            Allocator::Ring { ids, id_scale, .. } if id_scale == 0 || self.read(ids).is_empty() => {
                "its ring cannot hold an id"
            }
            _ => {
                let checker =
                    self.options.checked.then(|| PoolChecker::new(pool, self.read(pool.blocks).len()));
                self.pools.retain(|known| !known.shares_blocks_with(&pool));
                self.pools.extend(checker);
                return Ok(());
            }
        };
        Err(Error::BadPool(fault))
    }

    /// In checked mode, reports each site whose blocks are still in use as `pool-leak`.
    pub fn expect_full_pools(&mut self) -> Result<(), Error> {
        self.catch_up_pools();
        self.judge(self.pools.iter().flat_map(PoolChecker::leaks).collect())
    }

    fn catch_up_pools(&mut self) {
        let mut pools = std::mem::take(&mut self.pools);
        pools.iter_mut().for_each(|pool| pool.catch_up(|buffer| self.read(buffer)));
        self.pools = pools;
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
        self.pools.retain(|pool| !pool.uses(buffer));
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
        self.pools.iter_mut().for_each(|pool| pool.host_wrote(buffer, &words));
        self.storage_mut(buffer).define(words)
    }

    /// Copies words between two different buffers. Undefined words stay undefined.
    pub fn copy(&mut self, from: Buffer, words: Range<usize>, to: Buffer, offset: usize) {
        self.read(from);
        self.read(to);
        self.pools.iter_mut().for_each(|pool| pool.host_wrote(to, &(offset..offset + words.len())));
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
        self.catch_up_pools();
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
            break_at: debugger::target(kernel.name),
            step_limit: self.options.step_limit.saturating_add(16 * words as u64),
            group_items: grid.group_items(),
            subgroups_per_group: grid.group_items().div_ceil(kernel.width),
            printed: self.printed.clone(),
        };
        let fatal = match &self.workers {
            _ if self.options.checked => return self.run_checked(&launch, observers),
            // A group that waits for another must share a host thread with it.
            Some(workers) if !kernel.waits => workers.run(launch).err().map(|fault| *fault),
            _ => run_here(&launch, None, &self.scheduler),
        };
        fatal.map_or(Ok(()), |fault| Err(Error::Findings(vec![fault])))
    }

    fn run_checked(&mut self, launch: &Launch, observers: &mut [&mut dyn Observer]) -> Result<(), Error> {
        let everyone = (self.checkers.iter_mut().map(|checker| &mut **checker as &mut dyn Observer))
            .chain(self.pools.iter_mut().map(|pool| pool as &mut dyn Observer))
            .chain(self.stats.iter_mut().map(|stats| stats as &mut dyn Observer))
            .chain(observers.iter_mut().map(|observer| &mut **observer as &mut dyn Observer));
        let everyone: Vec<_> = everyone.collect();
        if everyone.len() > MAX_OBSERVERS
            || launch.grid.group_count() * launch.subgroups_per_group > MAX_SUBGROUPS
        {
            let reason = format!(
                "a checked launch has at most {MAX_SUBGROUPS} subgroups, and {MAX_OBSERVERS} observers and pools"
            );
            return Err(Error::Refused { kernel: launch.kernel.name, reason });
        }
        let audience = Audience::new(LaunchView(launch), everyone);
        let fatal = run_here(launch, Some(&Monitor::new(&audience)), &self.scheduler);
        let findings = audience.into_findings();
        let Some(fatal) = fatal else { return self.judge(findings) };
        let mut findings =
            if let Err(Error::Findings(findings)) = self.judge(findings) { findings } else { Vec::new() };
        if findings.iter().all(|known| (known.kind, known.at.site) != (fatal.kind, fatal.at.site)) {
            findings.push(fatal);
        }
        Err(Error::Findings(findings))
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
        let (mut args, nothing) = (args.iter(), Binding { region: Region::EMPTY, buffer: None, scalar: 0 });
        let mut local_end = 0;
        self.statics.clear();
        let bind = |parameter: &crate::Parameter| match parameter.kind {
            ParameterKind::Local { bytes } => {
                local_end += local_stride(bytes);
                Ok(Binding { scalar: (local_end - local_stride(bytes)) as u32, ..nothing })
            }
            ParameterKind::Static { bytes, .. } => {
                let words = bytes.len().div_ceil(4);
                let storage = self.statics.push_mut(Storage::new(words, self.options.checked));
                bytemuck::cast_slice_mut(storage.define(0..words))[..bytes.len()].copy_from_slice(bytes);
                Ok(Binding { region: storage.region(), ..nothing })
            }
            kind => match (kind, args.next()) {
                (ParameterKind::Scalar, Some(&Arg::Scalar(scalar))) => Ok(Binding { scalar, ..nothing }),
                (ParameterKind::Scalar, _) => Err(format!("{} must be a scalar", parameter.name)),
                (_, Some(&Arg::Buffer(buffer))) => {
                    Ok(Binding { region: region_of(buffer), buffer: Some(buffer), ..nothing })
                }
                _ => Err(format!("{} must be a buffer", parameter.name)),
            },
        };
        kernel.parameters().iter().map(bind).collect()
    }
}

/// Runs a launch on the calling thread, and returns the fault that ended it early.
fn run_here(launch: &Launch, monitor: Option<&Monitor>, scheduler: &RefCell<Scheduler>) -> Option<Finding> {
    let groups = 0..launch.grid.group_count();
    let outcome = if launch.needs_turns() || scheduler.borrow().is_free() {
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
        _ if (0..3).any(|at| grid.missing[at] >= grid.group_size[at])
            || !(1..=3).contains(&grid.dimensions) =>
        {
            Err("its range makes no sense".into())
        }
        // No observer needs to hear of constants.
        _ if !kernel
            .parameters()
            .iter()
            .skip(MAX_PARAMETERS)
            .all(|parameter| matches!(parameter.kind, ParameterKind::Static { writable: false, .. })) =>
        {
            Err(format!("it has over {MAX_PARAMETERS} arguments, local arrays and variables"))
        }
        _ => Ok(()),
    }
}
