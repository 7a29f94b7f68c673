//! The main job: draw on the model while recording, replay on a device, and let the device draw alone.

use std::io::{BufReader, Read, Seek, Write};

use serde::Serialize;
use skc_device::Device;
use skc_kernels::{LAYOUT_VERSION, RELEASED, colour_distance};
use skc_traces::{Catalog, Mismatch, Mode, Options, Recorder, Report, Verdict};

use crate::host::{Config, Context, Image, PoolUsage};
use crate::inspect::{Camera, Picture};
pub use crate::stand_ins::StandIns;
use crate::{Drawing, Result};

/// Under relaxed math, one pixel in this many may be further than [`RELAXED_DISTANCE`] from the model's.
const RELAXED_SHARE: u64 = 1000;
/// In 255, on any premultiplied channel.
pub const RELAXED_DISTANCE: u32 = 16;

/// Work that paints an image and releases all that it built.
pub trait Workload {
    /// Does the work. It must do the same every time.
    fn draw(&self, context: &mut Context, image: &mut Image) -> Result<()>;
}

impl Workload for Drawing {
    fn draw(&self, context: &mut Context, image: &mut Image) -> Result<()> {
        Drawing::draw(self, context, image)
    }
}

/// Draws on the checked model under a seed's schedule, and writes a complete trace of it.
pub fn record(
    work: &dyn Workload,
    image: &mut Image,
    config: Config,
    seed: u64,
    out: impl Write,
) -> Result<()> {
    let mut model = skc_spirv::model(skc_sim::Options::checked().seeded(seed));
    record_on(&mut model, None, out, |device| draw_and_release(work, image, config, device))
}

/// Draws, and marks the point at which the pool must be full again.
pub fn draw_and_release(
    work: &dyn Workload,
    image: &mut Image,
    config: Config,
    device: &mut dyn Device,
) -> Result<()> {
    let mut context = Context::new(device, config)?;
    work.draw(&mut context, image)?;
    context.checkpoint(RELEASED)
}

/// Writes a complete trace of what `work` does on any device, with a catalog's stand-ins if there is one.
pub fn record_on(
    device: &mut dyn Device,
    catalog: Option<&Catalog>,
    out: impl Write,
    work: impl FnOnce(&mut dyn Device) -> Result<()>,
) -> Result<()> {
    let mut shadow = skc_spirv::model(skc_sim::Options::checked());
    skc_sim::Kind::ALL.iter().for_each(|&kind| shadow.machine().allow(kind));
    let (needs_shadow, none) = (!device.is_sandbox(), Catalog::default());
    let mut device = StandIns::new(device, catalog.unwrap_or(&none));
    let mut recorder = Recorder::new(&mut device, out, LAYOUT_VERSION)?;
    if needs_shadow {
        recorder = recorder.with_shadow(&mut shadow)?;
    }
    work(&mut recorder)?;
    recorder.finish()?;
    device.refuse_unused()
}

/// Replays a trace, with SKC's invariants checked on the device's results.
pub fn replay(
    trace: impl Read,
    device: &mut dyn Device,
    catalog: &Catalog,
    options: &Options,
) -> Result<Report> {
    replay_picturing(trace, device, catalog, options, None)
}

/// [`replay`], which also paints a picture with the pixels that the device gives.
pub fn replay_picturing(
    trace: impl Read,
    device: &mut dyn Device,
    catalog: &Catalog,
    options: &Options,
    picture: Option<&mut Picture>,
) -> Result<Report> {
    Ok(skc_traces::replay(BufReader::new(trace), device, catalog, Some(&mut Camera::new(picture)), options)?)
}

/// How the device did when it drew the whole picture by itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Alone {
    /// The pixels in the picture.
    pub pixels: u64,
    /// Those that are not the model's: bit for bit, or under relaxed math by [`RELAXED_DISTANCE`].
    pub differing: u64,
    /// How many of those may be.
    pub tolerated: u64,
    /// The first of them.
    pub first_differing: Option<[u32; 2]>,
    /// Its pool once everything was released.
    pub pool: PoolUsage,
}

/// What [`record`] made, and of what.
pub struct Recording<'a, T> {
    /// The work.
    pub work: &'a dyn Workload,
    /// Its settings.
    pub config: Config,
    /// The model's picture.
    pub image: &'a Image,
    /// The trace.
    pub trace: T,
    /// Whether a cross-check should keep the device's picture.
    pub wants_picture: bool,
}

/// All that a cross-check found.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Crosscheck {
    /// The free replay, then the pinned one. Relaxed math cannot be pinned.
    pub replays: Vec<Report>,
    /// Nothing if a replay failed: a kernel known to be wrong is not let loose on its own output.
    pub alone: Option<Alone>,
    /// If it was wanted: what the device drew alone, or else in the free replay.
    #[serde(skip)]
    pub picture: Picture,
}

impl Crosscheck {
    /// Checks a device against a recording. The options' mode is not used.
    pub fn run(
        recording: &mut Recording<impl Read + Seek>,
        device: &mut dyn Device,
        catalog: &Catalog,
        options: &Options,
    ) -> Result<Self> {
        let (mut replays, mut picture) = (Vec::new(), Picture::default());
        for &mode in if options.relaxed { &[Mode::Free][..] } else { &[Mode::Free, Mode::Pinned] } {
            recording.trace.rewind()?;
            let picture = (recording.wants_picture && mode == Mode::Free).then_some(&mut picture);
            let options = Options { mode, ..options.clone() };
            replays.push(replay_picturing(&mut recording.trace, device, catalog, &options, picture)?);
        }
        let passed = replays.iter().all(|report| report.verdict() != Verdict::Fail);
        let alone = passed
            .then(|| recording.draw_alone(&mut StandIns::new(device, catalog), options.relaxed, &mut picture))
            .transpose()?;
        Ok(Self { replays, alone, picture })
    }

    /// The first launch that went wrong.
    pub fn first_mismatch(&self) -> Option<&Mismatch> {
        self.replays.iter().find_map(|report| report.first_mismatch.as_ref())
    }

    /// The bottom line.
    pub fn verdict(&self) -> Verdict {
        let drew_right = self
            .alone
            .as_ref()
            .is_some_and(|alone| alone.differing <= alone.tolerated && alone.pool.free == alone.pool.blocks);
        self.replays
            .iter()
            .map(Report::verdict)
            .fold(if drew_right { Verdict::Pass } else { Verdict::Fail }, Verdict::max)
    }
}

impl<T> Recording<'_, T> {
    fn draw_alone(&self, device: &mut dyn Device, relaxed: bool, picture: &mut Picture) -> Result<Alone> {
        let (mut context, mut image) =
            (Context::new(device, self.config)?, Image::new(self.image.width(), self.image.height())?);
        self.work.draw(&mut context, &mut image)?;
        if self.wants_picture {
            *picture = Picture::from(&image);
        }
        let differs =
            |a: [u8; 4], b: [u8; 4]| a != b && (!relaxed || colour_distance(a, b) > RELAXED_DISTANCE);
        let differing = || {
            (0u32..)
                .zip(image.pixels().iter().zip(self.image.pixels()))
                .filter(|(_, (a, b))| differs(**a, **b))
        };
        let pixels = image.pixels().len() as u64;
        Ok(Alone {
            pixels,
            differing: differing().count() as u64,
            tolerated: if relaxed { pixels / RELAXED_SHARE } else { 0 },
            first_differing: differing().next().map(|(at, _)| [at % image.width(), at / image.width()]),
            pool: context.pool_usage()?,
        })
    }
}
