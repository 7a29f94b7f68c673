//! Device work in a child process, so that a driver which crashes or hangs takes only that with it.
//!
//! The child is this command again, told by the environment which job to start at.

mod messages;

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::failure::{Ended, Failure};
use crate::outcome::{Outcome, Status};
use crate::progress::{self, Progress};
use crate::scratch;
pub use messages::flush_printf;
use messages::{Message, receive, send};

const FIRST_JOB: &str = "SKC_WORKER_JOB";
const FOLDER: &str = "SKC_WORKER_FOLDER";
/// The lines that a worker may be ahead of its parent.
const BACKLOG: usize = 1024;
/// Beyond a launch's own timeout: room for a slow build, or a long recording.
const PATIENCE: Duration = Duration::from_secs(600);

/// Force this before any OpenCL call: a loader may cut `OCL_ICD_FILENAMES` up in place, and a child that
/// inherited the remains would see other devices.
pub static ENVIRONMENT: LazyLock<Vec<(OsString, OsString)>> = LazyLock::new(|| std::env::vars_os().collect());

/// In a worker: its first job, and the folder that it shares with its parent.
static ASSIGNMENT: LazyLock<Option<(usize, PathBuf)>> =
    LazyLock::new(|| Some((std::env::var(FIRST_JOB).ok()?.parse().ok()?, std::env::var_os(FOLDER)?.into())));

/// What becomes of the rest of a worker's standard output.
#[derive(Clone, Copy, PartialEq)]
pub enum Printed {
    AsOutput,
    AsNotes,
}

pub fn is_worker() -> bool {
    ASSIGNMENT.is_some()
}

pub fn report(progress: Progress) {
    send(&Message::Progress(progress));
}

/// Runs `work` for each job in a child, and gives each outcome to `finish` here. Both also get a folder
/// that they share. After a crash or a device's failure, a new child takes the next job.
pub fn run(
    jobs: usize,
    timeout: Duration,
    printed: Printed,
    mut work: impl FnMut(usize, &Path) -> Ended,
    mut finish: impl FnMut(usize, Outcome, &Path),
) -> Ended<()> {
    if let Some((first, folder)) = &*ASSIGNMENT {
        serve((*first..jobs).map(|job| {
            progress::doing("setting up");
            work(job, folder)
        }));
    }
    let mut crew = Crew::new(timeout, printed)?;
    for job in 0..jobs {
        progress::count(job as u64, jobs as u64);
        let outcome = crew.next(job, None, jobs == 1)?;
        finish(job, outcome, crew.folder());
    }
    Ok(())
}

/// In a worker, this answers whatever [`Crew::ask`] asks, and never returns.
pub fn answer<Q: DeserializeOwned>(mut work: impl FnMut(Q, &Path) -> Ended) {
    if let Some((_, folder)) = &*ASSIGNMENT {
        let questions = serde_json::Deserializer::from_reader(std::io::stdin()).into_iter();
        serve(questions.map_while(Result::ok).map(|question| work(question, folder)));
    }
}

fn serve(results: impl Iterator<Item = Ended>) -> ! {
    for outcome in results.map(|result| result.unwrap_or_else(Outcome::from)) {
        let is_beyond_use = outcome.status() == Status::DeviceTrouble;
        flush_printf();
        send(&Message::Done(Box::new(outcome)));
        if is_beyond_use {
            break;
        }
    }
    std::process::exit(0)
}

/// Runs one job in a child.
pub fn run_one(timeout: Duration, printed: Printed, work: impl Fn() -> Ended) -> Ended {
    let mut only = None;
    run(1, timeout, printed, |_, _| work(), |_, outcome, _| only = Some(outcome))?;
    Ok(only.expect("every job has an outcome"))
}

/// One worker after another, and the folder that they share with this process.
pub struct Crew {
    worker: Option<Worker>,
    folder: TempDir,
    patience: Duration,
    printed: Printed,
}

impl Crew {
    pub fn new(timeout: Duration, printed: Printed) -> Ended<Self> {
        Ok(Self {
            worker: None,
            folder: scratch::folder()?,
            patience: timeout.saturating_add(PATIENCE),
            printed,
        })
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// For work that is not known in advance.
    pub fn ask(&mut self, question: impl Serialize) -> std::io::Result<Outcome> {
        self.next(0, Some(json!(question)), true)
    }

    fn next(&mut self, job: usize, question: Option<Value>, shows_counts: bool) -> std::io::Result<Outcome> {
        let start = || Worker::start(job, self.folder.path(), question.is_some());
        let mut worker = self.worker.take().map_or_else(start, Ok)?;
        if let Some((question, input)) = question.zip(worker.child.stdin.as_mut()) {
            // If the worker has gone, its silence tells.
            let _ = writeln!(input, "{question}");
        }
        let outcome = worker.next_outcome(self.patience, self.printed, shows_counts);
        scratch::yield_to_signals();
        self.worker = (outcome.status() != Status::DeviceTrouble && !worker.has_ended).then_some(worker);
        Ok(outcome)
    }
}

struct Worker {
    child: Child,
    messages: Receiver<Message>,
    has_ended: bool,
}

impl Worker {
    fn start(job: usize, folder: &Path, is_asked: bool) -> std::io::Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        command.stdin(if is_asked { Stdio::piped() } else { Stdio::inherit() });
        command.env_clear().envs(ENVIRONMENT.clone());
        command.args(std::env::args_os().skip(1)).env(FIRST_JOB, job.to_string()).env(FOLDER, folder);
        let (mut child, (sender, messages)) =
            (command.stdout(Stdio::piped()).spawn()?, mpsc::sync_channel(BACKLOG));
        let mut out = BufReader::new(child.stdout.take().expect("it is piped"));
        let lines = std::iter::from_fn(move || {
            let mut line = Vec::new();
            (out.read_until(b'\n', &mut line).ok()? > 0).then_some(line)
        });
        std::thread::spawn(move || {
            lines.flat_map(receive).try_for_each(|message| sender.send(message)).is_ok()
        });
        Ok(Self { child, messages, has_ended: false })
    }

    fn next_outcome(&mut self, patience: Duration, printed: Printed, shows_counts: bool) -> Outcome {
        let (mut what, mut launch, mut written) = ("starting".to_string(), None, Ok(()));
        let outcome = loop {
            match self.messages.recv_timeout(patience) {
                Ok(Message::Progress(Progress::Count(..))) if !shows_counts => {}
                Ok(Message::Progress(progress)) => {
                    if let Progress::Doing(now, at) = &progress {
                        (what, launch) = (now.clone(), at.clone());
                    }
                    progress.show();
                }
                Ok(Message::Printed(bytes)) if printed == Printed::AsOutput => {
                    written = written.and_then(|()| progress::print(&bytes))
                }
                Ok(Message::Printed(bytes)) => progress::note(String::from_utf8_lossy(&bytes).trim_end()),
                Ok(Message::Done(outcome)) => break *outcome,
                Err(silence) => break self.blame(silence, &what).into(),
            }
        };
        let outcome = outcome.despite_any(written.map_err(Failure::from));
        match launch
            .filter(|_| outcome.status() == Status::DeviceTrouble || outcome.get("findings")[0].is_object())
        {
            Some((launch, kernel)) => {
                outcome.with("failed_launch", json!({ "launch": launch, "kernel": kernel }))
            }
            None => outcome,
        }
    }

    fn blame(&mut self, silence: RecvTimeoutError, what: &str) -> Failure {
        self.has_ended = true;
        let fate = match (silence == RecvTimeoutError::Disconnected).then(|| self.child.wait()) {
            None => "hung".into(),
            Some(Ok(status)) if status.code() == Some(Status::NoVerdict as i32) => {
                return Failure::refusal(format!("out of memory in {what}"));
            }
            Some(status) => status.map_or("crashed".into(), |status| format!("crashed ({status})")),
        };
        Failure::new(Status::DeviceTrouble, format!("the driver {fate} in {what}"))
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // It has said all that matters, and a runtime with a spinning kernel may never let it exit.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
