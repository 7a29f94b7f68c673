//! A device that holds a trace's buffers, and a copy of them on the host.

use std::collections::HashMap;

use skc_device::{
    Arg, AtomicCall, Buffer, Command, Device, Error, Launch, Observation, Patch, Queue, Result,
};

use crate::{Mirror, Record};

/// Buffers go by the trace's handles.
pub struct Stage<'a> {
    pub(crate) device: &'a mut dyn Device,
    queue: Queue,
    on_device: HashMap<Buffer, Buffer>,
    pub memory: Mirror,
}

impl<'a> Stage<'a> {
    pub fn new(device: &'a mut dyn Device) -> Result<Self> {
        Ok(Self {
            queue: device.create_queue()?,
            device,
            on_device: HashMap::new(),
            memory: Mirror::default(),
        })
    }

    /// Does what a record of the host's says.
    pub fn follow(&mut self, record: Record) -> Result<()> {
        self.memory.follow(&record).map_err(Error::Invalid)?;
        let own = |buffer| self.on_device[&buffer];
        let command = match record {
            Record::CreateBuffer(buffer, name) => {
                self.on_device.insert(buffer, self.device.create_buffer(&name, buffer.words)?);
                return Ok(());
            }
            Record::ReleaseBuffer(buffer) => {
                return self.on_device.remove(&buffer).map_or(Ok(()), |own| self.device.release_buffer(own));
            }
            Record::Write(buffer, words) => Command::Write { buffer: own(buffer), patch: words.0 },
            Record::Fill(buffer, run, value) => {
                Command::Fill { buffer: own(buffer), offset: run.start, len: run.len, value }
            }
            Record::Copy(from, run, to, offset) => {
                Command::Copy { from: (own(from), run.start), to: (own(to), offset), len: run.len }
            }
            _ => return Ok(()),
        };
        self.device.enqueue(self.queue, command, &[]).map(drop)
    }

    pub fn write(&mut self, buffer: Buffer, patch: Patch) -> Result<()> {
        if patch.is_empty() { Ok(()) } else { self.follow(Record::Write(buffer, crate::Words(patch))) }
    }

    /// Runs a launch on live buffers. The host's copy is left for the caller to bring up to date.
    pub fn observe(&mut self, launch: &Launch, pins: Option<&[AtomicCall]>) -> Result<Observation> {
        let own =
            |arg: &Arg| arg.buffer().map_or_else(|| arg.to_owned(), |buffer| self.on_device[&buffer].into());
        let launch = Launch { args: launch.args.iter().map(own).collect(), ..launch.clone() };
        self.device.observe(&launch, pins)
    }
}

impl Drop for Stage<'_> {
    fn drop(&mut self) {
        // All results are in, and a device that has failed has said so.
        let _ = self.device.release_queue(self.queue);
        self.on_device.drain().for_each(|(_, buffer)| _ = self.device.release_buffer(buffer));
    }
}
