//! Why a launch did not pass.

use crate::Finding;

/// Why a launch did not pass.
#[derive(thiserror::Error)]
pub enum Error {
    /// The launch does not fit the kernel or the machine. Nothing ran.
    #[error("cannot launch {kernel}: {reason}")]
    Refused {
        /// The kernel's name.
        kernel: &'static str,
        /// What is wrong.
        reason: String,
    },
    /// A pool's declaration makes no sense.
    #[error("cannot declare the pool: {0}")]
    BadPool(&'static str),
    /// The kernel is faulty.
    #[error("{}", .0.iter().map(Finding::to_string).collect::<Vec<_>>().join("\n\n"))]
    Findings(Vec<Finding>),
}

impl From<Vec<Finding>> for Error {
    fn from(findings: Vec<Finding>) -> Self {
        Self::Findings(findings)
    }
}

/// The report itself, so that `unwrap` in a test prints something to read.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "\n{self}")
    }
}
