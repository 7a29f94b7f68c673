//! `skc render`

use std::path::PathBuf;
use std::time::Instant;

use skc::host::{Config, Context};
use skc::traces::Verdict;

use crate::devices::{DeviceOptions, MODEL};
use crate::drawing::DrawingOptions;
use crate::failure::{Ended, Failure};
use crate::files;
use crate::options::{CheckOptions, ModelOptions, Repeat, median_ms};

#[derive(clap::Args)]
pub struct Args {
    /// The drawing [default: the built-in one]
    svg: Option<PathBuf>,
    /// The PNG to write
    #[arg(short, long, value_name = "PNG")]
    output: PathBuf,
    /// Turn the model's checkers on
    #[arg(long)]
    check: bool,
    /// Count lane use, atomics, bank conflicts and memory lines, by kernel and source line
    #[arg(long)]
    stats: bool,
    #[command(flatten)]
    checks: CheckOptions,
    #[command(flatten)]
    device: DeviceOptions,
    #[command(flatten)]
    drawing: DrawingOptions,
    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    repeat: Repeat,
}

pub fn run(args: &Args) -> Ended {
    files::refuse_to_overwrite([&args.output], &args.svg)?;
    args.device.isolating("drawing", || render(args))
}

fn render(args: &Args) -> Ended {
    let (drawing, mut image, config) = args.drawing.load(args.svg.as_deref(), Config::default().cohort)?;
    let mut opened = args.device.open(MODEL, args.model.apply(args.check || args.stats))?;
    opened.check(args.check, &args.checks, args.stats)?;
    let mut context = Context::new(opened.device(), args.model.host(config))?;
    let (mut times, mut first) = (Vec::new(), None);
    let frame = || {
        let start = Instant::now();
        drawing.draw(&mut context, &mut image)?;
        times.push(start.elapsed());
        let agrees = !args.repeat.is_repeating() || *first.get_or_insert_with(|| image.clone()) == image;
        Ok(if agrees { Verdict::Pass } else { Verdict::Fail })
    };
    let (verdict, repeats) = args.repeat.worst(frame, |verdict| *verdict)?;
    let pool = context.pool_usage()?;
    drop(context);
    files::write(&args.output, |out| {
        image.write_png(out).map_err(|error| Failure::about(&args.output, error))
    })?;

    let frame_ms = median_ms(times);
    // The picture itself may be going to standard output.
    let (width, height) = (image.width(), image.height());
    crate::progress::note(
        format!(
            "{width} by {height} pixels in {frame_ms:.2} ms on {}\n{}",
            opened.describe(),
            repeats.text()
        )
        .trim_end(),
    );
    let outcome = opened.outcome(verdict);
    Ok(opened
        .add_stats(outcome, args.stats)
        .with("frame_ms", frame_ms)
        .with("width", width)
        .with("height", height)
        .with("pool", pool)
        .with("repeats", repeats))
}
