//! What can go wrong above the device.

/// The result of a call to skc.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input is wrong, or beyond a stated limit.
    #[error("{0}")]
    Invalid(String),
    /// The drawing needs something that skc does not draw.
    #[error("{element} uses {feature}, which skc does not draw")]
    Unsupported {
        /// The feature.
        feature: &'static str,
        /// The element that uses it.
        element: String,
    },
    /// The work does not fit the block pool. The context is still usable.
    #[error("the pool of {blocks} blocks is too small: at least {needed} are needed")]
    PoolFull {
        /// The size that it is fixed at, or the largest possible.
        blocks: u32,
        /// What the failed step needed; later ones may need more.
        needed: u64,
    },
    /// The device failed, or the model found a kernel faulty.
    #[error(transparent)]
    Device(#[from] skc_device::Error),
    /// A trace could not be replayed.
    #[error(transparent)]
    Trace(#[from] skc_traces::Error),
    /// A file could not be read or written.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl From<Vec<skc_sim::Finding>> for Error {
    fn from(findings: Vec<skc_sim::Finding>) -> Self {
        Self::Device(findings.into())
    }
}

impl Error {
    pub(crate) fn invalid<T>(reason: impl Into<String>) -> Result<T> {
        Err(Self::Invalid(reason.into()))
    }
}
