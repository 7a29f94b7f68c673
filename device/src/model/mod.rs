//! The Gen9 model as a device.

mod footprint;
mod hazards;
mod pins;

use std::borrow::BorrowMut;
use std::collections::{HashMap, VecDeque};
use std::panic::Location;
use std::time::{Duration, Instant};

use skc_sim::{Actor, Kernel, Machine, Observer, Options, Schedule, Site};

use crate::{
    Arg, AtomicCall, Buffer, Command, Descriptor, Device, Error, Event, Family, Launch, Observation, Patch,
    Pool, Queue, Result, Run,
};
use footprint::Footprint;
use hazards::{Hazards, Touch, Touches};
use pins::Pins;

struct Pending {
    serial: u64,
    command: Command,
    waits: Vec<Event>,
    queued_at: Site,
}

#[derive(Default)]
struct Backlog {
    pending: VecDeque<Pending>,
    /// The serial and duration of each command that has run since the last wait.
    finished: Vec<(u64, Duration)>,
}

/// Gives the machine's kernel for a device's.
pub type Porter = fn(&Descriptor) -> Result<Kernel>;

fn rust_port(kernel: &Descriptor) -> Result<Kernel> {
    kernel.port.ok_or_else(|| {
        Error::Unavailable(format!("the model cannot run {}: it has no Rust port", kernel.name()))
    })
}

/// Runs kernels' Rust ports on a [`Machine`], its own or a borrowed one.
///
/// Unless it is fast and in order, commands are held back until someone waits, and then run in any
/// order that their queues and events permit. Checked mode reports a missing wait in any order.
pub struct Model<M = Machine> {
    machine: M,
    buffers: HashMap<Buffer, (skc_sim::Buffer, String)>,
    buffers_made: u32,
    queues: Vec<Backlog>,
    serial: u64,
    footprint: Footprint,
    hazards: Option<Hazards>,
    porter: Porter,
}

impl Model {
    /// A device with no buffers or queues. Only a checked one can [observe](Device::observe).
    pub fn new(options: Options) -> Self {
        Self::on(Machine::new(options))
    }
}

impl<M: BorrowMut<Machine>> Model<M> {
    /// A device on a machine that is set up already, such as an explorer's.
    pub fn on(machine: M) -> Self {
        let hazards = machine.borrow().options().checked.then(Hazards::default);
        Self {
            machine,
            buffers: HashMap::new(),
            buffers_made: 0,
            queues: Vec::new(),
            serial: 0,
            footprint: Footprint::default(),
            hazards,
            porter: rust_port,
        }
    }

    /// Runs what `porter` gives, such as compiled OpenCL C, in place of kernels' Rust ports.
    pub fn set_porter(&mut self, porter: Porter) {
        self.porter = porter;
    }

    /// The machine, to allow findings or to count.
    pub fn machine(&mut self) -> &mut Machine {
        self.machine.borrow_mut()
    }

    fn memory(&self, buffer: Buffer) -> Result<skc_sim::Buffer> {
        self.buffers.get(&buffer).map(|(memory, _)| *memory).ok_or_else(|| buffer.unknown())
    }

    fn words(&self, buffer: Buffer) -> Result<&[u32]> {
        Ok(self.machine.borrow().read(self.memory(buffer)?))
    }

    fn backlog(&mut self, queue: Queue) -> Result<&mut Backlog> {
        self.queues.get_mut(queue.0 as usize).ok_or_else(|| queue.unknown())
    }

    fn next_event(&mut self, queue: Queue, waits: &[Event], buffers: Vec<(Buffer, bool)>) -> Result<Event> {
        let event = Event { queue, serial: self.serial };
        self.backlog(queue)?;
        self.serial += 1;
        if let Some(hazards) = &mut self.hazards {
            hazards.enqueued(event, waits, buffers);
        }
        Ok(event)
    }

    fn has_run(&self, event: Event) -> bool {
        let next = self.queues.get(event.queue.0 as usize).and_then(|backlog| backlog.pending.front());
        next.is_none_or(|next| next.serial > event.serial)
    }

    fn run_until(&mut self, events: &[Event]) -> Result<()> {
        self.hazards.iter_mut().for_each(|hazards| events.iter().for_each(|&event| hazards.awaited(event)));
        while !events.iter().all(|&event| self.has_run(event)) {
            // Waits name only earlier commands, so the oldest pending one is always ready.
            let is_ready = |next: &Pending| next.waits.iter().all(|&event| self.has_run(event));
            let mut ready: Vec<usize> = (0..self.queues.len())
                .filter(|&queue| self.queues[queue].pending.front().is_some_and(is_ready))
                .collect();
            // A command that runs before anyone waits for it has every access noted, which is slow.
            ready.sort_by_key(|&queue| {
                let event =
                    Event { queue: Queue(queue as u32), serial: self.queues[queue].pending[0].serial };
                !self.hazards.as_ref().is_some_and(|hazards| hazards.is_awaited(event))
            });
            let queue = ready[self.machine().scheduler().choose(ready.len())];
            let next = self.queues[queue].pending.pop_front().expect("a ready queue has a command");
            if let Command::Launch(launch) = &next.command {
                self.build(launch);
            }
            let (event, start) = (Event { queue: Queue(queue as u32), serial: next.serial }, Instant::now());
            let mut touches =
                self.hazards.as_ref().is_some_and(|hazards| hazards.needs_touches(event)).then(Vec::new);
            let executed = self.execute(next, touches.as_mut());
            self.queues[queue].finished.push((event.serial, start.elapsed()));
            executed.and(self.check_order(event, touches.unwrap_or_default()))?;
        }
        self.hazards.iter_mut().for_each(Hazards::prune);
        Ok(())
    }

    fn run_all(&mut self) -> Result<()> {
        let ends =
            (0..self.queues.len() as u32).map(|queue| Event { queue: Queue(queue), serial: self.serial });
        self.run_until(&Vec::from_iter(ends))
    }

    fn check_order(&mut self, event: Event, touches: Vec<Touch>) -> Result<()> {
        let name_of = |buffer| self.buffers.get(&buffer).map(|(_, name)| name.clone()).unwrap_or_default();
        let findings = self.hazards.as_mut().map(|hazards| hazards.ran(event, touches, name_of));
        Ok(self.machine.borrow().judge(findings.unwrap_or_default())?)
    }

    fn execute(
        &mut self,
        Pending { command, queued_at, .. }: Pending,
        mut touches: Option<&mut Vec<Touch>>,
    ) -> Result<()> {
        let mut touch = |kernel, buffer, run: Run, writes| {
            let actor = Actor { kernel, site: Some(queued_at), ..Actor::default() };
            touches
                .iter_mut()
                .filter(|_| run.len > 0)
                .for_each(|touches| touches.push(Touch { buffer, words: run.range(), writes, actor }));
            run.range()
        };
        match command {
            Command::Write { buffer, patch } => {
                let memory = self.memory(buffer)?;
                for (run, words) in patch.pieces() {
                    self.machine().write(memory, touch("a write", buffer, run, true)).copy_from_slice(words);
                }
            }
            Command::Fill { buffer, offset, len, value } => {
                let memory = self.memory(buffer)?;
                self.machine()
                    .write(memory, touch("a fill", buffer, Run { start: offset, len }, true))
                    .fill(value);
            }
            Command::Copy { from, to, len } => {
                let (source, target) = (self.memory(from.0)?, self.memory(to.0)?);
                let words = touch("a copy", from.0, Run { start: from.1, len }, false);
                self.machine().copy(
                    source,
                    words,
                    target,
                    touch("a copy", to.0, Run { start: to.1, len }, true).start,
                );
            }
            Command::Launch(launch) => {
                let Some(touches) = touches else { return self.launch(&launch, &mut []) };
                let buffers = launch
                    .buffers()
                    .map(|(_, buffer)| Ok((self.memory(buffer)?, buffer)))
                    .collect::<Result<_>>()?;
                let mut observer = Touches { buffers, touches: Vec::new() };
                self.launch(&launch, &mut [&mut observer])?;
                *touches = observer.touches;
            }
        }
        Ok(())
    }

    /// As on any device, a launch's time leaves out its kernel's build. The launch itself reports a failure.
    fn build(&self, launch: &Launch) {
        _ = (self.porter)(&launch.kernel);
    }

    fn launch(&mut self, launch: &Launch, observers: &mut [&mut dyn Observer]) -> Result<()> {
        let port = &(self.porter)(&launch.kernel)?;
        let arg = |arg: &Arg| match *arg {
            Arg::Buffer(buffer) => self.memory(buffer).map(skc_sim::Arg::Buffer),
            Arg::Scalar(value) => Ok(skc_sim::Arg::Scalar(value)),
        };
        let args = launch.args.iter().map(arg).collect::<Result<Vec<_>>>()?;
        Ok(self.machine().launch_observed(port, launch.grid, &args, observers)?)
    }
}

/// A command's buffers, and whether it may write each.
fn buffers_of(command: &Command) -> Vec<(Buffer, bool)> {
    match *command {
        Command::Write { buffer, .. } | Command::Fill { buffer, .. } => vec![(buffer, true)],
        Command::Copy { from, to, .. } => vec![(from.0, false), (to.0, true)],
        Command::Launch(ref launch) => {
            let bound = launch.args.iter().zip(&launch.kernel.signature.parameters);
            bound.filter_map(|(arg, parameter)| Some((arg.buffer()?, parameter.kind.is_writable()))).collect()
        }
    }
}

impl<M: BorrowMut<Machine>> Device for Model<M> {
    fn name(&self) -> &str {
        "model"
    }

    fn is_sandbox(&self) -> bool {
        true
    }

    fn breadth(&self) -> u32 {
        let options = self.machine.borrow().options();
        if options.checked { 1 } else { options.threads.max(1) as u32 }
    }

    fn create_buffer(&mut self, name: &str, words: u32) -> Result<Buffer> {
        Buffer::check_length(name, words)?;
        let (buffer, memory) =
            (Buffer { id: self.buffers_made, words }, self.machine().create(words as usize));
        self.buffers_made += 1;
        self.buffers.insert(buffer, (memory, name.into()));
        Ok(buffer)
    }

    fn release_buffer(&mut self, buffer: Buffer) -> Result<()> {
        self.run_all()?;
        let memory = self.memory(buffer)?;
        self.buffers.remove(&buffer);
        self.machine().release(memory);
        Ok(())
    }

    fn create_queue(&mut self) -> Result<Queue> {
        self.queues.push(Backlog::default());
        Ok(Queue(self.queues.len() as u32 - 1))
    }

    fn enqueue(&mut self, queue: Queue, command: Command, waits: &[Event]) -> Result<Event> {
        command.check()?;
        if waits.iter().any(|event| event.serial >= self.serial) {
            return Err(Error::Invalid("a wait list holds another device's event".into()));
        }
        let event = self.next_event(queue, waits, buffers_of(&command))?;
        let pending = Pending {
            serial: event.serial,
            command,
            waits: waits.to_vec(),
            queued_at: Location::caller().into(),
        };
        self.backlog(queue)?.pending.push_back(pending);
        if self.hazards.is_none() && self.machine().options().schedule == Schedule::InOrder {
            self.run_until(&[event])?;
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
        buffer.check_range(0, words)?;
        let is_next = self.machine().options().schedule == Schedule::InOrder
            && self.backlog(queue)?.pending.is_empty()
            && waits.iter().all(|&event| event.serial < self.serial && self.has_run(event));
        if !is_next {
            return self.enqueue(queue, Command::upload_with(buffer, words, write)?, waits);
        }
        let (memory, start) = (self.memory(buffer)?, Instant::now());
        let event = self.next_event(queue, waits, vec![(buffer, true)])?;
        write(self.machine().write(memory, 0..words));
        self.backlog(queue)?.finished.push((event.serial, start.elapsed()));
        let actor = Actor { kernel: "a write", site: Some(Location::caller().into()), ..Actor::default() };
        let touch = (words > 0).then_some(Touch { buffer, words: 0..words, writes: true, actor });
        self.check_order(event, Vec::from_iter(touch)).map(|()| event)
    }

    fn wait(&mut self, event: Event) -> Result<Duration> {
        self.run_until(&[event])?;
        let finished = &mut self.backlog(event.queue)?.finished;
        let last =
            finished.drain(..finished.partition_point(|&(serial, _)| serial <= event.serial)).next_back();
        Ok(last.filter(|&(serial, _)| serial == event.serial).map_or(Duration::ZERO, |(_, elapsed)| elapsed))
    }

    fn read(&mut self, queue: Queue, buffer: Buffer, offset: u32, into: &mut [u32]) -> Result<()> {
        buffer.check_range(offset, into.len())?;
        let event = self.next_event(queue, &[], vec![(buffer, false)])?;
        let (words, waited) = (Run { start: offset, len: into.len() as u32 }.range(), self.wait(event));
        let actor = Actor { kernel: "a read", site: Some(Location::caller().into()), ..Actor::default() };
        let touch = (!into.is_empty()).then(|| Touch { buffer, words: words.clone(), writes: false, actor });
        waited.and(self.check_order(event, Vec::from_iter(touch)))?;
        self.machine.borrow().read_into(self.memory(buffer)?, words.start, into);
        Ok(())
    }

    fn observe(&mut self, launch: &Launch, pins: Option<&[AtomicCall]>) -> Result<Observation> {
        launch.check()?;
        self.run_all()?;
        self.queues.iter_mut().for_each(|backlog| backlog.finished.clear());
        self.build(launch);
        let (mut footprint, start) = (std::mem::take(&mut self.footprint), Instant::now());
        footprint.pins = pins.map(Pins::new);
        self.launch(launch, &mut [&mut footprint])?;
        let family = footprint.enqueues.then(|| {
            self.machine()
                .family()
                .profiled
                .iter()
                .for_each(|(buffer, words)| footprint.scheduler_wrote(*buffer, words));
            Family::of(self.machine())
        });
        // Work-items of different launches have the same numbers, so a family's atomics cannot be pinned.
        let atomics = Some(footprint.take_atomics()).filter(|calls| calls.is_empty() || family.is_none());
        let count = launch.args.len();
        let mut observation = Observation {
            written: vec![Patch::default(); count],
            fresh: vec![Vec::new(); count],
            atomics,
            family,
            pinned: pins.is_some(),
            unpinned_item: footprint.pins.take().and_then(Pins::first_deviant),
            elapsed: start.elapsed(),
            ..Observation::default()
        };
        for (at, buffer) in launch.buffers() {
            let (written, fresh) = footprint.take_runs(at);
            observation.written[at] = Patch::of(self.words(buffer)?, &written);
            observation.fresh[at] = fresh;
        }
        self.footprint = footprint;
        Ok(observation)
    }

    fn declare_pool(&mut self, pool: Pool<Buffer>) -> Result<()> {
        self.run_all()?;
        let pool = pool.try_map(|buffer| self.memory(buffer))?;
        Ok(self.machine().declare_pool(pool)?)
    }

    fn expect_full_pools(&mut self) -> Result<()> {
        self.run_all()?;
        Ok(self.machine().expect_full_pools()?)
    }
}
