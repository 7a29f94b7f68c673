//! What can go wrong on a device.

use std::time::Duration;

use skc_sim::Finding;

/// A device's result.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a device call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The caller asked for something impossible.
    #[error("{0}")]
    Invalid(String),
    /// The model found a kernel faulty.
    #[error("{}", .0.iter().map(Finding::to_string).collect::<Vec<_>>().join("\n\n"))]
    Findings(Vec<Finding>),
    /// There is no such device, or it lacks something that the work needs.
    #[error("{0}")]
    Unavailable(String),
    /// An OpenCL call failed.
    #[error("{call} failed with {error}")]
    Call {
        /// The function, or the command that failed on its queue.
        call: String,
        /// OpenCL's name for the error.
        error: String,
    },
    /// An OpenCL program did not compile.
    #[error("{program} does not build:\n{log}")]
    Build {
        /// The program's name.
        program: String,
        /// The compiler's messages.
        log: String,
    },
    /// A command did not finish in time. The device cannot be used any more.
    #[error("{command} did not finish within {timeout:?}")]
    Hung {
        /// The command.
        command: String,
        /// How long it was given.
        timeout: Duration,
    },
    /// A recorder could not write its trace.
    #[error("cannot write the trace: {0}")]
    Recording(#[from] std::io::Error),
}

impl From<Vec<Finding>> for Error {
    fn from(findings: Vec<Finding>) -> Self {
        Self::Findings(findings)
    }
}

impl From<skc_sim::Error> for Error {
    fn from(error: skc_sim::Error) -> Self {
        match error {
            skc_sim::Error::Findings(findings) => Self::Findings(findings),
            refused => Self::Invalid(refused.to_string()),
        }
    }
}
