//! Why a command stopped early, and whose fault that is.

use std::path::Path;

use skc::{Error, device, traces};

use crate::findings;
use crate::outcome::{Outcome, Status};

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

    /// For bad usage or input.
    pub fn refusal(message: impl Into<String>) -> Self {
        Self::new(Status::NoVerdict, message)
    }

    pub fn status(&self) -> Status {
        self.status
    }

    pub fn message(&self) -> &str {
        &self.message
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
        let failure = Self::refusal(error.to_string());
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
            return Self::new(status, None).with("error", &message).despite(Failure::new(status, message));
        }
        let (text, json) = findings::report(findings);
        let repeat = findings::command_line(repeat);
        let outcome = Self::new(status, Some("model")).with("findings", json).with("repeat", &repeat);
        outcome.with_text(format!("{text}found {message}; to repeat it:\n  {repeat}\n")).with_verdict_line()
    }
}
