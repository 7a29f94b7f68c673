//! `skc crosscheck`

use std::path::PathBuf;

use skc::crosscheck::{Alone, Crosscheck};
use skc::device::opencl;
use skc::host::Config;
use skc::traces::Verdict;

use crate::devices::{DeviceOptions, HOW_TO_INSTALL, MODEL};
use crate::options::{DrawingOptions, ModelOptions, RECORDING_SEED, Repeat, SourceOptions};
use crate::outcome::{Ended, note};
use crate::table::{self, Check};

#[derive(clap::Args)]
pub struct Args {
    /// The drawing [default: the built-in one]
    svg: Option<PathBuf>,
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
}

pub fn run(args: &Args) -> Ended {
    let (drawing, mut image, config) = args.drawing.load(args.svg.as_deref(), Config::ORIGINAL_COHORT)?;
    let (catalog, seed) = (args.sources.catalog()?, args.model.seed.unwrap_or(RECORDING_SEED));
    // Only a first try, with nothing named, may settle for less than a GPU.
    let default = match (&args.svg, args.device.named()) {
        (None, None) if args.sources.is_empty() && opencl::adapters().is_empty() => {
            note(&format!(
                "There is no OpenCL device, so the model replays under another schedule.\n{HOW_TO_INSTALL}"
            ));
            MODEL
        }
        (None, _) => "opencl",
        _ => "gpu",
    };
    let mut opened = args.device.open(default, args.model.apply(true).seeded(!seed))?;
    if !args.sources.is_empty() {
        opened.require_opencl("--source")?;
    }
    let once = || Ok(Crosscheck::run(&drawing, &mut image, config, seed, opened.device(), &catalog)?);
    let (found, repeats) = args.repeat.worst(once, Crosscheck::verdict)?;

    let mut checks = table::invariants(&found.replays);
    if let (Some(Alone { pool, .. }), Some(reclaim)) = (&found.alone, checks.last_mut())
        && pool.free != pool.blocks
    {
        let detail =
            format!("drawing alone, the device ended with {} of {} blocks free", pool.free, pool.blocks);
        *reclaim = Check::new(reclaim.name, Some(false), detail);
    }
    checks.push(pixels(found.alone.as_ref()));

    let name = args.svg.as_ref().map_or("built-in".into(), |path| path.display().to_string());
    let text = format!(
        "drawing  {name}, {} by {} pixels, seed {seed}\ndevice   {}\ntrace    {:.1} MB\n\n{}\n{}{}",
        image.width(),
        image.height(),
        opened.describe(),
        found.trace_bytes as f64 / 1e6,
        table::kernels(&found.replays),
        table::conclusion(&checks, &found.replays),
        repeats.text(),
    );
    let mut outcome = opened
        .outcome(found.verdict())
        .with("first_mismatch", found.first_mismatch())
        .with("checks", table::by_name(&checks));
    if opened.is_model() && found.verdict() == Verdict::Pass {
        outcome = outcome.with("verdict", "model-only");
    }
    let outcome = outcome
        .with("trace_bytes", found.trace_bytes)
        .with("replays", &found.replays)
        .with("alone", &found.alone);
    Ok(outcome.with("repeats", repeats).with_text(text).with_verdict_line())
}

fn pixels(alone: Option<&Alone>) -> Check {
    match alone {
        None => Check::new("pixels", None, "a replay failed, so the device did not draw alone".into()),
        Some(Alone { pixels, first_differing: None, .. }) => {
            Check::new("pixels", Some(true), format!("all {pixels} are the model's, bit for bit"))
        }
        Some(Alone { pixels, differing, first_differing: Some([x, y]), .. }) => Check::new(
            "pixels",
            Some(false),
            format!("{differing} of {pixels} differ, the first at ({x}, {y})"),
        ),
    }
}
