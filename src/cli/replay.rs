//! `skc replay`

use std::fs::File;
use std::io::{BufReader, Seek};
use std::ops::Range;
use std::path::{Path, PathBuf};

use skc::traces::{self, Catalog, Mode, Report};

use crate::batch::{self, BatchOptions};
use crate::devices::DeviceOptions;
use crate::options::{ModelOptions, Repeat, parse_range};
use crate::outcome::{Ended, Failure};
use crate::self_test::Tested;
use crate::sources::SourceOptions;
use crate::{table, worker};

#[derive(clap::Args)]
pub struct Args {
    /// Traces from `skc record`, or folders of them
    #[arg(required = true)]
    trace: Vec<PathBuf>,
    /// Make each atomic return its recorded value, and require the same bytes
    #[arg(long)]
    pinned: bool,
    /// Replay only launches A to B - 1, counted from 0
    #[arg(long, value_name = "A..B", value_parser = parse_range)]
    launches: Option<Range<u64>>,
    /// Run the trace's own OpenCL C instead of today's kernels
    #[arg(long)]
    recorded_source: bool,
    /// Allow the trace's own OpenCL C to run: it can do whatever you can
    #[arg(long)]
    trust: bool,
    #[command(flatten)]
    device: DeviceOptions,
    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    sources: SourceOptions,
    #[command(flatten)]
    repeat: Repeat,
    #[command(flatten)]
    batch: BatchOptions,
}

pub fn run(args: &Args) -> Ended {
    let (traces, mut device) = (batch::expand(&args.trace, &["skct"])?, None);
    let names = Vec::from_iter(traces.iter().map(|trace| trace.display().to_string()));
    args.batch.run(
        &names,
        args.device.timeout,
        |job, _| check(args, &traces[job], &mut device),
        |job, _| traces[job].clone(),
    )
}

fn check(args: &Args, trace: &Path, device: &mut Option<Tested>) -> Ended {
    let mut file = File::open(trace).map_err(|error| Failure::about(trace, error))?;
    traces::verify(BufReader::new(&file)).map_err(|error| Failure::about(trace, error))?;
    let catalog =
        Catalog { recorded_source: args.recorded_source, trust: args.trust, ..args.sources.catalog()? };
    let Tested { opened, relaxed } =
        Tested::once(device, || args.device.open("gpu", args.model.apply(true)))?;
    for (option, used) in
        [("--source", !args.sources.is_empty()), ("--recorded-source", args.recorded_source)]
    {
        if used {
            opened.require_opencl(option)?;
        }
    }
    let (mode, launches) =
        (if args.pinned { Mode::Pinned } else { Mode::Free }, args.launches.clone().unwrap_or(0..u64::MAX));
    let options = traces::Options { mode, launches, relaxed: *relaxed, progress: worker::replaying };
    let once = || {
        file.rewind()?;
        Ok(skc::crosscheck::replay(&file, opened.device(), &catalog, &options)?)
    };
    let (report, repeats) = args.repeat.worst(once, Report::verdict)?;

    let reports = std::slice::from_ref(&report);
    let checks = table::invariants(reports);
    let (kernels, conclusion) = (table::kernels(reports), table::conclusion(&checks, reports));
    let text = format!("device  {}\n\n{kernels}\n{conclusion}{}", opened.describe(), repeats.text());
    Ok(opened
        .outcome(report.verdict())
        .with_replays(reports, &checks)
        .with("repeats", repeats)
        .with_text(text)
        .with_verdict_line())
}
