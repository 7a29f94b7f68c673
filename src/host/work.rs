//! A device with a context's queues and named buffers. Commands get their wait lists here.

use std::collections::BTreeMap;
use std::time::Duration;

use skc_device::{Arg, Buffer, Command, Device, Event, Launch, MAX_BUFFER_WORDS, Patch, Queue};
use skc_kernels::Kernel;
use skc_sim::Workers;

use super::Config;
use super::breadth::Breadth;
use crate::{Error, Result};

/// Buffers are at least this long, and a multiple of it: the original `prefix` reads whole rows of keys.
const GRAIN: usize = 64;
/// So many words are worth another thread.
const PART_WORDS: usize = 1 << 13;

pub(super) struct Work<'d> {
    pub device: &'d mut dyn Device,
    pub breadth: Breadth,
    pub workers: &'static Workers,
    /// If they are wanted: the device's time for each kernel.
    pub times: Option<BTreeMap<String, Duration>>,
    /// Launches share this one in-order queue, as all that touch the pool must.
    queue: Queue,
    /// Taken in turn, each with its last upload if nobody has waited for that.
    transfers: Vec<(Queue, Option<Event>)>,
    /// Scratch buffers, which each step uses again.
    named: BTreeMap<&'static str, Buffer>,
    /// Every buffer by its id, with the last command that used it.
    live: BTreeMap<u32, (Buffer, Option<Event>)>,
}

impl<'d> Work<'d> {
    pub fn new(device: &'d mut dyn Device, config: &Config) -> Result<Self> {
        let mut create_queue =
            || if config.is_timed { device.create_queue() } else { device.create_untimed_queue() };
        let queue = create_queue()?;
        let transfers =
            (0..config.transfer_queues).map(|_| Ok((create_queue()?, None))).collect::<Result<_>>()?;
        Ok(Self {
            breadth: Breadth(config.breadth.unwrap_or(device.breadth()).max(1)),
            workers: config.workers(),
            times: config.is_timed.then(BTreeMap::new),
            named: BTreeMap::new(),
            live: BTreeMap::new(),
            device,
            queue,
            transfers,
        })
    }

    /// A buffer that lives until it is released.
    pub fn create(&mut self, name: &str, words: u32) -> Result<Buffer> {
        let buffer = self.device.create_buffer(name, words)?;
        self.live.insert(buffer.id, (buffer, None));
        Ok(buffer)
    }

    pub fn release(&mut self, buffer: Buffer) -> Result<()> {
        self.live.remove(&buffer.id);
        Ok(self.device.release_buffer(buffer)?)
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
        match self.named.get(name) {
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
        let new = self.create(name, words)?;
        if let Some(old) = self.named.insert(name, new) {
            carry_over(self, old, new)?;
            self.release(old)?;
        }
        Ok(new)
    }

    /// Whatever last used these buffers on other queues.
    fn waits(&self, queue: Queue, buffers: &[Buffer]) -> Vec<Event> {
        let earlier = buffers.iter().filter_map(|buffer| self.last_use(*buffer));
        earlier.filter(|event| event.queue != queue).collect()
    }

    /// Notes that a command has been queued.
    fn queued(&mut self, event: Event, buffers: &[Buffer], kernel: Option<&str>) -> Result<()> {
        self.live.extend(buffers.iter().map(|&buffer| (buffer.id, (buffer, Some(event)))));
        if let Some(times) = &mut self.times {
            *times.entry(kernel.unwrap_or("transfers").into()).or_default() += self.device.wait(event)?;
        }
        Ok(())
    }

    fn last_use(&self, buffer: Buffer) -> Option<Event> {
        self.live.get(&buffer.id)?.1
    }

    #[track_caller]
    fn enqueue(&mut self, command: Command, buffers: &[Buffer], kernel: Option<&str>) -> Result<()> {
        let event = self.device.enqueue(self.queue, command, &self.waits(self.queue, buffers))?;
        self.queued(event, buffers, kernel)
    }

    /// Uploads parts end to end, beside the launches if that pays. Each has so many words, which any
    /// thread may `write`.
    #[track_caller]
    pub fn upload_parts<T: Send>(
        &mut self,
        name: &'static str,
        parts: impl IntoIterator<Item = (usize, T)>,
        write: impl Fn(T, &mut [u32]) + Sync,
    ) -> Result<Buffer> {
        let mut parts = Vec::from_iter(parts);
        let words = parts.iter().map(|(words, _)| words).sum();
        let workers = if words < PART_WORDS { Workers::of(1) } else { self.workers };
        let write_all = &mut |mut all: &mut [u32]| {
            let places = parts.drain(..).map(|(words, part)| (part, all.split_off_mut(..words)));
            workers.map(places, |(part, place)| write(part, place.unwrap_or_default()));
        };
        let buffer = self.buffer(name, words)?;
        let beside = self.transfers.first().filter(|_| self.breadth.overlaps(words)).map(|&(queue, _)| queue);
        let queue = beside.unwrap_or(self.queue);
        let event =
            self.device.upload_with(queue, buffer, words, write_all, &self.waits(queue, &[buffer]))?;
        if beside.is_some() {
            self.transfers[0].1 = Some(event);
            self.transfers.rotate_left(1);
        }
        self.queued(event, &[buffer], None).map(|()| buffer)
    }

    #[track_caller]
    pub fn upload(&mut self, name: &'static str, words: &[u32]) -> Result<Buffer> {
        self.upload_slices(name, words.chunks(PART_WORDS))
    }

    #[track_caller]
    pub fn upload_slices<'a>(
        &mut self,
        name: &'static str,
        slices: impl Iterator<Item = &'a [u32]>,
    ) -> Result<Buffer> {
        self.upload_parts(name, slices.map(|words| (words.len(), words)), |from, to| to.copy_from_slice(from))
    }

    #[track_caller]
    pub fn fill(&mut self, buffer: Buffer, offset: u32, len: u32, value: u32) -> Result<()> {
        self.enqueue(Command::Fill { buffer, offset, len, value }, &[buffer], None)
    }

    /// To a GPU, a fill costs as much as a launch, and a word's upload far less.
    #[track_caller]
    pub fn set(&mut self, buffer: Buffer, offset: u32, value: u32) -> Result<()> {
        self.enqueue(Command::Write { buffer, patch: Patch::at(offset, vec![value]) }, &[buffer], None)
    }

    #[track_caller]
    pub fn filled(&mut self, name: &'static str, len: u32, value: u32) -> Result<Buffer> {
        let buffer = self.buffer(name, len as usize)?;
        self.fill(buffer, 0, len, value).map(|()| buffer)
    }

    #[track_caller]
    pub fn copy(&mut self, from: (Buffer, u32), to: (Buffer, u32), len: u32) -> Result<()> {
        self.enqueue(Command::Copy { from, to, len }, &[from.0, to.0], None)
    }

    #[track_caller]
    pub fn launch<const N: usize>(&mut self, kernel: &Kernel, units: u32, args: [Arg; N]) -> Result<()> {
        let buffers = Vec::from_iter(args.iter().filter_map(|arg| arg.buffer()));
        self.enqueue(Command::Launch(Launch::new(kernel, units, args)), &buffers, Some(kernel.name()))
    }

    /// Waits for the uploads, and for the last command that used the buffer; later launches go on.
    pub fn settle(&mut self, buffer: Buffer) -> Result<()> {
        self.settle_uploads()?;
        self.last_use(buffer).map_or(Ok(()), |event| Ok(self.device.wait(event).map(drop)?))
    }

    fn settle_uploads(&mut self) -> Result<()> {
        for event in self.transfers.iter_mut().filter_map(|(_, upload)| upload.take()) {
            self.device.wait(event)?;
        }
        Ok(())
    }

    /// Reads a buffer that only the launches' queue uses, once that is empty.
    #[track_caller]
    pub fn read_in_line(&mut self, buffer: Buffer, into: &mut [u32]) -> Result<()> {
        self.device.read(self.queue, buffer, 0, into)?;
        self.settle_uploads()
    }

    /// Reads a buffer while later launches go on.
    #[track_caller]
    pub fn read(&mut self, buffer: Buffer, offset: u32, into: &mut [u32]) -> Result<()> {
        self.settle(buffer)?;
        let queue = self.transfers.first().map_or(self.queue, |&(queue, _)| queue);
        Ok(self.device.read(queue, buffer, offset, into)?)
    }
}

impl Drop for Work<'_> {
    fn drop(&mut self) {
        // A device that fails here has already said so, or will at its next use.
        for &(buffer, _) in self.live.values() {
            let _ = self.device.release_buffer(buffer);
        }
        for queue in self.transfers.iter().rev().map(|&(queue, _)| queue).chain([self.queue]) {
            let _ = self.device.release_queue(queue);
        }
    }
}

/// A launch's arguments, from buffers and numbers.
macro_rules! args {
    ($($arg:expr),* $(,)?) => { [$(skc_device::Arg::from($arg)),*] };
}
pub(super) use args;
