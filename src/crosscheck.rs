//! The main job: draw on the model while recording, replay on a device, and let the device draw alone.

use std::io::{BufReader, BufWriter, Seek, Write};

use serde::Serialize;
use skc_device::{Device, Model};
use skc_kernels::{LAYOUT_VERSION, Ledger, RELEASED};
use skc_traces::{Catalog, Mismatch, Mode, Recorder, Report, Verdict};

use crate::host::{Config, Context, Image, PoolUsage};
use crate::stand_ins::StandIns;
use crate::{Drawing, Result};

/// Draws on the checked model under a seed's schedule, and writes a complete trace of it.
pub fn record(
    drawing: &Drawing,
    image: &mut Image,
    config: Config,
    seed: u64,
    out: impl Write,
) -> Result<()> {
    let mut model = Model::new(skc_sim::Options::checked().seeded(seed));
    let mut recorder = Recorder::new(&mut model, out, LAYOUT_VERSION)?;
    let mut context = Context::new(&mut recorder, config)?;
    drawing.draw(&mut context, image)?;
    context.checkpoint(RELEASED)?;
    drop(context);
    recorder.finish()?;
    Ok(())
}

/// Replays a trace, with SKC's invariants checked on the device's results.
pub fn replay(
    trace: impl std::io::Read,
    device: &mut dyn Device,
    catalog: &Catalog,
    options: &skc_traces::Options,
) -> Result<Report> {
    Ok(skc_traces::replay(BufReader::new(trace), device, catalog, Some(&mut Ledger::default()), options)?)
}

/// How the device did when it drew the whole picture by itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Alone {
    /// The pixels in the picture.
    pub pixels: u64,
    /// Those that are not the model's, bit for bit.
    pub differing: u64,
    /// The first of those.
    pub first_differing: Option<[u32; 2]>,
    /// Its pool once everything was released.
    pub pool: PoolUsage,
}

/// All that a cross-check found.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Crosscheck {
    /// The trace's size.
    pub trace_bytes: u64,
    /// The free replay, then the pinned one.
    pub replays: [Report; 2],
    /// Nothing if a replay failed: a kernel known to be wrong is not let loose on its own output.
    pub alone: Option<Alone>,
}

impl Crosscheck {
    /// Runs it. `image` gives the size, and receives the model's picture.
    pub fn run(
        drawing: &Drawing,
        image: &mut Image,
        config: Config,
        seed: u64,
        device: &mut dyn Device,
        catalog: &Catalog,
    ) -> Result<Self> {
        let mut trace = tempfile::tempfile()?;
        record(drawing, image, config, seed, BufWriter::new(&mut trace))?;
        let trace_bytes = trace.stream_position()?;
        let mut replay_in = |mode| {
            trace.rewind()?;
            replay(&mut trace, device, catalog, &skc_traces::Options { mode, ..Default::default() })
        };
        let replays = [replay_in(Mode::Free)?, replay_in(Mode::Pinned)?];
        let passed = replays.iter().all(|report| report.verdict() != Verdict::Fail);
        let alone = passed
            .then(|| draw_alone(drawing, image, config, &mut StandIns { device, catalog }))
            .transpose()?;
        Ok(Self { trace_bytes, replays, alone })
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
            .is_some_and(|alone| alone.differing == 0 && alone.pool.free == alone.pool.blocks);
        self.replays
            .iter()
            .map(Report::verdict)
            .fold(if drew_right { Verdict::Pass } else { Verdict::Fail }, Verdict::max)
    }
}

fn draw_alone(drawing: &Drawing, expected: &Image, config: Config, device: &mut dyn Device) -> Result<Alone> {
    let (mut context, mut image) =
        (Context::new(device, config)?, Image::new(expected.width(), expected.height())?);
    drawing.draw(&mut context, &mut image)?;
    let differing = || {
        (0u32..)
            .zip(image.pixels().iter().zip(expected.pixels()))
            .filter(|(_, (got, expected))| got != expected)
    };
    Ok(Alone {
        pixels: image.pixels().len() as u64,
        differing: differing().count() as u64,
        first_differing: differing().next().map(|(at, _)| [at % image.width(), at / image.width()]),
        pool: context.pool_usage()?,
    })
}
