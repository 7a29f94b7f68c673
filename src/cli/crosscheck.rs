//! `skc crosscheck`

use std::fs::File;
use std::io::BufWriter;
use std::path::{Path, PathBuf};

use skc::crosscheck::{Alone, Crosscheck, RELAXED_DISTANCE, Recording, Workload, record};
use skc::device::opencl;
use skc::host::{Config, Image};
use skc::stress::Stress;
use skc::traces::{Options, Verdict};

use crate::batch::{self, BatchOptions};
use crate::devices::{DeviceOptions, HOW_TO_INSTALL, MODEL};
use crate::drawing::DrawingOptions;
use crate::failure::Ended;
use crate::options::{ModelOptions, RECORDING_SEED, Repeat};
use crate::progress::note;
use crate::self_test::Tested;
use crate::sources::SourceOptions;
use crate::table::{self, Check};
use crate::{files, page, progress};

#[derive(clap::Args)]
pub struct Args {
    /// Drawings, or folders of them [default: the built-in one]
    svg: Vec<PathBuf>,
    /// Add this many stress workloads, with seeds from --seed on
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = clap::value_parser!(u32).range(..=1_000_000))]
    random: u32,
    #[command(flatten)]
    device: DeviceOptions,
    #[command(flatten)]
    drawing: DrawingOptions,
    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    sources: SourceOptions,
    #[command(flatten)]
    repeat: Repeat,
    #[command(flatten)]
    batch: BatchOptions,
}

enum Input {
    BuiltIn,
    File(PathBuf),
    Random(Stress),
}

impl Input {
    fn name(&self) -> String {
        match self {
            Self::BuiltIn => "built-in".into(),
            Self::File(path) => path.display().to_string(),
            Self::Random(stress) => format!("random-{}", stress.seed),
        }
    }

    fn load(&self, options: &DrawingOptions) -> Ended<(Box<dyn Workload>, Image, Config)> {
        let path = match self {
            Self::BuiltIn => None,
            Self::File(path) => Some(path.as_path()),
            Self::Random(stress) => return Ok((Box::new(*stress), stress.image()?, stress.config())),
        };
        let (drawing, image, config) = options.load(path, Config::ORIGINAL_COHORT)?;
        Ok((Box::new(drawing), image, config))
    }
}

fn trace_in(job: usize, folder: &Path) -> PathBuf {
    folder.join(format!("{job}.skct"))
}

pub fn run(args: &Args) -> Ended {
    let seed = args.model.seed.unwrap_or(RECORDING_SEED);
    let mut inputs: Vec<Input> = batch::expand(&args.svg, files::SVG)?.into_iter().map(Input::File).collect();
    inputs.extend(args.svg.is_empty().then_some(Input::BuiltIn));
    inputs.extend((0..args.random).map(|at| Input::Random(Stress { seed: seed.wrapping_add(at.into()) })));
    let (names, mut device) = (Vec::from_iter(inputs.iter().map(Input::name)), None);
    let work = |job: usize, folder: &Path| check(args, &inputs[job], (job, folder), &mut device);
    args.batch.run(&names, &args.sources, args.device.timeout, work, trace_in)
}

/// Only a first try, with nothing named, may settle for less than a GPU.
fn default_device(args: &Args) -> &'static str {
    if !args.svg.is_empty() || args.random > 0 {
        "gpu"
    } else if args.device.named().is_none() && args.sources.is_empty() && opencl::adapters().is_empty() {
        note(&format!(
            "There is no OpenCL device, so the model replays under another schedule.\n{HOW_TO_INSTALL}"
        ));
        MODEL
    } else {
        "opencl"
    }
}

fn check(args: &Args, input: &Input, (job, folder): (usize, &Path), device: &mut Option<Tested>) -> Ended {
    let (trace, wants_picture) = (&trace_in(job, folder), args.batch.report.is_some());
    let (work, mut image, config) = input.load(&args.drawing)?;
    let config = args.model.host(config);
    let (catalog, seed) = (args.sources.catalog()?, args.model.seed.unwrap_or(RECORDING_SEED));
    let Tested { opened, relaxed } = Tested::once(device, || {
        args.device.open(default_device(args), args.model.apply(true).seeded(!seed))
    })?;
    args.sources.apply(opened);
    progress::doing("recording");
    record(&*work, &mut image, config, seed, BufWriter::new(File::create(trace)?))?;
    let mut recording =
        Recording { work: &*work, config, image: &image, trace: File::open(trace)?, wants_picture };
    let (trace_bytes, options) = (
        trace.metadata()?.len(),
        Options { relaxed: *relaxed, progress: progress::replaying, ..Options::default() },
    );
    let once = || Ok(Crosscheck::run(&mut recording, opened.device(), &catalog, &options)?);
    let (found, repeats) = args.repeat.worst(once, Crosscheck::verdict)?;
    page::leave_picture(folder, &found.picture)?;

    let mut checks = table::invariants(&found.replays);
    if let (Some(Alone { pool, .. }), Some(reclaim)) = (&found.alone, checks.last_mut())
        && pool.free != pool.blocks
    {
        let detail =
            format!("drawing alone, the device ended with {} of {} blocks free", pool.free, pool.blocks);
        *reclaim = Check::new(reclaim.name, Some(false), detail);
    }
    checks.push(pixels(found.alone.as_ref(), *relaxed));

    let text = format!(
        "drawing  {}, {} by {} pixels, seed {seed}\ndevice   {}\ntrace    {:.1} MB\n\n{}\n{}{}",
        input.name(),
        image.width(),
        image.height(),
        opened.describe(),
        trace_bytes as f64 / 1e6,
        table::kernels(&found.replays),
        table::conclusion(&checks, &found.replays),
        repeats.text(),
    );
    let mut outcome = opened.outcome(found.verdict()).with_replays(&found.replays, &checks);
    if opened.is_model() && found.verdict() == Verdict::Pass {
        outcome = outcome.with("verdict", "model-only");
    }
    Ok(outcome
        .with("trace_bytes", trace_bytes)
        .with("alone", &found.alone)
        .with("repeats", repeats)
        .with_text(text)
        .with_verdict_line())
}

fn pixels(alone: Option<&Alone>, relaxed: bool) -> Check {
    let Some(&Alone { pixels, differing, tolerated, first_differing, .. }) = alone else {
        return Check::new("pixels", None, "a replay failed, so the device did not draw alone".into());
    };
    let detail = match first_differing {
        _ if relaxed => format!(
            "{differing} of {pixels} are off by more than {RELAXED_DISTANCE} in 255; {tolerated} may be"
        ),
        None => format!("all {pixels} are the model's, bit for bit"),
        Some([x, y]) => format!("{differing} of {pixels} differ, the first at ({x}, {y})"),
    };
    Check::new("pixels", Some(differing <= tolerated), detail)
}
