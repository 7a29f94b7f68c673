//! `skc trace shrink`

use std::fs;
use std::path::{Path, PathBuf};

use skc::host::Config;
use skc::inspect::shrink::{self, Trial};

use crate::drawing::DrawingOptions;
use crate::failure::{Ended, Failure};
use crate::options::RECORDING_SEED;
use crate::outcome::Outcome;
use crate::replay::ReplayOptions;
use crate::{files, progress, worker};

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
    path.extension()
        .is_some_and(|extension| ["svg", "svgz"].iter().any(|it| extension.eq_ignore_ascii_case(it)))
}

pub fn run(args: &Args) -> Ended {
    files::refuse_to_overwrite([&args.output], args.replay.sources.files().chain([&*args.input]))?;
    if is_svg(&args.output) && !is_svg(&args.input) {
        return Err(Failure::refusal("a trace holds no drawing: to get an SVG, shrink the SVG itself"));
    }
    worker::run_one(args.replay.device.timeout, worker::Printed::AsNotes, |folder| {
        let (bytes, mut device) =
            (fs::read(&args.input).map_err(|error| Failure::about(&args.input, error))?, None);
        let (opened, catalog, options) = args.replay.prepare(&mut device, "gpu")?;
        let mut trial =
            Trial { device: opened.device(), catalog: &catalog, options, repeat: args.replay.repeat.count() };
        let (outcome, small) = match is_svg(&args.input) {
            true => drawing(args, &bytes, &folder.join("candidate.svg"), &mut trial)?,
            false => trace(args, &bytes, &mut trial)?,
        };
        files::write(&args.output, |out| {
            out.write_all(&small).map_err(|error| Failure::about(&args.output, error))
        })?;
        Ok(outcome.with_text(format!("written to {}\n", args.output.display())))
    })
}

fn drawing(args: &Args, svg: &[u8], candidate: &Path, trial: &mut Trial) -> Ended<(Outcome, Vec<u8>)> {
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
    let small = shrink::drawing(svg, record, trial).map_err(|error| Failure::about(&args.input, error))?;
    let outcome = summary(
        &small.symptom,
        [("paths", small.paths.map(|n| n as u64)), ("segments", small.segments.map(|n| n as u64))],
    );
    Ok((outcome, if is_svg(&args.output) { small.svg.into() } else { record(&small.svg)? }))
}

fn trace(args: &Args, trace: &[u8], trial: &mut Trial) -> Ended<(Outcome, Vec<u8>)> {
    let small =
        shrink::trace(trace, &skc::catalog(), trial).map_err(|error| Failure::about(&args.input, error))?;
    Ok((
        summary(
            &small.symptom,
            [("launches", small.launches), ("work_groups", small.work_groups.map(u64::from))],
        ),
        small.trace,
    ))
}

fn summary(symptom: &shrink::Symptom, counts: [(&str, [u64; 2]); 2]) -> Outcome {
    let outcome = Outcome::without_verdict().with("symptom", symptom).with_text(format!("kept {symptom}\n"));
    counts.into_iter().fold(outcome, |outcome, (name, [before, after])| {
        let line = format!("{}: {after} of {before}\n", name.replace('_', "-"));
        outcome.with(name, after).with(&format!("{name}_before"), before).with_text(line)
    })
}
