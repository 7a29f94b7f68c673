//! A device that runs users' programs in place of some kernels.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use skc_device::{AtomicCall, Buffer, Command, Device, Event, Launch, Observation, Pool, Queue, Result};
use skc_traces::Catalog;

/// A device on which a catalog's stand-ins run in place of their kernels.
pub struct StandIns<'a> {
    device: &'a mut dyn Device,
    catalog: &'a Catalog,
    launched: HashSet<String>,
}

impl<'a> StandIns<'a> {
    /// Wraps a device.
    pub fn new(device: &'a mut dyn Device, catalog: &'a Catalog) -> Self {
        Self { device, catalog, launched: HashSet::new() }
    }

    /// Fails if some stand-in has not been launched.
    pub fn refuse_unused(&self) -> crate::Result<()> {
        Ok(self.catalog.refuse_unused("launch", |name| self.launched.contains(name))?)
    }

    fn swapped(&mut self, launch: &Launch) -> Launch {
        self.launched.extend((launch.grid.group_count() > 0).then(|| launch.kernel.name().into()));
        let kernel =
            self.catalog.with_stand_in(&launch.kernel).map_or_else(|| launch.kernel.clone(), Arc::new);
        Launch { kernel, ..launch.clone() }
    }
}

impl Device for StandIns<'_> {
    fn name(&self) -> &str {
        self.device.name()
    }

    fn is_sandbox(&self) -> bool {
        self.device.is_sandbox()
    }

    fn breadth(&self) -> u32 {
        self.device.breadth()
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
        let launch = self.swapped(launch);
        self.device.observe(&launch, pins)
    }

    fn declare_pool(&mut self, pool: Pool<Buffer>) -> Result<()> {
        self.device.declare_pool(pool)
    }

    fn expect_full_pools(&mut self) -> Result<()> {
        self.device.expect_full_pools()
    }

    fn checkpoint(&mut self, label: &str) -> Result<()> {
        self.device.checkpoint(label)
    }
}
