//! The OpenCL back end.

mod compiler;
mod discovery;
mod guarded;
mod options;
mod pins;
mod staging;
mod stream;

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use crate::{
    Arg, AtomicCall, Buffer, Command, Descriptor, Device, Error, Event, Grid, Launch, Observation,
    ParameterKind, Patch, Queue, Result, Trespass,
};
pub use compiler::Resources;
use compiler::{Builder, Instances};
pub use discovery::{Adapter, Kind, Subgroups, adapters};
use guarded::{Guarded, Inspector};
pub use options::{Options, Profile, Target};
use staging::MOST_WORDS;
use stream::{Argument, Memory, NdRange, Stream};

/// Names the call in an OpenCL error.
trait Call<T> {
    fn call(self, call: impl ToString) -> Result<T>;
}

impl<T> Call<T> for opencl3::Result<T> {
    fn call(self, call: impl ToString) -> Result<T> {
        self.map_err(|error| Error::Call { call: call.to_string(), error: error.to_string() })
    }
}

/// The stream for the device's own work. The user's queues follow it.
const OWN: usize = 0;

/// About how many subgroups a GPU's compute unit holds.
const GPU_UNIT_SUBGROUPS: u32 = 32;

/// From so many times the device's breadth on, a launch is faster with its subgroups packed.
const PACKED_FROM: usize = 8;

/// Fewer words travel with the command itself, and more would pin too much memory.
const STAGED_WORDS: Range<usize> = 1 << 10..MOST_WORDS;

/// Runs kernels' OpenCL twins on a real device.
pub struct OpenCl {
    timeout: Duration,
    breadth: u32,
    serial: u64,
    buffers_made: u32,
    /// Released queues, to be issued again in turn.
    idle_queues: VecDeque<Queue>,
    // Fields drop in order: the queues drain first, and the context goes last.
    streams: Vec<Stream>,
    buffers: HashMap<Buffer, Guarded>,
    inspector: Option<Inspector>,
    instances: Instances,
    builder: Arc<Builder>,
}

impl OpenCl {
    /// Opens one of the [`adapters`].
    pub fn open(adapter: &Adapter, options: Options) -> Result<Self> {
        let subgroups = options.subgroups.unwrap_or(adapter.subgroups[0]);
        if !adapter.subgroups.contains(&subgroups) {
            return Err(Error::Unavailable(format!("{} does not offer {subgroups} subgroups", adapter.name)));
        }
        let target = Target { subgroups, profile: options.profile, exact_floats: adapter.exact_floats };
        Self::on(Arc::new(Builder::new(adapter, target, options.cache)?), options.timeout)
    }

    /// The same device for another thread. The two share their built programs; each has its own kernel
    /// objects, queues and buffers.
    pub fn fork(&self) -> Result<Self> {
        Self::on(self.builder.clone(), self.timeout)
    }

    fn on(builder: Arc<Builder>, timeout: Duration) -> Result<Self> {
        let Adapter { device, kind, .. } = builder.adapter();
        let units = device.max_compute_units().call("clGetDeviceInfo")?;
        Ok(Self {
            timeout,
            breadth: units.saturating_mul(if *kind == Kind::Gpu { GPU_UNIT_SUBGROUPS } else { 1 }).max(1),
            serial: 0,
            buffers_made: 0,
            idle_queues: VecDeque::new(),
            streams: vec![Stream::new(&builder.context, timeout, true)?],
            buffers: HashMap::new(),
            inspector: None,
            instances: Instances::default(),
            builder,
        })
    }

    /// The device that was opened.
    pub fn adapter(&self) -> &Adapter {
        self.builder.adapter()
    }

    /// How it gets its subgroups.
    pub fn subgroups(&self) -> Subgroups {
        self.builder.target.subgroups
    }

    /// How it builds.
    pub fn profile(&self) -> Profile {
        self.builder.target.profile
    }

    /// Builds a kernel, and asks what it takes.
    pub fn resources(&mut self, kernel: &Descriptor) -> Result<Resources> {
        self.builder.resources(self.instances.get(&self.builder, kernel, false)?)
    }

    /// Runs a launch after all queued commands, with its subgroups packed as an observed one's are.
    pub(crate) fn run_packed(&mut self, launch: &Launch) -> Result<()> {
        launch.check()?;
        self.drain()?;
        self.execute(OWN, Command::Launch(launch.clone())).and_then(|()| self.drain())
    }

    fn drain(&mut self) -> Result<()> {
        self.streams.iter_mut().try_for_each(|stream| stream.wait(u64::MAX).map(drop))
    }

    fn issue_queue(&mut self, is_timed: bool) -> Result<Queue> {
        let is_alike = |queue: &Queue| self.streams[queue.0 as usize + 1].is_timed == is_timed;
        if let Some(queue) =
            self.idle_queues.iter().position(is_alike).and_then(|at| self.idle_queues.remove(at))
        {
            return Ok(queue);
        }
        self.streams.push(Stream::new(&self.builder.context, self.timeout, is_timed)?);
        Ok(Queue(self.streams.len() as u32 - 2))
    }

    fn stream_of(&self, queue: Queue) -> Result<usize> {
        Some(queue.0 as usize + 1)
            .filter(|&stream| stream < self.streams.len())
            .ok_or_else(|| queue.unknown())
    }

    /// Starts a command on a stream, and returns its serial.
    fn begin(&mut self, stream: usize) -> u64 {
        self.serial += 1;
        self.streams[stream].serial = self.serial;
        self.serial
    }

    /// Starts a queue's next command, behind the events. Returns its stream too.
    fn begin_after(&mut self, queue: Queue, waits: &[Event]) -> Result<(usize, Event)> {
        let (stream, mut events) = (self.stream_of(queue)?, Vec::new());
        for event in waits.iter().filter(|event| event.queue != queue) {
            events.extend(self.streams[self.stream_of(event.queue)?].export(event.serial)?);
        }
        let serial = self.begin(stream);
        if !events.is_empty() {
            self.streams[stream].wait_for(&events)?;
        }
        Ok((stream, Event { queue, serial }))
    }

    fn execute(&mut self, on: usize, command: Command) -> Result<()> {
        let Self { builder, buffers, streams, inspector, .. } = self;
        let stream = &mut streams[on];
        match command {
            Command::Write { buffer, patch } => match *patch.runs() {
                [run] => find(buffers, buffer)?.write(stream, run.start as usize, patch.into_words()),
                _ => inspector_of(inspector, builder)?.apply(
                    &builder.context,
                    stream,
                    find(buffers, buffer)?,
                    &patch,
                ),
            },
            Command::Fill { buffer, offset, len, value } => {
                find(buffers, buffer)?.fill(stream, offset as usize, len as usize, value)
            }
            Command::Copy { from, to, len } => {
                let [source, target] = buffers.get_disjoint_mut([&from.0, &to.0]);
                let (source, target) =
                    (source.ok_or_else(|| from.0.unknown())?, target.ok_or_else(|| to.0.unknown())?);
                target.forget_standing();
                stream.copy((&source.data, from.1 as usize), (&mut target.data, to.1 as usize), len as usize)
            }
            Command::Launch(launch) => {
                launch
                    .buffers()
                    .try_for_each(|(_, buffer)| find(buffers, buffer).map(Guarded::forget_standing))?;
                self.launch(on, &launch, None)
            }
        }
    }

    fn launch(&mut self, on: usize, launch: &Launch, pins: Option<&Memory>) -> Result<()> {
        let (descriptor, grid) = (&launch.kernel, launch.grid);
        let (name, width) = (descriptor.name(), descriptor.signature.width);
        if descriptor.program.uses_header
            && grid != (Grid { dimensions: grid.dimensions, ..Grid::linear(grid.groups[0], width) })
        {
            return Err(Error::Invalid(format!("{name} needs a line of work-groups of one subgroup each")));
        }
        let kernel = self.instances.get(&self.builder, descriptor, pins.is_some())?;
        let mut args = Vec::new();
        for (arg, parameter) in launch.args.iter().zip(&descriptor.signature.parameters) {
            let memory =
                |buffer| self.buffers.get(&buffer).map(|it| &it.data).ok_or_else(|| buffer.unknown());
            args.push(match (*arg, parameter.kind) {
                (Arg::Buffer(buffer), ParameterKind::Value { bytes }) => {
                    let mut words = vec![0; buffer.words as usize];
                    self.streams[on].read(memory(buffer)?, 0, &mut words)?;
                    Argument::Value(words, bytes as usize)
                }
                (Arg::Buffer(buffer), _) => Argument::Memory(memory(buffer)?),
                (_, ParameterKind::Local { bytes }) => Argument::Local(bytes as usize),
                (_, ParameterKind::Array(_)) => Argument::Null,
                (Arg::Scalar(value), _) => Argument::Scalar(value),
            });
        }
        args.extend(pins.map(Argument::Memory));

        let [offset, global, local] =
            [grid.offset, grid.global_size(), grid.group_size].map(|sizes| sizes.map(|size| size as usize));
        if !descriptor.program.uses_header {
            return self.streams[on].launch(
                name,
                kernel,
                &args,
                NdRange(offset, global, local, grid.dimensions),
            );
        }
        let (groups, items) = (grid.groups[0] as usize, local[0]);
        // A subgroup is faster with a warp to itself, until the device is full. The device's own
        // launches are tests, and take the harder way.
        let packs = on == OWN || groups > PACKED_FROM * self.breadth as usize;
        let pack = if packs { self.builder.target.pack(descriptor) as usize } else { 1 };
        let packed = groups - groups % pack;
        // Subgroups that do not fill a packed work-group go in a second launch.
        for (first, count, per_group) in [(0, packed, pack), (packed, groups - packed, groups - packed)] {
            if count > 0 {
                let range =
                    NdRange([first * items, 0, 0], [count * items, 1, 1], [per_group * items, 1, 1], 1);
                self.streams[on].launch(name, kernel, &args, range)?;
            }
        }
        Ok(())
    }
}

fn find(buffers: &mut HashMap<Buffer, Guarded>, buffer: Buffer) -> Result<&mut Guarded> {
    buffers.get_mut(&buffer).ok_or_else(|| buffer.unknown())
}

/// Built on first need, so that plain drawing does not pay for it.
fn inspector_of<'a>(inspector: &'a mut Option<Inspector>, builder: &Builder) -> Result<&'a mut Inspector> {
    match inspector {
        Some(inspector) => Ok(inspector),
        None => Ok(inspector.insert(Inspector::new(builder)?)),
    }
}

impl Device for OpenCl {
    fn name(&self) -> &str {
        &self.adapter().name
    }

    fn breadth(&self) -> u32 {
        self.breadth
    }

    fn create_buffer(&mut self, name: &str, words: u32) -> Result<Buffer> {
        Buffer::check_length(name, words)?;
        let buffer = Buffer { id: self.buffers_made, words };
        self.buffers
            .insert(buffer, Guarded::new(&self.builder.context, &mut self.streams[OWN], words as usize)?);
        self.buffers_made += 1;
        Ok(buffer)
    }

    fn release_buffer(&mut self, buffer: Buffer) -> Result<()> {
        // OpenCL keeps the memory until the commands that use it have run.
        self.buffers.remove(&buffer).map(drop).ok_or_else(|| buffer.unknown())
    }

    fn release_queue(&mut self, queue: Queue) -> Result<()> {
        self.wait(Event { queue, serial: u64::MAX })?;
        self.idle_queues.extend((!self.idle_queues.contains(&queue)).then_some(queue));
        Ok(())
    }

    fn create_queue(&mut self) -> Result<Queue> {
        self.issue_queue(true)
    }

    fn create_untimed_queue(&mut self) -> Result<Queue> {
        self.issue_queue(false)
    }

    fn enqueue(&mut self, queue: Queue, command: Command, waits: &[Event]) -> Result<Event> {
        command.check()?;
        let (stream, event) = self.begin_after(queue, waits)?;
        if !command.is_empty() {
            self.execute(stream, command)?;
        }
        Ok(event)
    }

    fn upload_with(
        &mut self,
        queue: Queue,
        buffer: Buffer,
        words: usize,
        write: &mut dyn FnMut(&mut [u32]),
        waits: &[Event],
    ) -> Result<Event> {
        if self.adapter().kind != Kind::Gpu || !STAGED_WORDS.contains(&words) {
            return self.enqueue(queue, Command::upload_with(buffer, words, write)?, waits);
        }
        buffer.check_range(0, words)?;
        let ((stream, event), target) = (self.begin_after(queue, waits)?, find(&mut self.buffers, buffer)?);
        target.forget_standing();
        self.streams[stream].write_with(&self.builder.context, &mut target.data, words, write).map(|()| event)
    }

    fn wait(&mut self, event: Event) -> Result<Duration> {
        let stream = self.stream_of(event.queue)?;
        self.streams[stream].wait(event.serial)
    }

    fn read(&mut self, queue: Queue, buffer: Buffer, offset: u32, into: &mut [u32]) -> Result<()> {
        buffer.check_range(offset, into.len())?;
        let stream = self.stream_of(queue)?;
        self.streams[stream].read(&find(&mut self.buffers, buffer)?.data, offset as usize, into)
    }

    fn observe(&mut self, launch: &Launch, pins: Option<&[AtomicCall]>) -> Result<Observation> {
        launch.check()?;
        self.drain()?;
        for (_, buffer) in launch.buffers() {
            find(&mut self.buffers, buffer)?.take_standing(&self.builder.context, &mut self.streams[OWN])?;
        }
        // With no atomics to pin, the production build already is the pinned one.
        let pins = pins.filter(|calls| calls.is_empty() || launch.kernel.program.uses_header);
        let items = launch.grid.items();
        let table =
            pins.filter(|calls| !calls.is_empty() && items > 0).map(|calls| pins::table(items, calls));
        let table = table.map(|table| stream::allocate_with(&self.builder.context, &table)).transpose()?;

        let serial = self.begin(OWN);
        self.launch(OWN, launch, table.as_ref())?;
        let (count, stream) = (launch.args.len(), &mut self.streams[OWN]);
        let mut observation = Observation {
            written: vec![Patch::default(); count],
            fresh: vec![Vec::new(); count],
            pinned: pins.is_some(),
            elapsed: stream.wait(serial)?,
            ..Observation::default()
        };
        if let Some(table) = &table {
            let mut ranges = vec![0; 2 * items as usize];
            stream.read(table, 0, &mut ranges)?;
            observation.unpinned_item = pins::first_deviant(&ranges);
        }
        let inspector = inspector_of(&mut self.inspector, &self.builder)?;
        for (parameter, buffer) in launch.buffers() {
            let changes = inspector.changes(stream, find(&mut self.buffers, buffer)?)?;
            observation.written[parameter] = changes.patch;
            let trespass = changes.trespass.map(|(word, value)| Trespass { parameter, word, value });
            observation.trespass = observation.trespass.or(trespass);
        }
        Ok(observation)
    }
}
