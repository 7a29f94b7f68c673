//! Why a program cannot run on the model.

/// The result of compiling or loading.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a program cannot run on the model. Nothing has run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The bytes are not a whole and valid SPIR-V module.
    #[error("not a valid SPIR-V module: {0}")]
    Invalid(String),
    /// The kernel needs something that the model does not have, or exceeds a limit.
    #[error("the model does not run {0}")]
    Unsupported(String),
    /// The launch does not fit the kernel.
    #[error("{0}")]
    Unfit(String),
    /// The compilers are not installed.
    #[error(
        "compiling OpenCL C needs clang and llvm-spirv of one version, 15 or newer. On Debian or Ubuntu: `apt install clang-15 llvm-spirv-15`"
    )]
    NoCompiler,
    /// The source does not compile.
    #[error("{program} does not build:\n{log}")]
    Build {
        /// The program's name.
        program: String,
        /// The compiler's messages.
        log: String,
    },
}

impl From<Error> for skc_device::Error {
    fn from(error: Error) -> Self {
        Self::Invalid(error.to_string())
    }
}

macro_rules! invalid {
    ($($message:tt)*) => { $crate::Error::Invalid(format!($($message)*)) };
}

macro_rules! unsupported {
    ($($message:tt)*) => { $crate::Error::Unsupported(format!($($message)*)) };
}
