//! Checking many inputs on one device, and what a pipeline keeps of it: JUnit, failing launches, timings.

mod junit;
mod timeline;

use std::fs::{self, File};
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;

use crate::failure::{Ended, Failure};
use crate::outcome::{Outcome, Status};
use crate::progress::note;
use crate::sources::SourceOptions;
use crate::{files, page, progress, worker};

#[derive(clap::Args, Default)]
pub struct BatchOptions {
    /// Write a JUnit report, with a test for each input
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Where a trace of each failure's bad launch goes [default: skc-failures, beside the JUnit report if there is one]
    #[arg(long, value_name = "FOLDER")]
    failures: Option<PathBuf>,
    /// Write each launch's device time as Chrome trace JSON, for Perfetto
    #[arg(long, value_name = "FILE")]
    chrome_trace: Option<PathBuf>,
    /// Write a self-contained HTML page about the input; of several, about the first that fares worst
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
    #[arg(skip)]
    keeps_no_launches: bool,
}

/// The files, and those in the folders that have one of these extensions.
pub fn expand(inputs: &[PathBuf], extensions: &[&str]) -> Ended<Vec<PathBuf>> {
    let mut all = Vec::new();
    for input in inputs {
        let (first, walk) = (all.len(), walkdir::WalkDir::new(input).follow_links(true).sort_by_file_name());
        for entry in walk.into_iter().filter(|_| input.is_dir()) {
            all.extend(
                Some(entry.map_err(std::io::Error::from)?.into_path())
                    .filter(|path| files::has_extension(path, extensions) && path.is_file()),
            );
        }
        all.extend((!input.is_dir()).then(|| input.clone()));
        if all.len() == first {
            return Err(Failure::refusal(format!(
                "{}: the folder has no .{} file",
                input.display(),
                extensions[0]
            )));
        }
    }
    Ok(all)
}

impl BatchOptions {
    pub fn only_report(page: &Path) -> Self {
        Self { report: Some(page.into()), keeps_no_launches: true, ..Self::default() }
    }

    /// Runs a job for each name in a worker. `trace_of` tells where a job's trace is, given the shared folder.
    pub fn run(
        &self,
        names: &[String],
        sources: &SourceOptions,
        timeout: Duration,
        work: impl FnMut(usize, &Path) -> Ended,
        trace_of: impl Fn(usize, &Path) -> PathBuf,
    ) -> Ended {
        let outputs = self.junit.iter().chain(&self.chrome_trace).chain(&self.report);
        files::refuse_to_overwrite(outputs, names.iter().map(Path::new).chain(sources.files()))?;
        let (mut outcomes, mut reported) = (Vec::new(), None::<Status>);
        worker::run(names.len(), timeout, worker::Printed::AsNotes, work, |job, outcome, folder| {
            let trace = trace_of(job, folder);
            let mut outcome =
                self.keep_bad_launch(job, &names[job], &trace, outcome).with("input", &names[job]);
            let picture = page::take_picture(folder);
            let is_worst = reported.is_none_or(|worst| worst.or_worse(outcome.status()) != worst);
            // Bad input leaves nothing to show.
            let is_bad_input = outcome.status() == Status::NoVerdict && !outcome.get("error").is_null();
            if let Some(path) = self.report.as_ref().filter(|_| is_worst && !is_bad_input && trace.exists()) {
                reported = Some(outcome.status());
                progress::doing("writing the report");
                let written = page::write(path, &names[job], &trace, &outcome, picture);
                outcome = outcome.despite_any(written);
            }
            if trace.starts_with(folder) {
                // The folder goes at the end anyway; this only keeps it small.
                let _ = fs::remove_file(trace);
            }
            if names.len() > 1 {
                note(&format!("[{}/{}] {}: {}", job + 1, names.len(), names[job], outcome.verdict()));
            }
            outcomes.push(outcome);
        })?;
        let junit = self.junit.iter().try_for_each(|path| junit::write(path, names, &outcomes));
        let timeline = self.chrome_trace.iter().try_for_each(|path| timeline::write(path, names, &outcomes));
        let outcome = if outcomes.len() == 1 { outcomes.remove(0) } else { summary(names, outcomes) };
        Ok(outcome.despite_any(junit).despite_any(timeline))
    }

    fn keep_bad_launch(&self, job: usize, name: &str, trace: &Path, outcome: Outcome) -> Outcome {
        let Some(launch) = outcome.failed_launch().filter(|_| !self.keeps_no_launches) else {
            return outcome;
        };
        let beside = self.junit.as_ref().map_or(PathBuf::new(), |junit| junit.with_file_name(""));
        let folder = self.failures.clone().unwrap_or_else(|| beside.join("skc-failures"));
        let stem = Path::new(name).file_stem().unwrap_or_default().to_string_lossy();
        let path = folder.join(format!("{job}-{stem}-launch-{launch}.skct"));
        let cut = || {
            fs::create_dir_all(&folder)?;
            files::write(&path, |out| {
                Ok(skc::traces::extract(BufReader::new(File::open(trace)?), launch, out)?)
            })
        };
        match cut() {
            Ok(()) => outcome
                .with_text(format!("that launch alone: {}\n", path.display()))
                .with("failure_trace", path.to_string_lossy()),
            Err(failure) => outcome.despite(failure),
        }
    }
}

fn summary(names: &[String], outcomes: Vec<Outcome>) -> Outcome {
    let worst = outcomes.iter().map(Outcome::status).fold(Status::Passed, Status::or_worse);
    let first = |field| outcomes.iter().map(|outcome| outcome.get(field)).find(|value| !value.is_null());
    let findings: Vec<&Value> =
        outcomes.iter().filter_map(|outcome| outcome.get("findings").as_array()).flatten().collect();
    let failed = names.iter().zip(&outcomes).filter(|(_, outcome)| outcome.status() != Status::Passed);
    let details: Vec<String> =
        failed.map(|(name, outcome)| format!("== {name}\n{}\n", outcome.all_text())).collect();
    let device = first("device").and_then(Value::as_str);
    let text = format!(
        "{}{} of {} passed on {}\n",
        details.concat(),
        names.len() - details.len(),
        names.len(),
        device.unwrap_or("no device")
    );
    let mut outcome = Outcome::new(worst, device)
        .with("findings", findings)
        .with("first_mismatch", first("first_mismatch"));
    if worst == Status::Passed {
        outcome = outcome.with("verdict", outcomes[0].verdict());
    }
    outcome
        .with("results", Vec::from_iter(outcomes.iter().map(Outcome::json)))
        .with_text(text)
        .with_verdict_line()
}
