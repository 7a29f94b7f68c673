//! The device's buffers, and two copies of them on the host.

use std::collections::HashMap;

use skc_device::{Arg, Buffer, Command, Device, Patch, Queue};

use super::{Fault, Played};
use crate::Result;
use crate::mirror::Mirror;

/// Between launches all three hold the recorded state. Buffers go by the trace's handles.
pub(super) struct Stage<'a> {
    pub device: &'a mut dyn Device,
    queue: Queue,
    on_device: HashMap<Buffer, Buffer>,
    /// What the recording had.
    pub expected: Mirror,
    /// What the device has.
    pub actual: Mirror,
}

impl<'a> Stage<'a> {
    pub fn new(device: &'a mut dyn Device) -> Result<Self> {
        let queue = device.create_queue()?;
        Ok(Self {
            device,
            queue,
            on_device: HashMap::new(),
            expected: Mirror::default(),
            actual: Mirror::default(),
        })
    }

    pub fn create(&mut self, buffer: Buffer, name: &str) -> Played {
        Buffer::check_length(name, buffer.words).map_err(nonsense)?;
        if self.on_device.keys().any(|known| known.id == buffer.id) {
            return Err(Fault::Nonsense(format!("buffer {} is created twice", buffer.id)));
        }
        self.on_device.insert(buffer, self.device.create_buffer(name, buffer.words)?);
        self.expected.create(buffer, name);
        self.actual.create(buffer, name);
        Ok(())
    }

    pub fn release(&mut self, buffer: Buffer) -> Played {
        self.device.release_buffer(self.translate(buffer)?)?;
        self.on_device.remove(&buffer);
        self.expected.release(buffer);
        self.actual.release(buffer);
        Ok(())
    }

    pub fn clear(self) -> Result<()> {
        self.device.release_queue(self.queue)?;
        Ok(self.on_device.into_values().try_for_each(|buffer| self.device.release_buffer(buffer))?)
    }

    fn translate(&self, buffer: Buffer) -> Played<Buffer> {
        self.on_device
            .get(&buffer)
            .copied()
            .ok_or_else(|| Fault::Nonsense(format!("there is no buffer {}", buffer.id)))
    }

    pub fn translate_args(&self, args: &[Arg]) -> Played<Vec<Arg>> {
        args.iter()
            .map(|&arg| arg.buffer().map_or(Ok(arg), |buffer| self.translate(buffer).map(Arg::Buffer)))
            .collect()
    }

    /// Performs a write, fill or copy everywhere.
    pub fn transfer(&mut self, command: Command) -> Played {
        command.check().map_err(nonsense)?;
        let range = |offset: u32, len: u32| offset as usize..(offset + len) as usize;
        let translated = match command {
            Command::Write { buffer, patch } => {
                self.translate(buffer)?;
                patch.apply(self.expected.get_mut(buffer));
                return self.set_on_device(buffer, patch);
            }
            Command::Fill { buffer, offset, len, value } => {
                let translated = Command::Fill { buffer: self.translate(buffer)?, offset, len, value };
                self.expected.get_mut(buffer)[range(offset, len)].fill(value);
                self.actual.get_mut(buffer)[range(offset, len)].fill(value);
                translated
            }
            Command::Copy { from, to, len } => {
                let translated = Command::Copy {
                    from: (self.translate(from.0)?, from.1),
                    to: (self.translate(to.0)?, to.1),
                    len,
                };
                self.expected.get_mut(to.0)[range(to.1, len)]
                    .copy_from_slice(&self.actual.get(from.0)[range(from.1, len)]);
                self.actual.get_mut(to.0)[range(to.1, len)]
                    .copy_from_slice(&self.expected.get(from.0)[range(from.1, len)]);
                translated
            }
            Command::Launch(_) => unreachable!("a launch is not a transfer"),
        };
        self.device.enqueue(self.queue, translated, &[])?;
        Ok(())
    }

    /// Changes the device's words, but not the expected ones.
    pub fn set_on_device(&mut self, buffer: Buffer, patch: Patch) -> Played {
        if !patch.is_empty() {
            patch.apply(self.actual.get_mut(buffer));
            self.device.enqueue(
                self.queue,
                Command::Write { buffer: self.translate(buffer)?, patch },
                &[],
            )?;
        }
        Ok(())
    }
}

pub(super) fn nonsense(error: skc_device::Error) -> Fault {
    Fault::Nonsense(error.to_string())
}
