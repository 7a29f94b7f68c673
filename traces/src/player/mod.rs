//! Replaying a trace, launch by launch, each from the recorded state.

mod launch;

use std::collections::BTreeSet;
use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use serde::Serialize;
use skc_device::{Auditor, Descriptor, Device, Difference, Outcome, Violation};

use crate::stage::Stage;
use crate::{Catalog, Cursor, InvariantReport, KernelReport, Mirror, Mismatch, Record, Report, Result};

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

/// Which launches run on the device, counted from 0. The others only supply their recorded effects.
#[derive(Clone, Debug)]
pub enum Launches {
    /// Those in a range.
    Range(Range<u64>),
    /// Those with these numbers.
    Numbers(BTreeSet<u64>),
    /// Those of the kernel with this name.
    Kernel(String),
}

impl Launches {
    /// Every launch.
    pub const ALL: Self = Self::Range(0..u64::MAX);

    fn contains(&self, number: u64, kernel: &str) -> bool {
        match self {
            Self::Range(range) => range.contains(&number),
            Self::Numbers(numbers) => numbers.contains(&number),
            Self::Kernel(name) => name == kernel,
        }
    }
}

/// How to replay.
#[derive(Clone, Debug)]
pub struct Options {
    /// Free or pinned.
    pub mode: Mode,
    /// The launches to run.
    pub launches: Launches,
    /// Stop at the first mismatch.
    pub stop_early: bool,
    /// The device's floats need not be the model's, so kernels with a relaxed rule are judged by that.
    /// Nothing is pinned.
    pub relaxed: bool,
    /// Told each launch's number and kernel before it runs, and nothing at the end.
    pub progress: fn(Option<(u64, &str)>),
}

impl Default for Options {
    fn default() -> Self {
        Self {
            mode: Mode::Free,
            launches: Launches::ALL,
            stop_early: false,
            relaxed: false,
            progress: |_| (),
        }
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
    let mut cursor = Cursor::new(trace)?;
    let log = Log {
        auditor,
        lost_track: false,
        launch: 0,
        kernel: String::new(),
        violations: Vec::new(),
        first: None,
    };
    let mut player = Player {
        stage: Stage::new(device)?,
        catalog,
        options,
        kernels: Vec::new(),
        log,
        timings: Vec::new(),
    };
    while !player.has_stopped()
        && let Some(record) = cursor.advance()?
    {
        player.play(record, &cursor)?;
    }
    if cursor.is_complete() {
        player.sweep(cursor.memory(), None);
    }
    (options.progress)(None);
    player.finish(cursor.verify_rest()?)
}

/// Between launches the stage holds the recorded state.
struct Player<'a, 'b> {
    stage: Stage<'a>,
    catalog: &'a Catalog,
    options: &'a Options,
    kernels: Vec<(Arc<Descriptor>, KernelReport)>,
    log: Log<'b>,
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

    fn locate(&self, outcome: Option<&Outcome>, difference: Difference) -> Mismatch {
        let field = self
            .auditor
            .as_ref()
            .and_then(|auditor| auditor.field(outcome, &difference.buffer, difference.word));
        Mismatch::new(self.launch, &self.kernel, difference, field)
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
    fn has_stopped(&self) -> bool {
        self.options.stop_early && self.log.first.is_some()
    }

    fn play(&mut self, record: Record, cursor: &Cursor<impl Read>) -> Result<()> {
        let layout_version = cursor.preamble().layout_version;
        match record {
            // The auditor reads today's layouts.
            Record::Preamble(_) => self.log.lost_track = layout_version != self.catalog.layout_version,
            Record::Kernel(..) => {
                let (kernel, origin) = self.catalog.resolve(
                    &cursor.kernels()[self.kernels.len()],
                    layout_version,
                    &*self.stage.device,
                )?;
                let report = KernelReport::new(kernel.name(), origin);
                self.kernels.push((kernel, report));
            }
            Record::Launch(launch) => self.launch(cursor.launches() - 1, launch, cursor.memory())?,
            Record::Checkpoint(label) => self.sweep(cursor.memory(), Some(&label)),
            record => self.stage.follow(record)?,
        }
        Ok(())
    }

    fn sweep(&mut self, recorded: &Mirror, label: Option<&str>) {
        if let Some(violation) = self.log.audit(|auditor| auditor.sweep(recorded, label)) {
            let mismatch = self.log.recording_violated(None, violation);
            self.log.first.get_or_insert(mismatch);
        }
    }

    fn finish(self, complete: bool) -> Result<Report> {
        let has_stopped = self.has_stopped();
        let kernels: Vec<_> = self
            .kernels
            .into_iter()
            .map(|(_, report)| report)
            .filter(|report| report.launches() > 0)
            .collect();
        self.catalog.refuse_unused("replayed launch", |name| {
            has_stopped || kernels.iter().any(|report| report.kernel == name)
        })?;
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
