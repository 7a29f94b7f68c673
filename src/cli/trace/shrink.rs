//! `skc trace shrink`

use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use skc::host::Config;
use skc::inspect::shrink::{self, Judge, Symptom, Trial};

use crate::drawing::DrawingOptions;
use crate::failure::{Ended, Failure};
use crate::options::RECORDING_SEED;
use crate::outcome::{Outcome, Status};
use crate::replay::ReplayOptions;
use crate::worker::{self, Crew, Printed};
use crate::{files, progress};

const CANDIDATE: &str = "candidate.skct";

#[derive(clap::Args)]
pub struct Args {
    /// A drawing, which loses paths and segments, or a trace, which loses launches and work-groups
    input: PathBuf,
    /// An .svg for a drawing; a .skct for a trace, or for the trace of a shrunk drawing
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    replay: ReplayOptions,
    #[command(flatten)]
    drawing: DrawingOptions,
}

fn is_svg(path: &Path) -> bool {
    files::has_extension(path, files::SVG)
}

pub fn run(args: &Args) -> Ended {
    files::refuse_to_overwrite([&args.output], args.replay.sources.files().chain([&*args.input]))?;
    if is_svg(&args.output) && !is_svg(&args.input) {
        return Err(Failure::refusal("a trace holds no drawing: to get an SVG, shrink the SVG itself"));
    }
    let mut device = None;
    worker::answer(|[kernel]: [Option<String>; 1], folder| {
        let (opened, catalog, options) = args.replay.prepare(&mut device, "gpu")?;
        let mut trial =
            Trial { device: opened.device(), catalog: &catalog, options, repeat: args.replay.repeat.count() };
        let failure = match trial.failure(&fs::read(folder.join(CANDIDATE))?, kernel.as_deref()) {
            Err(skc::Error::Trace(skc::traces::Error::Refused(_))) if kernel.is_some() => None,
            failure => failure.map_err(|error| Failure::about(&args.input, error))?,
        };
        Ok(Outcome::without_verdict().with("failure", failure))
    });

    let mut judge = Remote { crew: Crew::new(args.replay.device.timeout, Printed::AsNotes)?, stopped: None };
    let shrunk = if is_svg(&args.input) { drawing(args, &mut judge) } else { trace(args, &mut judge) };
    if let Some(outcome) = judge.stopped {
        return Ok(outcome);
    }
    let (outcome, small) = shrunk?;
    files::write(&args.output, |out| {
        out.write_all(&small).map_err(|error| Failure::about(&args.output, error))
    })?;
    Ok(outcome.with_text(format!("written to {}\n", args.output.display())))
}

/// Replays in a worker, so that a hang or crash is one more way to fail.
struct Remote {
    crew: Crew,
    /// What ended the search, if that was no launch's fault.
    stopped: Option<Outcome>,
}

impl Judge for Remote {
    fn failure(&mut self, trace: &[u8], kernel: Option<&str>) -> skc::Result<Option<shrink::Failure>> {
        fs::write(self.crew.folder().join(CANDIDATE), trace)?;
        let outcome = self.crew.ask([kernel])?;
        match (outcome.status(), outcome.get("failed_launch")["kernel"].as_str()) {
            (Status::Passed, _) => {
                Ok(Deserialize::deserialize(outcome.get("failure")).map_err(std::io::Error::from)?)
            }
            (Status::DeviceTrouble, Some(kernel)) => {
                let symptom = Symptom { kernel: kernel.into(), sign: "a hang or crash".into() };
                Ok(Some((symptom, outcome.failed_launch())))
            }
            _ => Err(skc::Error::Invalid(self.stopped.insert(outcome).headline())),
        }
    }
}

fn drawing(args: &Args, judge: &mut Remote) -> Ended<(Outcome, Vec<u8>)> {
    let candidate = &judge.crew.folder().join("candidate.svg");
    args.drawing.load(Some(&args.input), Config::ORIGINAL_COHORT)?;
    let record = |svg: &str| {
        progress::doing("recording");
        fs::write(candidate, svg)?;
        let loaded = args.drawing.load(Some(candidate), Config::ORIGINAL_COHORT);
        let (drawing, mut image, config) =
            loaded.map_err(|failure| skc::Error::Invalid(failure.message().into()))?;
        let mut trace = Vec::new();
        skc::crosscheck::record(
            &drawing,
            &mut image,
            config,
            args.replay.model.seed.unwrap_or(RECORDING_SEED),
            &mut trace,
        )
        .map(|()| trace)
    };
    let small = files::read(&args.input, |svg| shrink::drawing(svg, record, judge))?;
    let outcome = summary(
        &small.symptom,
        [("paths", small.paths.map(|n| n as u64)), ("segments", small.segments.map(|n| n as u64))],
    );
    Ok((outcome, if is_svg(&args.output) { small.svg.into() } else { record(&small.svg)? }))
}

fn trace(args: &Args, judge: &mut Remote) -> Ended<(Outcome, Vec<u8>)> {
    super::read(&args.input, skc::traces::verify)?;
    let small = shrink::trace(&fs::read(&args.input)?, &skc::catalog(), judge)
        .map_err(|error| Failure::about(&args.input, error))?;
    Ok((
        summary(
            &small.symptom,
            [("launches", small.launches), ("work_groups", small.work_groups.map(u64::from))],
        ),
        small.trace,
    ))
}

fn summary(symptom: &Symptom, counts: [(&str, [u64; 2]); 2]) -> Outcome {
    let outcome = Outcome::without_verdict().with("symptom", symptom).with_text(format!("kept {symptom}\n"));
    counts.into_iter().fold(outcome, |outcome, (name, [before, after])| {
        let line = format!("{}: {after} of {before}\n", name.replace('_', "-"));
        outcome.with(name, after).with(&format!("{name}_before"), before).with_text(line)
    })
}
