//! The machine as the host sees it: buffers and launches.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use crate::checkers::pool::PoolChecker;
use crate::checkers::races::MAX_SUBGROUPS;
use crate::enqueue::{DeviceQueue, Family, Member, QueueOptions, Report};
use crate::kernel::Binding;
use crate::memory::storage::{Region, Storage};
use crate::run::monitor::MAX_OBSERVERS;
use crate::run::{self, Launch};
use crate::{
    Allocator, Allow, Error, Finding, Grid, Kernel, MAX_GROUP_ITEMS, MAX_LOCAL_BYTES, Observer, Options,
    ParameterKind, Pool, Scheduler, Stats, Workers, checkers, debugger,
};

/// The longest buffer, in words: 2 GiB, Gen9's largest allocation.
pub const MAX_BUFFER_WORDS: usize = 1 << 29;
const MAX_PARAMETERS: usize = 64;
/// Words that one thread copies at a time.
const COPY_WORDS: usize = 1 << 16;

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
    workers: Option<&'static Workers>,
    /// The variables of the kernel that runs.
    statics: Vec<Storage>,
    printed: Arc<Mutex<Vec<u8>>>,
    queue: Option<DeviceQueue>,
    /// Of the latest kernel that enqueues.
    family: Report,
    /// Whether an observer has been added to the checkers.
    is_observed: bool,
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
            workers: (!options.checked && options.threads > 1).then(|| Workers::of(options.threads)),
            statics: Vec::new(),
            printed: Arc::default(),
            queue: None,
            family: Report::default(),
            is_observed: false,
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
        self.is_observed = true;
    }

    /// Counts what checked launches do from now on. Returns the counts so far.
    pub fn count(&mut self) -> &Stats {
        self.stats.get_or_insert_default()
    }

    /// What kernels have printed since the last call.
    pub fn take_printed(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.printed.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Makes the default device queue, in place of any earlier one.
    pub fn create_device_queue(&mut self, options: QueueOptions) -> Result<DeviceQueue, Error> {
        let queue = DeviceQueue::new(self, options)?;
        self.queue
            .replace(queue)
            .iter()
            .flat_map(DeviceQueue::buffers)
            .for_each(|buffer| self.release(buffer));
        Ok(queue)
    }

    /// The default device queue. If the host has made none, it has the default options.
    pub fn device_queue(&mut self) -> DeviceQueue {
        self.queue.unwrap_or_else(|| {
            self.create_device_queue(QueueOptions::default()).expect("the defaults are valid")
        })
    }

    /// What the latest launch of a kernel that [enqueues](Kernel::enqueues) set off.
    pub fn family(&self) -> &Report {
        &self.family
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

    /// Copies a buffer's words from `offset` on, with all the machine's threads.
    pub fn read_into(&self, buffer: Buffer, offset: usize, into: &mut [u32]) {
        let words = &self.read(buffer)[offset..offset + into.len()];
        match self.workers {
            Some(workers) => {
                let parts = into.chunks_mut(COPY_WORDS).zip(words.chunks(COPY_WORDS));
                workers.map(parts, |(into, words)| into.copy_from_slice(words));
            }
            None => into.copy_from_slice(words),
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

    /// Runs a kernel to its end, and then all that it enqueued. An empty grid does nothing.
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
        let queue = kernel.enqueues.then(|| self.device_queue());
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
            member: None,
        };
        let Some(queue) = queue else { return self.run(launch, observers) };
        // Others expect one launch at a time, so only the checkers can follow an early start.
        let is_watched =
            self.is_observed || !observers.is_empty() || !self.pools.is_empty() || self.stats.is_some();
        let region_of = |buffer| {
            let bound = launch.bindings.iter().find(|binding| binding.buffer == Some(buffer));
            bound.map_or_else(|| self.storage_mut(buffer).region(), |binding| binding.region)
        };
        let regions = queue.buffers().map(region_of);
        let early_starts = !is_watched && self.scheduler().is_free();
        let member =
            Family::start(queue, regions, (*kernel, &launch.bindings), self.options.checked, early_starts);
        let outcome = self.run_family(&Launch { member: Some(member.clone()), ..launch }, &member, observers);
        self.family = member.family.take_report();
        outcome
    }

    fn run_family(
        &mut self,
        parent: &Launch,
        member: &Member,
        observers: &mut [&mut dyn Observer],
    ) -> Result<(), Error> {
        self.run(parent.clone(), observers)?;
        loop {
            let jobs = member.next_jobs(self.scheduler()).map_err(|damage| vec![*damage])?;
            self.judge(member.family.take_findings())?;
            if jobs.is_empty() {
                return Ok(());
            }
            for job in jobs {
                self.catch_up_pools();
                member.run_child(parent, job, |child| self.run(child, observers))?;
            }
        }
    }

    fn run(&mut self, launch: Launch, observers: &mut [&mut dyn Observer]) -> Result<(), Error> {
        let family = launch.member.as_ref().map(|member| member.family.clone());
        // A group that waits for another must share a host thread with it.
        let can_spread = !launch.kernel.waits
            && launch.grid.group_count() > 1
            && family.as_ref().is_none_or(|it| !it.is_exposed);
        let (mut findings, fatal) = match self.workers {
            _ if self.options.checked => self.run_checked(&launch, observers)?,
            Some(workers) if can_spread => (Vec::new(), run::spread::run(&launch, workers)),
            _ => (Vec::new(), run::here(&launch, None, &self.scheduler)),
        };
        findings.extend(family.iter().flat_map(|family| family.take_findings()));
        let Some(fatal) = fatal else { return self.judge(findings) };
        let mut findings =
            if let Err(Error::Findings(findings)) = self.judge(findings) { findings } else { Vec::new() };
        if findings.iter().all(|known| (known.kind, known.at.site) != (fatal.kind, fatal.at.site)) {
            findings.push(fatal);
        }
        Err(Error::Findings(findings))
    }

    fn run_checked(
        &mut self,
        launch: &Launch,
        observers: &mut [&mut dyn Observer],
    ) -> Result<(Vec<Finding>, Option<Finding>), Error> {
        let everyone = (self.checkers.iter_mut().map(|checker| &mut **checker as &mut dyn Observer))
            .chain(self.pools.iter_mut().map(|pool| pool as &mut dyn Observer))
            .chain(self.stats.iter_mut().map(|stats| stats as &mut dyn Observer))
            .chain(observers.iter_mut().map(|observer| &mut **observer as &mut dyn Observer));
        let everyone: Vec<_> = everyone.collect();
        if everyone.len() + usize::from(launch.member.is_some()) > MAX_OBSERVERS
            || launch.grid.group_count() * launch.subgroups_per_group > MAX_SUBGROUPS
        {
            let reason = format!(
                "a checked launch has at most {MAX_SUBGROUPS} subgroups, and {MAX_OBSERVERS} observers and pools"
            );
            return Err(Error::Refused { kernel: launch.kernel.name, reason });
        }
        Ok(run::observed(launch, everyone.into_iter(), &self.scheduler))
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
        let region_of = |buffer| regions.iter().find(|(known, _)| *known == buffer).map(|it| it.1);
        self.statics.clear();
        kernel.bind(args, region_of, |parameter| {
            let ParameterKind::Static { bytes, .. } = parameter.kind else { return None };
            let words = bytes.len().div_ceil(4);
            let storage = self.statics.push_mut(Storage::new(words, self.options.checked));
            bytemuck::cast_slice_mut(storage.define(0..words))[..bytes.len()].copy_from_slice(bytes);
            Some(storage.region())
        })
    }
}

pub(crate) fn check_limits(kernel: &Kernel, grid: &Grid) -> Result<(), String> {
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
