//! A device that writes down what another one does.

use std::io::Write;
use std::sync::Arc;

use skc_device::{
    AtomicCall, Buffer, Command, Descriptor, Device, Error, Event, Launch, Observation, Pool, Queue, Result,
    Run,
};

use crate::stage::Stage;
use crate::{LaunchRecord, Preamble, Record, Words, Writer, shadow};

/// Wraps a device, and records every buffer, transfer and launch. Each launch is observed, and so runs
/// at once and alone.
pub struct Recorder<'d, W: Write> {
    device: &'d mut dyn Device,
    writer: Writer<W>,
    shadow: Option<Stage<'d>>,
    own_queue: Queue,
    kernels: Vec<Arc<Descriptor>>,
    /// The program number of each kernel.
    programs: Vec<u32>,
}

impl<'d, W: Write> Recorder<'d, W> {
    /// Starts a trace of kernels whose data has this version of their layouts.
    pub fn new(device: &'d mut dyn Device, out: W, layout_version: u32) -> Result<Self> {
        let mut writer = Writer::new(out)?;
        writer.write(&Record::Preamble(Preamble { device: device.name().into(), layout_version }))?;
        Ok(Self {
            own_queue: device.create_queue()?,
            device,
            writer,
            shadow: None,
            kernels: Vec::new(),
            programs: Vec::new(),
        })
    }

    /// For a device that shows only changed words: a new checked model runs each launch too, and tells which
    /// words it writes. The values are always the device's. Call this before any other.
    pub fn with_shadow(mut self, model: &'d mut dyn Device) -> Result<Self> {
        self.shadow = Some(Stage::new(model)?);
        Ok(self)
    }

    fn record(&mut self, record: Record) -> Result<()> {
        self.writer.write(&record)?;
        self.shadow.as_mut().map_or(Ok(()), |shadow| shadow.follow(record))
    }

    /// Completes the trace. Without this it opens as incomplete.
    pub fn finish(self) -> Result<W> {
        Ok(self.writer.finish()?)
    }

    fn number_of(&mut self, kernel: &Arc<Descriptor>) -> Result<u32> {
        if let Some(known) = self.kernels.iter().position(|known| Arc::ptr_eq(known, kernel)) {
            return Ok(known as u32);
        }
        let program = match self.kernels.iter().position(|known| *known.program == *kernel.program) {
            Some(sibling) => self.programs[sibling],
            None => {
                self.writer.write(&Record::Program((**kernel.program).clone()))?;
                self.programs.iter().max().map_or(0, |last| last + 1)
            }
        };
        self.writer.write(&Record::Kernel(kernel.signature.clone(), program))?;
        self.kernels.push(kernel.clone());
        self.programs.push(program);
        Ok(self.kernels.len() as u32 - 1)
    }

    fn record_launch(&mut self, launch: &Launch, mut observation: Observation) -> Result<()> {
        if let Some(trespass) = observation.trespass {
            let (kernel, buffer) =
                (launch.kernel.name(), &launch.kernel.signature.parameters[trespass.parameter].name);
            let error = format!("a write outside its buffer, to {buffer}[{}]", trespass.word);
            return Err(Error::Call { call: format!("the launch of {kernel}"), error });
        }
        // A model that cannot follow, perhaps because the device has gone wrong, must not stop the capture.
        self.shadow.take_if(|model| shadow::complete(model, launch, &mut observation).is_err());
        let mut status = [0];
        if let Some(at) = launch.kernel.signature.status
            && let Some(buffer) = launch.args.get(at.parameter).and_then(|arg| arg.buffer())
        {
            self.device.read(self.own_queue, buffer, at.word, &mut status)?;
        }
        let record = LaunchRecord {
            kernel: self.number_of(&launch.kernel)?,
            grid: launch.grid,
            args: launch.args.clone(),
            written: observation.written.into_iter().map(Words).collect(),
            fresh: observation.fresh,
            atomics: observation.atomics,
            abandoned: status != [0],
        };
        observation.family.into_iter().try_for_each(|family| self.writer.write(&Record::Family(family)))?;
        Ok(self.writer.write(&Record::Launch(record))?)
    }
}

impl<W: Write> skc_device::wrapper::Wrapper for Recorder<'_, W> {
    fn inner(&self) -> &dyn Device {
        self.device
    }

    fn inner_mut(&mut self) -> &mut dyn Device {
        self.device
    }

    /// So that traces of one drawing have the same launches, whichever device made them.
    fn breadth(&self) -> u32 {
        1
    }

    fn create_buffer(&mut self, name: &str, words: u32) -> Result<Buffer> {
        let buffer = self.device.create_buffer(name, words)?;
        self.record(Record::CreateBuffer(buffer, name.into()))?;
        Ok(buffer)
    }

    fn release_buffer(&mut self, buffer: Buffer) -> Result<()> {
        self.device.release_buffer(buffer)?;
        self.record(Record::ReleaseBuffer(buffer))
    }

    fn enqueue(&mut self, queue: Queue, command: Command, waits: &[Event]) -> Result<Event> {
        let record = match command {
            _ if command.is_empty() => return self.device.enqueue(queue, command, waits),
            Command::Launch(mut launch) => {
                let observation = self.device.observe(&launch, None)?;
                self.record_launch(&launch, observation)?;
                // The work is done; an empty launch supplies the event.
                launch.grid.groups = [0; 3];
                return self.device.enqueue(queue, Command::Launch(launch), waits);
            }
            Command::Write { buffer, ref patch } => Record::Write(buffer, Words(patch.clone())),
            Command::Fill { buffer, offset, len, value } => {
                Record::Fill(buffer, Run { start: offset, len }, value)
            }
            Command::Copy { from, to, len } => Record::Copy(from.0, Run { start: from.1, len }, to.0, to.1),
        };
        let event = self.device.enqueue(queue, command, waits)?;
        self.record(record)?;
        Ok(event)
    }

    fn observe(&mut self, launch: &Launch, pins: Option<&[AtomicCall]>) -> Result<Observation> {
        let observation = self.device.observe(launch, pins)?;
        self.record_launch(launch, observation.clone())?;
        Ok(observation)
    }

    fn declare_pool(&mut self, pool: Pool<Buffer>) -> Result<()> {
        self.device.declare_pool(pool)?;
        self.record(Record::Pool(pool))
    }

    fn checkpoint(&mut self, label: &str) -> Result<()> {
        self.device.checkpoint(label)?;
        Ok(self.writer.write(&Record::Checkpoint(label.into()))?)
    }
}
