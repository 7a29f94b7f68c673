//! A device that runs users' programs in place of some kernels.

use std::sync::Arc;
use std::time::Duration;

use skc_device::{AtomicCall, Buffer, Command, Device, Event, Launch, Observation, Queue, Result};
use skc_traces::Catalog;

pub struct StandIns<'a> {
    pub device: &'a mut dyn Device,
    pub catalog: &'a Catalog,
}

impl StandIns<'_> {
    fn swapped(&self, launch: &Launch) -> Launch {
        let kernel =
            self.catalog.with_stand_in(&launch.kernel).map_or_else(|| launch.kernel.clone(), Arc::new);
        Launch { kernel, ..launch.clone() }
    }
}

impl Device for StandIns<'_> {
    fn name(&self) -> &str {
        self.device.name()
    }

    fn create_buffer(&mut self, name: &str, words: u32) -> Result<Buffer> {
        self.device.create_buffer(name, words)
    }

    fn release_buffer(&mut self, buffer: Buffer) -> Result<()> {
        self.device.release_buffer(buffer)
    }

    fn create_queue(&mut self) -> Result<Queue> {
        self.device.create_queue()
    }

    fn release_queue(&mut self, queue: Queue) -> Result<()> {
        self.device.release_queue(queue)
    }

    fn enqueue(&mut self, queue: Queue, command: Command, waits: &[Event]) -> Result<Event> {
        let command = if let Command::Launch(launch) = &command {
            Command::Launch(self.swapped(launch))
        } else {
            command
        };
        self.device.enqueue(queue, command, waits)
    }

    fn wait(&mut self, event: Event) -> Result<Duration> {
        self.device.wait(event)
    }

    fn read(&mut self, queue: Queue, buffer: Buffer, offset: u32, into: &mut [u32]) -> Result<()> {
        self.device.read(queue, buffer, offset, into)
    }

    fn observe(&mut self, launch: &Launch, pins: Option<&[AtomicCall]>) -> Result<Observation> {
        self.device.observe(&self.swapped(launch), pins)
    }
}
