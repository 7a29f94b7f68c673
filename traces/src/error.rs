//! Why a trace could not be read or replayed.

/// The result of reading or replaying.
pub type Result<T> = std::result::Result<T, Error>;

/// A failure that leaves no verdict.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file could not be read.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// It does not start as a trace does.
    #[error("this is not an skc trace")]
    NotATrace,
    /// It was written by a release with another format.
    #[error("the trace has format version {0}, and this release reads version {current}", current = crate::FORMAT_VERSION)]
    UnknownVersion(u32),
    /// Its bytes have changed, or its records contradict each other.
    #[error("the trace is damaged at byte {offset}: {reason}")]
    Damaged {
        /// The start of the frame at fault.
        offset: u64,
        /// What is wrong there.
        reason: String,
    },
    /// It cannot be replayed as asked.
    #[error("{0}")]
    Refused(String),
    /// The device failed.
    #[error("{}{source}", .launch.map_or(String::new(), |launch| format!("launch {launch}: ")))]
    Device {
        /// The launch that was being replayed.
        launch: Option<u64>,
        /// The failure.
        source: skc_device::Error,
    },
}

impl From<skc_device::Error> for Error {
    fn from(source: skc_device::Error) -> Self {
        Self::Device { launch: None, source }
    }
}
