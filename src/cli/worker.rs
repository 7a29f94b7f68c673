//! Device work in a child process, so that a driver which crashes or hangs takes only that with it.
//!
//! The child is this command again, told by the environment which job to start at. It reports on its
//! standard output, in marked lines, because kernels may print there too.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::failure::{Ended, Failure};
use crate::outcome::{Outcome, Status};
use crate::progress::{self, Progress};
use crate::scratch;

const FIRST_JOB: &str = "SKC_WORKER_JOB";
const FOLDER: &str = "SKC_WORKER_FOLDER";
const MARK: &str = "skc-worker:";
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

#[derive(Serialize, Deserialize)]
enum Message {
    Progress(Progress),
    Done(Box<Outcome>),
    /// Whatever else came on standard output.
    #[serde(skip)]
    Printed(Vec<u8>),
}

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

/// A CPU runtime leaves what kernels print in the C library's buffer.
#[allow(unsafe_code, reason = "Rust has no other way to that buffer")]
pub fn flush_printf() {
    // SAFETY: a null stream stands for all of them.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}

fn send(message: &Message) {
    let line = format!("{MARK}{}\n", serde_json::to_string(message).unwrap_or_default());
    if std::io::stdout().write_all(line.as_bytes()).is_err() {
        // Nobody is listening any more.
        std::process::exit(Status::NoVerdict as i32);
    }
}

/// What a line holds: what was printed, and then perhaps a message.
fn receive(mut line: Vec<u8>) -> impl Iterator<Item = Message> {
    let mut marks = line.windows(MARK.len()).enumerate().filter(|(_, text)| *text == MARK.as_bytes());
    let found = marks.find_map(|(at, _)| Some((at, serde_json::from_slice(&line[at + MARK.len()..]).ok()?)));
    let (end, message) = found.unzip();
    line.truncate(end.unwrap_or(line.len()));
    (!line.is_empty()).then_some(Message::Printed(line)).into_iter().chain(message)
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
        for job in *first..jobs {
            progress::doing("setting up");
            let outcome = work(job, folder).unwrap_or_else(Outcome::from);
            let is_beyond_use = outcome.status() == Status::DeviceTrouble;
            flush_printf();
            send(&Message::Done(Box::new(outcome)));
            if is_beyond_use {
                break;
            }
        }
        std::process::exit(0);
    }
    let (folder, mut worker) = (scratch::folder()?, None);
    for job in 0..jobs {
        progress::count(job as u64, jobs as u64);
        let mut current = worker.take().map_or_else(|| Worker::start(job, folder.path()), Ok)?;
        let outcome = current.next_outcome(timeout.saturating_add(PATIENCE), printed, jobs == 1);
        scratch::yield_to_signals();
        worker = (outcome.status() != Status::DeviceTrouble && !current.has_ended).then_some(current);
        finish(job, outcome, folder.path());
    }
    Ok(())
}

/// Runs one job in a child.
pub fn run_one(timeout: Duration, printed: Printed, mut work: impl FnMut(&Path) -> Ended) -> Ended {
    let mut only = None;
    run(1, timeout, printed, |_, folder| work(folder), |_, outcome, _| only = Some(outcome))?;
    Ok(only.expect("every job has an outcome"))
}

struct Worker {
    child: Child,
    messages: Receiver<Message>,
    has_ended: bool,
}

impl Worker {
    fn start(job: usize, folder: &Path) -> Ended<Self> {
        let mut command = Command::new(std::env::current_exe()?);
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
                outcome.with("failed_launch", serde_json::json!({ "launch": launch, "kernel": kernel }))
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
