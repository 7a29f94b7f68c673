//! The queue's five buffers in the machine's memory.
#![allow(unsafe_code, reason = "the buffers are lent to a launch and its children")]

use bytemuck::Zeroable;

use super::Command;
use super::events::Events;
use super::layout::*;
use crate::memory::storage::Region;
use crate::{Buffer, Error, Machine};

/// The queue's size unless the host asks for another.
pub const PREFERRED_QUEUE_BYTES: u32 = 128 << 10;
/// The largest queue.
pub const MAX_QUEUE_BYTES: u32 = 64 << 20;
/// The device queues that exist at once. That one runs out of order, and can profile.
pub const MAX_QUEUES: u32 = 1;
/// The events in the pool.
pub const MAX_EVENTS: u32 = 1024;
/// Skylake's tick, in nanoseconds.
pub const TICK: f32 = 83.333;
/// The start of storage serves the scheduler's own barrier.
pub(super) const STORAGE_RESERVE: u32 = 1024;
const PAGE_BYTES: usize = 4096;
const REFLECTION_BYTES: usize = 256 << 10;

/// What the host asks of a device queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct QueueOptions {
    /// Its size, which is rounded up to 4 KiB.
    pub bytes: u32,
    /// Whether events get timestamps.
    pub profiling: bool,
    /// The 36-bit clock at the start of each parent.
    pub first_tick: u64,
    /// A chain of more generations than this is reported as `no-progress`.
    pub max_depth: u32,
}

impl Default for QueueOptions {
    fn default() -> Self {
        Self { bytes: PREFERRED_QUEUE_BYTES, profiling: true, first_tick: 0, max_depth: 10_000 }
    }
}

/// A machine's default device queue. The host may [read](Machine::read) its buffers after a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DeviceQueue {
    /// What it was made with.
    pub options: QueueOptions,
    /// A [`CommandQueue`], and then the commands.
    pub commands: Buffer,
    /// An [`EventPool`], and then the events.
    pub events: Buffer,
    /// Parked commands, from the end down.
    pub storage: Buffer,
    /// Their offsets, from the end down.
    pub stack: Buffer,
    /// The [reflection data](super::reflection) of the kernels that the latest parent enqueued.
    pub reflection: Buffer,
}

impl DeviceQueue {
    pub(crate) fn new(machine: &mut Machine, options: QueueOptions) -> Result<Self, Error> {
        if !(1..=MAX_QUEUE_BYTES).contains(&options.bytes) {
            let reason = format!("it has 1 to {MAX_QUEUE_BYTES} bytes, not {}", options.bytes);
            return Err(Error::Refused { kernel: "a device queue", reason });
        }
        let bytes = (options.bytes as usize).next_multiple_of(PAGE_BYTES);
        let mut zeroed = |bytes: usize| {
            let buffer = machine.create(bytes / 4);
            machine.write(buffer, 0..bytes / 4).fill(0);
            buffer
        };
        let queue = Self {
            options,
            commands: zeroed(bytes),
            events: zeroed(size_of::<EventPool>() + MAX_EVENTS as usize * size_of::<DeviceEvent>()),
            storage: zeroed(2 * bytes),
            stack: zeroed((bytes / QUEUE_COMMAND_SIZE * 12).next_multiple_of(PAGE_BYTES)),
            reflection: zeroed(REFLECTION_BYTES),
        };
        machine.write(queue.commands, 0..1)[0] = MAGIC_NUMBER;
        Ok(queue)
    }

    pub(crate) fn buffers(&self) -> [Buffer; 5] {
        [self.commands, self.events, self.storage, self.stack, self.reflection]
    }
}

/// The buffers while a parent and its children run, in the order of [`DeviceQueue::buffers`].
pub(super) struct Lent(pub [Region; 5]);

/// The same as words. A kernel that has one of them as an argument can put anything there.
pub(super) struct Memory<'a> {
    pub queue: &'a mut CommandQueue,
    /// The queue's words behind its prolog.
    commands: &'a mut [u32],
    pub events: Events<'a>,
    pub storage: &'a mut [u32],
    pub stack: &'a mut [u32],
    pub reflection: &'a mut [u8],
}

impl Lent {
    #[inline(always)]
    pub fn open(&mut self) -> Memory<'_> {
        // SAFETY: the regions are five different buffers, which the machine leaves alone until the family
        // ends. A family that has one as an argument runs on one thread, so no kernel runs meanwhile.
        let [commands, events, storage, stack, reflection] = self.0.map(|region| unsafe {
            std::slice::from_raw_parts_mut(region.data.cast::<u32>(), region.bytes / 4)
        });
        let (prolog, commands) = commands.split_at_mut(QUEUE_PROLOG_SIZE / 4);
        let queue = bytemuck::from_bytes_mut(bytemuck::cast_slice_mut(prolog));
        Memory {
            queue,
            commands,
            events: Events::new(events),
            storage,
            stack,
            reflection: bytemuck::cast_slice_mut(reflection),
        }
    }
}

/// Where a command lies, as a byte offset.
#[derive(Clone, Copy, Debug)]
pub(super) enum Spot {
    Queued(u32),
    Parked(u32),
}

impl Memory<'_> {
    /// What the host does before every parent. It leaves the canary as it finds it.
    pub fn reset(&mut self, options: &QueueOptions) {
        let (head, stack, storage) =
            (DEVICE_QUEUE_HEAD_INIT as u32, self.stack.len() as u32 - 1, size_of_val(self.storage) as u32);
        (self.queue.head, self.queue.size) = (head, size_of_val(self.commands) as u32);
        self.queue.controls = ExecutionControls {
            previous_head: head,
            stack_size: stack,
            stack_top: stack,
            previous_stack_top: stack,
            qstorage_size: storage,
            qstorage_top: storage,
            previous_storage_top: storage,
            is_profiling_enabled: options.profiling.into(),
            ..ExecutionControls::zeroed()
        };
        let issued = (self.events.pool.head as usize).min(self.events.slots.len());
        self.events.slots[..issued].fill(DeviceEvent::zeroed());
        *self.events.pool = EventPool {
            cl_complete_timestamp: options.first_tick & PROFILING_MAX_TIMER_VALUE,
            timestamp_resolution: TICK,
            size: MAX_EVENTS,
            ..EventPool::zeroed()
        };
    }

    /// The words from a command's start to the end of its buffer.
    pub fn words(&mut self, spot: Spot) -> Option<&mut [u32]> {
        match spot {
            Spot::Queued(offset) => {
                self.commands.get_mut((offset as usize).checked_sub(QUEUE_PROLOG_SIZE)? / 4..)
            }
            Spot::Parked(offset) => self.storage.get_mut(offset as usize / 4..),
        }
    }

    /// Copies a command's words out, so that memory can change while it is looked at.
    #[inline(always)]
    pub fn fetch<'w>(&mut self, spot: Spot, copy: &'w mut Vec<u32>) -> Option<Command<'w>> {
        let words = self.words(spot)?;
        let header: CommandHeader = read(bytemuck::cast_slice(words), 0)?;
        copy.clear();
        copy.extend_from_slice(words.get(..header.command_size as usize / 4)?);
        Command::read(copy)
    }

    pub fn mark_scheduled(&mut self, spot: Spot) {
        let state = self
            .words(spot)
            .and_then(|words| words.get_mut(std::mem::offset_of!(CommandHeader, command_state) / 4));
        state.into_iter().for_each(|state| *state = COMMAND_SCHEDULED);
    }

    pub fn has_room(&self, bytes: usize) -> bool {
        let end = self.queue.head as usize + bytes;
        self.queue.head as usize >= QUEUE_PROLOG_SIZE
            && end < (self.queue.size as usize).min(size_of_val(self.commands))
    }

    /// There must be room.
    pub fn append(&mut self, command: &Command) -> Spot {
        let spot = Spot::Queued(self.queue.head);
        command.write(self.words(spot).expect("there is room"));
        self.queue.head += command.header.command_size;
        spot
    }

    /// The queue is emptied only while storage could take all of it, so only damage leaves no room.
    pub fn park(&mut self, command: &Command) -> Option<()> {
        let controls = &mut self.queue.controls;
        let top = controls
            .qstorage_top
            .checked_sub(command.header.command_size)
            .filter(|&top| top >= STORAGE_RESERVE)?;
        command.write(self.storage.get_mut(top as usize / 4..controls.qstorage_top as usize / 4)?);
        (controls.qstorage_top, controls.stack_top) = (top, controls.stack_top.checked_sub(1)?);
        *self.stack.get_mut(controls.stack_top as usize)? = top;
        Some(())
    }
}
