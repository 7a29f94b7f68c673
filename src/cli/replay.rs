//! `skc replay`

use std::fs::File;
use std::io::{BufReader, Seek};
use std::ops::Range;
use std::path::{Path, PathBuf};

use skc::crosscheck::replay_picturing;
use skc::inspect::Picture;
use skc::traces::{self, Catalog, Launches, Mode};

use crate::batch::{self, BatchOptions};
use crate::devices::{DeviceOptions, Opened};
use crate::failure::{Ended, Failure};
use crate::options::{CheckOptions, ModelOptions, Repeat, parse_range};
use crate::self_test::Tested;
use crate::sources::SourceOptions;
use crate::{files, page, progress, table};

#[derive(clap::Args)]
pub struct Args {
    /// Traces from `skc record`, or folders of them
    #[arg(required = true)]
    trace: Vec<PathBuf>,
    #[command(flatten)]
    replay: ReplayOptions,
    #[command(flatten)]
    batch: BatchOptions,
}

#[derive(clap::Args)]
pub struct ReplayOptions {
    /// Make each atomic return its recorded value, and require the same bytes
    #[arg(long)]
    pinned: bool,
    /// Replay only launches A to B - 1, counted from 0
    #[arg(long, value_name = "A..B", value_parser = parse_range)]
    launches: Option<Range<u64>>,
    /// Run the trace's own OpenCL C instead of today's kernels
    #[arg(long)]
    recorded_source: bool,
    /// Allow the trace's own OpenCL C to run on an OpenCL device: it can do whatever you can
    #[arg(long)]
    trust: bool,
    #[command(flatten)]
    pub device: DeviceOptions,
    #[command(flatten)]
    pub model: ModelOptions,
    #[command(flatten)]
    pub sources: SourceOptions,
    #[command(flatten)]
    checks: CheckOptions,
    #[command(flatten)]
    pub repeat: Repeat,
}

pub fn run(args: &Args) -> Ended {
    args.replay.run(&batch::expand(&args.trace, files::TRACE)?, &args.batch, "gpu")
}

impl ReplayOptions {
    pub fn run(&self, traces: &[PathBuf], batch: &BatchOptions, default_device: &str) -> Ended {
        let (names, mut device) =
            (Vec::from_iter(traces.iter().map(|trace| trace.display().to_string())), None);
        let work = |job: usize, folder: &Path| {
            let about = |error: skc::Error| Failure::about(&traces[job], error);
            let file = File::open(&traces[job]).map_err(|error| about(error.into()))?;
            traces::verify(BufReader::new(&file)).map_err(|error| about(error.into()))?;
            let (opened, catalog, options) = self.prepare(&mut device, default_device)?;
            check(file, opened, (&catalog, &options), &self.repeat, batch.report.as_ref().map(|_| folder))
        };
        batch.run(&names, &self.sources, self.device.timeout, work, |job, _| traces[job].clone())
    }

    /// Opens and tests the device, unless that has been done. Call this in a worker.
    pub fn prepare<'a>(
        &self,
        device: &'a mut Option<Tested>,
        default_device: &str,
    ) -> Ended<(&'a mut Opened, Catalog, traces::Options)> {
        let catalog =
            Catalog { recorded_source: self.recorded_source, trust: self.trust, ..self.sources.catalog()? };
        let Tested { opened, relaxed } =
            Tested::once(device, || self.device.open(default_device, self.model.apply(true)))?;
        self.sources.apply(opened);
        opened.check(false, &self.checks, false)?;
        let options = traces::Options {
            mode: if self.pinned { Mode::Pinned } else { Mode::Free },
            launches: self.launches.clone().map_or(Launches::ALL, Launches::Range),
            stop_early: false,
            relaxed: *relaxed,
            progress: progress::replaying,
        };
        Ok((opened, catalog, options))
    }
}

/// The device's picture is left in the folder, if there is one.
fn check(
    mut file: File,
    opened: &mut Opened,
    (catalog, options): (&Catalog, &traces::Options),
    repeat: &Repeat,
    folder: Option<&Path>,
) -> Ended {
    let once = || {
        file.rewind()?;
        let mut picture = Picture::default();
        let report =
            replay_picturing(&file, opened.device(), catalog, options, folder.and(Some(&mut picture)))?;
        Ok((report, picture))
    };
    let ((report, picture), repeats) = repeat.worst(once, |(report, _)| report.verdict())?;
    folder.map_or(Ok(()), |folder| page::leave_picture(folder, &picture))?;

    let reports = std::slice::from_ref(&report);
    let is_ours = report.kernels.iter().any(|kernel| skc::kernels::find(&kernel.kernel).is_some());
    let checks = if is_ours { table::invariants(reports) } else { Vec::new() };
    let (kernels, conclusion) = (table::kernels(reports), table::conclusion(&checks, reports));
    let text = format!("device  {}\n\n{kernels}\n{conclusion}{}", opened.describe(), repeats.text());
    Ok(opened
        .outcome(report.verdict())
        .with_replays(reports, &checks)
        .with("repeats", repeats)
        .with_text(text)
        .with_verdict_line())
}
