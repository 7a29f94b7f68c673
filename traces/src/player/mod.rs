//! Replaying a trace, launch by launch, each from the recorded state.

mod launch;
mod stage;

use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use serde::Serialize;
use skc_device::{Auditor, Command, Descriptor, Device, Difference, Outcome, Program, Violation};

use crate::{Catalog, Error, InvariantReport, KernelReport, Mismatch, Reader, Record, Report, Result};
use stage::Stage;

/// What a device must reproduce.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// It orders its own atomics, and must give the same meaning.
    #[default]
    Free,
    /// Its atomics return the recorded values, and it must give the same bytes.
    Pinned,
}

/// How to replay.
#[derive(Clone, Debug)]
pub struct Options {
    /// Free or pinned.
    pub mode: Mode,
    /// The launches to run on the device, counted from 0. The others only supply their recorded effects.
    pub launches: Range<u64>,
    /// The device's floats need not be the model's, so kernels with a relaxed rule are judged by that.
    /// Nothing is pinned.
    pub relaxed: bool,
    /// Told each launch's number and kernel before it runs, and nothing at the end.
    pub progress: fn(Option<(u64, &str)>),
}

impl Default for Options {
    fn default() -> Self {
        Self { mode: Mode::Free, launches: 0..u64::MAX, relaxed: false, progress: |_| () }
    }
}

/// Replays a trace on a device, and checks the auditor's invariants on the device's own results.
pub fn replay(
    trace: impl Read,
    device: &mut dyn Device,
    catalog: &Catalog,
    auditor: Option<&mut dyn Auditor>,
    options: &Options,
) -> Result<Report> {
    let mut reader = Reader::new(trace)?;
    let mut player = Player {
        stage: Stage::new(device)?,
        catalog,
        options,
        layout_version: catalog.layout_version,
        programs: Vec::new(),
        kernels: Vec::new(),
        log: Log {
            auditor,
            lost_track: false,
            launch: 0,
            kernel: String::new(),
            violations: Vec::new(),
            first: None,
        },
        launches: 0,
        timings: Vec::new(),
    };
    while let Some(record) = reader.next() {
        player.play(record?).map_err(|fault| match fault {
            Fault::Nonsense(reason) => reader.damaged(reason),
            Fault::Error(error) => error,
        })?;
    }
    if reader.is_complete() {
        player.sweep(None);
    }
    (options.progress)(None);
    player.finish(reader.is_complete())
}

/// Why a record could not be played.
enum Fault {
    /// It contradicts the records before it.
    Nonsense(String),
    Error(Error),
}

impl<E: Into<Error>> From<E> for Fault {
    fn from(error: E) -> Self {
        Self::Error(error.into())
    }
}

type Played<T = ()> = std::result::Result<T, Fault>;

struct Player<'a, 'b> {
    stage: Stage<'a>,
    catalog: &'a Catalog,
    options: &'a Options,
    layout_version: u32,
    programs: Vec<Arc<Program>>,
    kernels: Vec<(Arc<Descriptor>, KernelReport)>,
    log: Log<'b>,
    launches: u64,
    timings: Vec<(u64, String, f64)>,
}

/// The auditor, and what has gone wrong so far.
struct Log<'a> {
    auditor: Option<&'a mut dyn Auditor>,
    /// The recording itself broke an invariant, so the auditor's state means nothing any more.
    lost_track: bool,
    launch: u64,
    kernel: String,
    violations: Vec<(&'static str, Mismatch)>,
    first: Option<Mismatch>,
}

impl Log<'_> {
    fn audit(
        &mut self,
        check: impl FnOnce(&mut dyn Auditor) -> std::result::Result<(), Violation>,
    ) -> Option<Violation> {
        self.auditor.as_deref_mut().filter(|_| !self.lost_track).and_then(|auditor| check(auditor).err())
    }

    fn locate(&self, outcome: Option<&Outcome>, Difference { buffer, word, detail }: Difference) -> Mismatch {
        let field = self.auditor.as_ref().and_then(|auditor| auditor.field(outcome, &buffer, word));
        let field = field.unwrap_or_else(|| format!("word {word}"));
        Mismatch {
            launch: self.launch,
            kernel: self.kernel.clone(),
            buffer,
            word: word as i64,
            field,
            detail,
        }
    }

    fn violated(&mut self, outcome: Option<&Outcome>, violation: Violation) -> Mismatch {
        let mismatch = self.locate(outcome, violation.difference);
        if self.violations.iter().all(|(invariant, _)| *invariant != violation.invariant) {
            self.violations.push((violation.invariant, mismatch.clone()));
        }
        mismatch
    }

    fn recording_violated(&mut self, outcome: Option<&Outcome>, mut violation: Violation) -> Mismatch {
        self.lost_track = true;
        violation.difference.detail += " (in the recording)";
        self.violated(outcome, violation)
    }
}

impl Player<'_, '_> {
    fn play(&mut self, record: Record) -> Played {
        match record {
            Record::Preamble(preamble) => {
                self.layout_version = preamble.layout_version;
                // The auditor reads today's layouts.
                self.log.lost_track = self.layout_version != self.catalog.layout_version;
            }
            Record::Program(program) => self.programs.push(Arc::new(program)),
            Record::Kernel(signature, program) => {
                let program = self
                    .programs
                    .get(program as usize)
                    .ok_or(Fault::Nonsense("an unknown program".into()))?;
                let (kernel, origin) = self.catalog.resolve(signature, program, self.layout_version)?;
                let report = KernelReport::new(kernel.name(), origin);
                self.kernels.push((kernel, report));
            }
            Record::CreateBuffer(buffer, name) => self.stage.create(buffer, &name)?,
            Record::ReleaseBuffer(buffer) => self.stage.release(buffer)?,
            Record::Write(buffer, words) => self.stage.transfer(Command::Write { buffer, patch: words.0 })?,
            Record::Fill(buffer, run, value) => {
                self.stage.transfer(Command::Fill { buffer, offset: run.start, len: run.len, value })?;
            }
            Record::Copy(from, run, to, offset) => {
                self.stage.transfer(Command::Copy {
                    from: (from, run.start),
                    to: (to, offset),
                    len: run.len,
                })?;
            }
            Record::Launch(launch) => {
                self.launch(launch)?;
                self.launches += 1;
            }
            Record::Checkpoint(label) => self.sweep(Some(&label)),
            Record::Index(_) => {}
        }
        Ok(())
    }

    fn sweep(&mut self, label: Option<&str>) {
        if let Some(violation) = self.log.audit(|auditor| auditor.sweep(&self.stage.expected, label)) {
            let mismatch = self.log.recording_violated(None, violation);
            self.log.first.get_or_insert(mismatch);
        }
    }

    fn finish(self, complete: bool) -> Result<Report> {
        let kernels: Vec<_> = self
            .kernels
            .into_iter()
            .map(|(_, report)| report)
            .filter(|report| report.launches() > 0)
            .collect();
        let is_used = |name: &String| kernels.iter().any(|report| report.kernel == *name);
        if let Some((name, _)) = self.catalog.stand_ins.iter().find(|(name, _)| !is_used(name)) {
            return Err(Error::Refused(format!(
                "no replayed launch uses {name}, so its stand-in would not be tested"
            )));
        }
        self.stage.clear()?;
        let Log { auditor, violations, first, .. } = self.log;
        let invariants =
            auditor.map(|auditor| auditor.tallies()).unwrap_or_default().into_iter().map(|tally| {
                let violation = violations.iter().find(|(invariant, _)| *invariant == tally.invariant);
                InvariantReport { violation: violation.map(|(_, mismatch)| mismatch.clone()), tally }
            });
        Ok(Report {
            mode: self.options.mode,
            relaxed: self.options.relaxed,
            timings: self.timings,
            complete,
            kernels,
            invariants: invariants.collect(),
            first_mismatch: first,
        })
    }
}
