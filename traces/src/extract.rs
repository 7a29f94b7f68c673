//! Cutting one launch out of a trace.

use std::io::{Read, Write};
use std::sync::Arc;

use skc_device::{Buffer, Command, Descriptor, Device, Family, Launch, Patch, Pool};

use crate::{Cursor, LaunchRecord, Preamble, Record, Result, Words, Writer};

/// One launch with all that it needs.
#[derive(Clone, Debug)]
pub struct Excerpt {
    /// Who recorded it.
    pub preamble: Preamble,
    /// Its kernel, with the recorded source.
    pub kernel: Arc<Descriptor>,
    /// Its buffers, each with its name and the words that had been written before the launch.
    pub buffers: Vec<(Buffer, String, Patch)>,
    /// The pool, if the launch has all its buffers.
    pub pool: Option<Pool<Buffer>>,
    /// What it enqueued.
    pub family: Option<Family>,
    /// The launch and its effects.
    pub launch: LaunchRecord,
}

impl Excerpt {
    /// Cuts out a launch, counted from 0. Damage anywhere in the trace is an error.
    pub fn cut(trace: impl Read, number: u64) -> Result<Self> {
        let mut cursor = Cursor::new(trace)?;
        let launch = cursor.seek(number)?;
        cursor.toggle(&launch);
        cursor.verify_rest()?;
        let memory = cursor.memory();
        let contents =
            |(_, buffer)| (buffer, memory.name(buffer).into(), Patch::of_written(memory.get(buffer)));
        let is_bound = |buffer| launch.written_to(buffer).map(|_| buffer).ok_or(());
        Ok(Self {
            preamble: cursor.preamble().clone(),
            kernel: cursor.kernel(&launch).clone(),
            buffers: launch.buffers().map(contents).collect(),
            pool: cursor.pool().and_then(|pool| pool.try_map(is_bound).ok()),
            family: cursor.family().cloned(),
            launch: LaunchRecord { kernel: 0, ..launch },
        })
    }

    /// Writes it as a complete trace.
    pub fn write(&self, out: impl Write) -> Result<()> {
        let mut writer = Writer::new(out)?;
        writer.write(&Record::Preamble(self.preamble.clone()))?;
        writer.write(&Record::Program((**self.kernel.program).clone()))?;
        writer.write(&Record::Kernel(self.kernel.signature.clone(), 0))?;
        for (buffer, name, words) in &self.buffers {
            writer.write(&Record::CreateBuffer(*buffer, name.clone()))?;
            writer.write(&Record::Write(*buffer, Words(words.clone())))?;
        }
        self.pool.iter().try_for_each(|pool| writer.write(&Record::Pool(*pool)))?;
        self.family.iter().try_for_each(|family| writer.write(&Record::Family(family.clone())))?;
        writer.write(&Record::Launch(self.launch.clone()))?;
        Ok(writer.finish().map(drop)?)
    }

    /// Runs `kernel` on its inputs, on a device that is done with afterwards.
    pub fn run(&self, kernel: &Arc<Descriptor>, device: &mut dyn Device) -> Result<()> {
        let (queue, mut args) = (device.create_queue()?, self.launch.args.clone());
        for (recorded, name, patch) in &self.buffers {
            let buffer = device.create_buffer(name, recorded.words)?;
            device.enqueue(queue, Command::Write { buffer, patch: patch.clone() }, &[])?;
            let places =
                args.iter_mut().zip(&self.launch.args).filter(|(_, arg)| arg.buffer() == Some(*recorded));
            places.for_each(|(place, _)| *place = buffer.into());
        }
        let launch = Launch { kernel: kernel.clone(), grid: self.launch.grid, args };
        let event = device.enqueue(queue, Command::Launch(launch), &[])?;
        Ok(device.wait(event).map(drop)?)
    }
}

/// Writes a complete trace of one launch, counted from 0, with its buffers as it found them.
pub fn extract(trace: impl Read, launch: u64, out: impl Write) -> Result<()> {
    Excerpt::cut(trace, launch)?.write(out)
}
