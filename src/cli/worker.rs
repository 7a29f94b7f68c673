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

use crate::outcome::{Ended, Failure, Outcome, Status, note, printable};

const FIRST_JOB: &str = "SKC_WORKER_JOB";
const FOLDER: &str = "SKC_WORKER_FOLDER";
const MARK: &str = "skc-worker:";
/// Beyond a launch's own timeout: room for a slow build, or a long recording.
const PATIENCE: Duration = Duration::from_secs(600);

/// Force this before any OpenCL call: a loader may cut `OCL_ICD_FILENAMES` up in place, and a child that
/// inherited the remains would see other devices.
pub static ENVIRONMENT: LazyLock<Vec<(OsString, OsString)>> = LazyLock::new(|| std::env::vars_os().collect());

#[derive(Serialize, Deserialize)]
enum Message {
    /// What it is about to do, and the launch if it is one.
    Doing(String, Option<(u64, String)>),
    Done(Box<Outcome>),
}

fn send(message: &Message) {
    let line = serde_json::to_string(message).unwrap_or_default();
    if writeln!(std::io::stdout(), "\n{MARK}{line}").is_err() {
        // Nobody is listening any more.
        std::process::exit(Status::NoVerdict as i32);
    }
}

/// Tells the parent what to blame if this process is not heard from again.
pub fn doing(what: &str) {
    send(&Message::Doing(what.into(), None));
}

/// The same around each replayed launch, and with nothing once the replay is over.
pub fn replaying(launch: Option<(u64, &str)>) {
    let what = launch
        .map_or("the work after a replay".into(), |(launch, kernel)| format!("launch {launch} ({kernel})"));
    send(&Message::Doing(what, launch.map(|(launch, kernel)| (launch, kernel.into()))));
}

/// Runs `work` for each job in a child, and gives each outcome to `finish` here. Both also get a folder
/// that they share. After a crash or a device's failure, a new child takes the next job.
pub fn run(
    jobs: usize,
    timeout: Duration,
    mut work: impl FnMut(usize, &Path) -> Ended,
    mut finish: impl FnMut(usize, Outcome, &Path),
) -> Ended<()> {
    if let (Some(first), Some(folder)) =
        (std::env::var(FIRST_JOB).ok().and_then(|job| job.parse().ok()), std::env::var_os(FOLDER))
    {
        for job in first..jobs {
            doing("setting up");
            let outcome = work(job, &PathBuf::from(&folder)).unwrap_or_else(Outcome::from);
            let is_beyond_use = outcome.status() == Status::DeviceTrouble;
            send(&Message::Done(Box::new(outcome)));
            if is_beyond_use {
                break;
            }
        }
        std::process::exit(0);
    }
    let (folder, mut worker) = (tempfile::tempdir()?, None);
    for job in 0..jobs {
        let mut current = worker.take().map_or_else(|| Worker::start(job, folder.path()), Ok)?;
        let outcome = current.next_outcome(timeout.saturating_add(PATIENCE));
        worker = (outcome.status() != Status::DeviceTrouble).then_some(current);
        finish(job, outcome, folder.path());
    }
    Ok(())
}

/// Runs one job in a child.
pub fn run_one(timeout: Duration, mut work: impl FnMut(&Path) -> Ended) -> Ended {
    let mut only = None;
    run(1, timeout, |_, folder| work(folder), |_, outcome, _| only = Some(outcome))?;
    Ok(only.expect("every job has an outcome"))
}

struct Worker {
    child: Child,
    messages: Receiver<Message>,
}

impl Worker {
    fn start(job: usize, folder: &Path) -> Ended<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        command.env_clear().envs(ENVIRONMENT.clone());
        command.args(std::env::args_os().skip(1)).env(FIRST_JOB, job.to_string()).env(FOLDER, folder);
        let (mut child, (sender, messages)) = (command.stdout(Stdio::piped()).spawn()?, mpsc::channel());
        let lines = child
            .stdout
            .take()
            .into_iter()
            .flat_map(|out| BufReader::new(out).split(b'\n').map_while(Result::ok));
        std::thread::spawn(move || {
            for line in lines.filter(|line| !line.is_empty()) {
                match line.strip_prefix(MARK.as_bytes()).and_then(|json| serde_json::from_slice(json).ok()) {
                    Some(message) => _ = sender.send(message),
                    None => note(&String::from_utf8_lossy(&line)),
                }
            }
        });
        Ok(Self { child, messages })
    }

    fn next_outcome(&mut self, patience: Duration) -> Outcome {
        let (mut what, mut launch) = ("starting".to_string(), None);
        // It hides itself unless standard error is a terminal.
        let spinner = indicatif::ProgressBar::new_spinner().with_finish(indicatif::ProgressFinish::AndClear);
        spinner.enable_steady_tick(Duration::from_millis(100));
        let outcome = loop {
            let fate = match self.messages.recv_timeout(patience) {
                Ok(Message::Doing(now, at)) => {
                    spinner.set_message(printable(&now));
                    (what, launch) = (now, at);
                    continue;
                }
                Ok(Message::Done(outcome)) => break *outcome,
                Err(RecvTimeoutError::Timeout) => "hung".into(),
                Err(RecvTimeoutError::Disconnected) => {
                    self.child.wait().map_or("crashed".into(), |status| format!("crashed ({status})"))
                }
            };
            break Failure::new(Status::DeviceTrouble, format!("the driver {fate} in {what}")).into();
        };
        match launch
            .filter(|_| outcome.status() == Status::DeviceTrouble || outcome.get("findings")[0].is_object())
        {
            Some((launch, kernel)) => {
                outcome.with("failed_launch", serde_json::json!({ "launch": launch, "kernel": kernel }))
            }
            None => outcome,
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // It has said all that matters, and a runtime with a spinning kernel may never let it exit.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
