//! A device that runs users' programs in place of some kernels.

use std::collections::HashSet;
use std::sync::Arc;

use skc_device::{AtomicCall, Buffer, Command, Device, Event, Launch, Observation, Queue, Result};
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

impl skc_device::wrapper::Wrapper for StandIns<'_> {
    fn inner(&self) -> &dyn Device {
        self.device
    }

    fn inner_mut(&mut self) -> &mut dyn Device {
        self.device
    }

    fn create_untimed_queue(&mut self) -> Result<Queue> {
        self.device.create_untimed_queue()
    }

    fn upload_with(
        &mut self,
        queue: Queue,
        buffer: Buffer,
        words: usize,
        write: &mut dyn FnMut(&mut [u32]),
        waits: &[Event],
    ) -> Result<Event> {
        self.device.upload_with(queue, buffer, words, write, waits)
    }

    fn enqueue(&mut self, queue: Queue, command: Command, waits: &[Event]) -> Result<Event> {
        let command = if let Command::Launch(launch) = &command {
            Command::Launch(self.swapped(launch))
        } else {
            command
        };
        self.device.enqueue(queue, command, waits)
    }

    fn observe(&mut self, launch: &Launch, pins: Option<&[AtomicCall]>) -> Result<Observation> {
        let launch = self.swapped(launch);
        self.device.observe(&launch, pins)
    }
}
