//! Small scenes, and a device that notes what it is asked.

use std::cell::RefCell;

use skc::device::{self, Buffer, Device, Event, Model, Queue};
use skc::host::*;
use skc::sim::Options;

pub fn checked<T>(work: impl FnOnce(&mut Context) -> skc::Result<T>) -> T {
    work(&mut Context::new(&mut Model::new(Options::checked()), Config::default()).unwrap()).unwrap()
}

pub fn rectangle([left, top, right, bottom]: [f32; 4]) -> PathBuilder {
    let mut builder = PathBuilder::new();
    builder
        .move_to([left, top])
        .line_to([right, top])
        .line_to([right, bottom])
        .line_to([left, bottom])
        .end()
        .unwrap();
    builder
}

/// An unclipped raster for each of the builders' paths.
pub fn rasters(
    context: &mut Context,
    builders: impl IntoIterator<Item = PathBuilder>,
) -> skc::Result<Vec<Raster>> {
    let (paths, mut fills) = (context.paths(builders)?, RasterBuilder::new());
    for path in &paths {
        fills.fill(path, Transform::IDENTITY, Rect::EVERYTHING)?.end()?;
    }
    context.rasters(&fills)
}

/// Layers from front to back, each a rectangle and its commands.
pub fn paint_layers([width, height]: [u32; 2], layers: &[([f32; 4], &[Command])]) -> Image {
    checked(|context| {
        let rasters = rasters(context, layers.iter().map(|(corners, _)| rectangle(*corners)))?;
        let (mut styling, mut composition, mut image) =
            (Styling::new(), Composition::new(), Image::new(width, height)?);
        for (raster, (_, commands)) in rasters.iter().zip(layers) {
            composition.place(raster, styling.layer_of(commands)?, [0, 0]);
        }
        context.render(&composition, &styling, &mut image).map(|()| image)
    })
}

#[derive(Default)]
pub struct Log {
    /// Each launch's kernel and subgroups.
    pub launches: Vec<(String, u32)>,
    pub queues: u32,
    /// Commands with a wait list.
    pub waits: u32,
    /// In all the buffers that exist.
    pub words: u64,
    /// Passes commands on without their wait lists.
    pub drops_waits: bool,
}

impl Log {
    pub fn count(&self, kernel: &str) -> usize {
        self.launches.iter().filter(|(name, _)| name == kernel).count()
    }
}

pub struct Spy<'a, D>(pub D, pub &'a RefCell<Log>);

impl<D: Device> device::wrapper::Wrapper for Spy<'_, D> {
    fn inner(&self) -> &dyn Device {
        &self.0
    }

    fn inner_mut(&mut self) -> &mut dyn Device {
        &mut self.0
    }

    /// So that the log is the same on every host.
    fn breadth(&self) -> u32 {
        1
    }

    fn create_buffer(&mut self, name: &str, words: u32) -> device::Result<Buffer> {
        self.1.borrow_mut().words += u64::from(words);
        self.0.create_buffer(name, words)
    }

    fn release_buffer(&mut self, buffer: Buffer) -> device::Result<()> {
        self.1.borrow_mut().words -= u64::from(buffer.words);
        self.0.release_buffer(buffer)
    }

    fn create_queue(&mut self) -> device::Result<Queue> {
        self.1.borrow_mut().queues += 1;
        self.0.create_queue()
    }

    fn enqueue(&mut self, queue: Queue, command: device::Command, waits: &[Event]) -> device::Result<Event> {
        let mut log = self.1.borrow_mut();
        if let device::Command::Launch(launch) = &command {
            log.launches.push((launch.kernel.name().into(), launch.grid.group_count()));
        }
        log.waits += u32::from(!waits.is_empty());
        self.0.enqueue(queue, command, if log.drops_waits { &[] } else { waits })
    }
}

/// Runs work on a context whose device keeps a log.
pub fn spied<T>(
    options: Options,
    config: Config,
    work: impl FnOnce(&mut Context, &RefCell<Log>) -> skc::Result<T>,
) -> (T, Log) {
    let log = RefCell::default();
    let result = work(&mut Context::new(&mut Spy(Model::new(options), &log), config).unwrap(), &log).unwrap();
    (result, log.into_inner())
}
