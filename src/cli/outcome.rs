//! How a command ends: its text, its JSON and its exit status.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use serde::Serialize;
use serde_json::{Value, json};
use skc::traces::Verdict;
use skc::{Error, device, traces};

use crate::findings;

#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    Passed = 0,
    Failed = 1,
    NoVerdict = 2,
    DeviceTrouble = 3,
}

impl From<Verdict> for Status {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Pass => Self::Passed,
            Verdict::Fail => Self::Failed,
            Verdict::Inconclusive => Self::NoVerdict,
        }
    }
}

pub struct Outcome {
    status: Status,
    json: Value,
    text: String,
    /// For standard error, with or without JSON.
    message: String,
}

impl Outcome {
    pub fn new(status: impl Into<Status>, device: Option<&str>) -> Self {
        let status = status.into();
        let verdict = ["pass", "fail", "inconclusive", "inconclusive"][status as usize];
        let json = json!({ "verdict": verdict, "device": device, "findings": [], "first_mismatch": null });
        Self { status, ..Self::plain(json) }
    }

    /// For a command that checks nothing.
    pub fn plain(json: Value) -> Self {
        Self { status: Status::Passed, json, text: String::new(), message: String::new() }
    }

    pub fn with(mut self, field: &str, value: impl Serialize) -> Self {
        self.json[field] = json!(value);
        self
    }

    /// Appends to the text.
    pub fn with_text(self, text: String) -> Self {
        Self { text: self.text + &text, ..self }
    }

    /// Ends the text with the verdict.
    pub fn with_verdict_line(mut self) -> Self {
        self.text += &format!("verdict: {}\n", self.json["verdict"].as_str().unwrap_or_default());
        self
    }

    pub fn print(self, as_json: bool) -> ExitCode {
        let text = if as_json { format!("{}\n", self.json) } else { printable(&self.text) };
        if !self.message.is_empty() {
            note(&self.message);
        }
        let mut out = io::stdout().lock();
        match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                note(&format!("error: cannot write the result: {error}"));
                ExitCode::from(Status::NoVerdict as u8)
            }
            _ => ExitCode::from(self.status as u8),
        }
    }
}

/// A line on standard error. There is nowhere to report that it failed.
pub fn note(message: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(message));
}

/// Names from files stay text on a terminal.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}")
}

/// Why a command stopped early.
pub struct Failure {
    status: Status,
    message: String,
    findings: Vec<skc::sim::Finding>,
    /// The arguments that repeat it, if not the command's own.
    repeat: Option<Vec<String>>,
}

pub type Ended<T = Outcome> = Result<T, Failure>;

impl Failure {
    pub fn new(status: Status, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), findings: Vec::new(), repeat: None }
    }

    /// Gives the command line that repeats the failure, and what it ran under.
    pub fn repeated_by(self, arguments: Vec<String>, schedule: skc::sim::Schedule) -> Self {
        let message = if self.findings.is_empty() {
            format!("{}, under {schedule}", self.message)
        } else {
            format!("under {schedule}")
        };
        Self { message, repeat: Some(arguments), ..self }
    }

    /// Names the file that a failure is about.
    pub fn about(path: &Path, error: impl Into<Error>) -> Self {
        let failure = Self::from(error);
        Self { message: format!("{}: {}", path.display(), failure.message), ..failure }
    }
}

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        let error = error.into();
        let failure = Self::new(Status::NoVerdict, error.to_string());
        let (Error::Device(source) | Error::Trace(traces::Error::Device { source, .. })) = error else {
            return failure;
        };
        let is_ours = |name: &str| {
            skc::kernels::all().iter().any(|kernel| kernel.program.name == name) || name == "changes.cl"
        };
        match source {
            device::Error::Findings(findings) => {
                Self { status: Status::Failed, findings, message: "on the model".into(), ..failure }
            }
            device::Error::Invalid(_) | device::Error::Recording(_) => failure,
            // A user's program that does not build is bad input; one of ours is the device's failure.
            device::Error::Build { program, .. } if !is_ours(&program) => failure,
            _ => Self { status: Status::DeviceTrouble, ..failure },
        }
    }
}

impl From<Failure> for Outcome {
    fn from(Failure { status, message, findings, repeat }: Failure) -> Self {
        if findings.is_empty() {
            return Self {
                message: format!("error: {message}"),
                ..Self::new(status, None).with("error", &message)
            };
        }
        let (text, json) = findings::report(findings);
        let repeat = findings::command_line(repeat);
        let outcome = Self::new(status, Some("model")).with("findings", json).with("repeat", &repeat);
        outcome.with_text(format!("{text}found {message}; to repeat it:\n  {repeat}\n")).with_verdict_line()
    }
}
