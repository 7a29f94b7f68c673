//! `skc replay`

use std::fs::File;
use std::io::{BufReader, Seek};
use std::ops::Range;
use std::path::PathBuf;

use skc::traces::{self, Catalog, Mode, Report};

use crate::devices::DeviceOptions;
use crate::options::{ModelOptions, Repeat, SourceOptions, parse_range};
use crate::outcome::{Ended, Failure};
use crate::table;

#[derive(clap::Args)]
pub struct Args {
    /// A trace from `skc record`
    trace: PathBuf,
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
}

pub fn run(args: &Args) -> Ended {
    let mut file = File::open(&args.trace).map_err(|error| Failure::about(&args.trace, error))?;
    traces::verify(BufReader::new(&file)).map_err(|error| Failure::about(&args.trace, error))?;
    let catalog =
        Catalog { recorded_source: args.recorded_source, trust: args.trust, ..args.sources.catalog()? };
    let mut opened = args.device.open("gpu", args.model.apply(true))?;
    for (option, used) in
        [("--source", !args.sources.is_empty()), ("--recorded-source", args.recorded_source)]
    {
        if used {
            opened.require_opencl(option)?;
        }
    }
    let mode = if args.pinned { Mode::Pinned } else { Mode::Free };
    let options = traces::Options { mode, launches: args.launches.clone().unwrap_or(0..u64::MAX) };
    let once = || {
        file.rewind()?;
        Ok(skc::crosscheck::replay(&file, opened.device(), &catalog, &options)?)
    };
    let (report, repeats) = args.repeat.worst(once, Report::verdict)?;

    let reports = std::slice::from_ref(&report);
    let checks = table::invariants(reports);
    let text = format!(
        "device  {}\n\n{}\n{}{}",
        opened.describe(),
        table::kernels(reports),
        table::conclusion(&checks, reports),
        repeats.text()
    );
    let outcome = opened
        .outcome(report.verdict())
        .with("first_mismatch", &report.first_mismatch)
        .with("reason", report.doubt());
    Ok(outcome
        .with("checks", table::by_name(&checks))
        .with("replays", reports)
        .with("repeats", repeats)
        .with_text(text)
        .with_verdict_line())
}
