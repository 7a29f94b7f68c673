//! The Gen9 model as a device.

mod footprint;

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use skc_sim::{Machine, Observer, Options, Schedule};

use crate::{
    Arg, AtomicCall, Buffer, Command, Device, Error, Event, Launch, Observation, Patch, Queue, Result,
};
use footprint::Footprint;

struct Pending {
    serial: u64,
    command: Command,
    waits: Vec<Event>,
}

#[derive(Default)]
struct Backlog {
    pending: VecDeque<Pending>,
    /// The serial and duration of each command that has run since the last wait.
    finished: Vec<(u64, Duration)>,
}

/// Runs kernels' Rust ports on a [`Machine`].
///
/// Under a seeded schedule, commands are held back until someone waits and then run in any order
/// that their queues and events permit, so a missing wait shows under some seed.
pub struct Model {
    machine: Machine,
    buffers: HashMap<Buffer, skc_sim::Buffer>,
    buffers_made: u32,
    queues: Vec<Backlog>,
    serial: u64,
    footprint: Footprint,
}

impl Model {
    /// A device with no buffers or queues. Only a checked one can [observe](Device::observe).
    pub fn new(options: Options) -> Self {
        Self {
            machine: Machine::new(options),
            buffers: HashMap::new(),
            buffers_made: 0,
            queues: Vec::new(),
            serial: 0,
            footprint: Footprint::default(),
        }
    }

    fn memory(&self, buffer: Buffer) -> Result<skc_sim::Buffer> {
        self.buffers.get(&buffer).copied().ok_or_else(|| buffer.unknown())
    }

    fn backlog(&mut self, queue: Queue) -> Result<&mut Backlog> {
        self.queues.get_mut(queue.0 as usize).ok_or_else(|| queue.unknown())
    }

    fn has_run(&self, event: Event) -> bool {
        let next = self.queues.get(event.queue.0 as usize).and_then(|backlog| backlog.pending.front());
        next.is_none_or(|next| next.serial > event.serial)
    }

    fn run_until(&mut self, done: impl Fn(&Self) -> bool) -> Result<()> {
        while !done(self) {
            // Waits name only earlier commands, so the oldest pending one is always ready.
            let is_ready = |next: &Pending| next.waits.iter().all(|&event| self.has_run(event));
            let ready = (0..self.queues.len())
                .filter(|&queue| self.queues[queue].pending.front().is_some_and(is_ready));
            let ready: Vec<usize> = ready.collect();
            let queue = ready[self.machine.scheduler().choose(ready.len())];
            let next = self.queues[queue].pending.pop_front().expect("a ready queue has a command");
            let start = Instant::now();
            self.execute(next.command)?;
            self.queues[queue].finished.push((next.serial, start.elapsed()));
        }
        Ok(())
    }

    fn run_all(&mut self) -> Result<()> {
        self.run_until(|model| model.queues.iter().all(|backlog| backlog.pending.is_empty()))
    }

    fn execute(&mut self, command: Command) -> Result<()> {
        let range = |offset: u32, len: u32| offset as usize..(offset + len) as usize;
        match command {
            Command::Write { buffer, patch } => {
                let memory = self.memory(buffer)?;
                patch
                    .pieces()
                    .for_each(|(run, words)| self.machine.write(memory, run.range()).copy_from_slice(words));
            }
            Command::Fill { buffer, offset, len, value } => {
                let memory = self.memory(buffer)?;
                self.machine.write(memory, range(offset, len)).fill(value);
            }
            Command::Copy { from, to, len } => {
                self.machine.copy(
                    self.memory(from.0)?,
                    range(from.1, len),
                    self.memory(to.0)?,
                    to.1 as usize,
                );
            }
            Command::Launch(launch) => self.launch(&launch, &mut [])?,
        }
        Ok(())
    }

    fn launch(&mut self, launch: &Launch, observers: &mut [&mut dyn Observer]) -> Result<()> {
        let no_port = || {
            Error::Unavailable(format!("the model cannot run {}: it has no Rust port", launch.kernel.name()))
        };
        let port = launch.kernel.port.as_ref().ok_or_else(no_port)?;
        let arg = |arg: &Arg| match *arg {
            Arg::Buffer(buffer) => self.memory(buffer).map(skc_sim::Arg::Buffer),
            Arg::Scalar(value) => Ok(skc_sim::Arg::Scalar(value)),
        };
        let args = launch.args.iter().map(arg).collect::<Result<Vec<_>>>()?;
        Ok(self.machine.launch_observed(port, launch.grid, &args, observers)?)
    }
}

impl Device for Model {
    fn name(&self) -> &str {
        "model"
    }

    fn create_buffer(&mut self, name: &str, words: u32) -> Result<Buffer> {
        Buffer::check_length(name, words)?;
        let buffer = Buffer { id: self.buffers_made, words };
        self.buffers_made += 1;
        self.buffers.insert(buffer, self.machine.create(words as usize));
        Ok(buffer)
    }

    fn release_buffer(&mut self, buffer: Buffer) -> Result<()> {
        self.run_all()?;
        self.machine.release(self.buffers.remove(&buffer).ok_or_else(|| buffer.unknown())?);
        Ok(())
    }

    fn create_queue(&mut self) -> Result<Queue> {
        self.queues.push(Backlog::default());
        Ok(Queue(self.queues.len() as u32 - 1))
    }

    fn enqueue(&mut self, queue: Queue, command: Command, waits: &[Event]) -> Result<Event> {
        command.check()?;
        let serial = self.serial;
        if waits.iter().any(|event| event.serial >= serial) {
            return Err(Error::Invalid("a wait list holds another device's event".into()));
        }
        self.backlog(queue)?.pending.push_back(Pending { serial, command, waits: waits.to_vec() });
        self.serial += 1;
        if self.machine.options().schedule == Schedule::InOrder {
            self.run_all()?;
        }
        Ok(Event { queue, serial })
    }

    fn wait(&mut self, event: Event) -> Result<Duration> {
        self.run_until(|model| model.has_run(event))?;
        let finished = &mut self.backlog(event.queue)?.finished;
        let last =
            finished.drain(..finished.partition_point(|&(serial, _)| serial <= event.serial)).next_back();
        Ok(last.filter(|&(serial, _)| serial == event.serial).map_or(Duration::ZERO, |(_, elapsed)| elapsed))
    }

    fn read(&mut self, queue: Queue, buffer: Buffer, offset: u32, into: &mut [u32]) -> Result<()> {
        buffer.check_range(offset, into.len())?;
        self.wait(Event { queue, serial: self.serial })?;
        into.copy_from_slice(&self.machine.read(self.memory(buffer)?)[offset as usize..][..into.len()]);
        Ok(())
    }

    fn observe(&mut self, launch: &Launch, _pins: Option<&[AtomicCall]>) -> Result<Observation> {
        launch.check()?;
        self.run_all()?;
        let (mut footprint, start) = (std::mem::take(&mut self.footprint), Instant::now());
        footprint.begin(launch);
        self.launch(launch, &mut [&mut footprint])?;
        let count = launch.args.len();
        let mut observation = Observation {
            written: vec![Patch::default(); count],
            fresh: vec![Vec::new(); count],
            atomics: Some(footprint.take_atomics()),
            elapsed: start.elapsed(),
            ..Observation::default()
        };
        for (at, buffer) in launch.buffers() {
            let (written, fresh) = footprint.take_runs(at);
            observation.written[at] = Patch::of(self.machine.read(self.memory(buffer)?), &written);
            observation.fresh[at] = fresh;
        }
        self.footprint = footprint;
        Ok(observation)
    }
}
