//! A device with a context's queues and named buffers.

use std::collections::BTreeMap;

use skc_device::{Arg, Buffer, Command, Device, Event, Launch, MAX_BUFFER_WORDS, Queue};
use skc_kernels::Kernel;

use crate::{Error, Result};

/// Buffers are at least this long, and a multiple of it: the original `prefix` reads whole rows of keys.
const GRAIN: usize = 64;

pub(super) struct Work<'d> {
    pub device: &'d mut dyn Device,
    /// Every launch that touches the pool is on this one in-order queue.
    pub queue: Queue,
    /// For uploads that need not wait for those launches.
    transfers: Queue,
    buffers: BTreeMap<&'static str, Buffer>,
}

impl<'d> Work<'d> {
    pub fn new(device: &'d mut dyn Device) -> Result<Self> {
        Ok(Self {
            queue: device.create_queue()?,
            transfers: device.create_queue()?,
            device,
            buffers: BTreeMap::new(),
        })
    }

    /// The buffer with this name, at least this long. If it has to grow, its words are lost.
    pub fn buffer(&mut self, name: &'static str, words: usize) -> Result<Buffer> {
        self.grow(name, words, false)
    }

    /// The same, keeping its words.
    pub fn kept_buffer(&mut self, name: &'static str, words: usize) -> Result<Buffer> {
        self.grow(name, words, true)
    }

    fn grow(&mut self, name: &'static str, words: usize, keep: bool) -> Result<Buffer> {
        match self.buffers.get(name) {
            Some(&buffer) if buffer.words as usize >= words => Ok(buffer),
            _ if words > MAX_BUFFER_WORDS => {
                Error::invalid(format!("the work needs over 2 GiB for its {name}"))
            }
            old => {
                let generous = old.map_or(0, |old| old.words as usize * 3 / 2).min(MAX_BUFFER_WORDS);
                self.replace(
                    name,
                    words.max(generous).max(1).next_multiple_of(GRAIN) as u32,
                    |work, old, new| work.copy((old, 0), (new, 0), if keep { old.words } else { 0 }),
                )
            }
        }
    }

    /// Makes a buffer of exactly this length. If the name had one, `carry_over` sees both before it goes.
    pub fn replace(
        &mut self,
        name: &'static str,
        words: u32,
        carry_over: impl FnOnce(&mut Self, Buffer, Buffer) -> Result<()>,
    ) -> Result<Buffer> {
        let new = self.device.create_buffer(name, words)?;
        if let Some(old) = self.buffers.insert(name, new) {
            carry_over(self, old, new)?;
            self.device.release_buffer(old)?;
        }
        Ok(new)
    }

    pub fn enqueue(&mut self, command: Command) -> Result<()> {
        self.device.enqueue(self.queue, command, &[])?;
        Ok(())
    }

    pub fn upload(&mut self, name: &'static str, words: Vec<u32>) -> Result<Buffer> {
        let buffer = self.buffer(name, words.len())?;
        self.enqueue(Command::upload(buffer, words)).map(|()| buffer)
    }

    /// Uploads beside the main queue, into a buffer that nothing in flight uses.
    pub fn upload_aside(&mut self, name: &'static str, words: &[u32]) -> Result<(Buffer, Event)> {
        let buffer = self.buffer(name, words.len())?;
        Ok((buffer, self.device.enqueue(self.transfers, Command::upload(buffer, words.to_vec()), &[])?))
    }

    pub fn filled(&mut self, name: &'static str, len: u32, value: u32) -> Result<Buffer> {
        let buffer = self.buffer(name, len as usize)?;
        self.enqueue(Command::Fill { buffer, offset: 0, len, value }).map(|()| buffer)
    }

    pub fn copy(&mut self, from: (Buffer, u32), to: (Buffer, u32), len: u32) -> Result<()> {
        self.enqueue(Command::Copy { from, to, len })
    }

    pub fn launch<const N: usize>(&mut self, kernel: &Kernel, units: u32, args: [Arg; N]) -> Result<()> {
        self.enqueue(Command::Launch(Launch::new(kernel, units, args)))
    }

    pub fn read(&mut self, buffer: Buffer, into: &mut [u32]) -> Result<()> {
        Ok(self.device.read(self.queue, buffer, 0, into)?)
    }
}

impl Drop for Work<'_> {
    fn drop(&mut self) {
        // A device that fails here has already said so, or will at its next use.
        for &buffer in self.buffers.values() {
            let _ = self.device.release_buffer(buffer);
        }
        let _ = self.device.release_queue(self.queue).and(self.device.release_queue(self.transfers));
    }
}

/// A launch's arguments, from buffers and numbers.
macro_rules! args {
    ($($arg:expr),* $(,)?) => { [$(skc_device::Arg::from($arg)),*] };
}
pub(super) use args;
