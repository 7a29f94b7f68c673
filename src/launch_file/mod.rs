//! One launch with all its inputs: from JSON, an Oclgrind `.sim` file, or a capture of the OpenCL Intercept Layer.

mod capture;
mod compare;
mod dump;
mod json;
mod oclgrind;
mod run;
mod settings;
pub mod source;
mod user;

use std::path::Path;
use std::sync::Arc;

use serde::Serialize;
use skc_device::{Descriptor, Grid, Outcome, Value};

use crate::{Error, Result};
pub use dump::Dump;
pub(crate) use json::Stored;
pub use run::Ran;
pub use settings::Settings;

/// How to build a user's kernel. Each wins over the launch's [`Settings`].
#[derive(Clone, Debug, Default)]
pub struct Build {
    /// OpenCL's build options.
    pub options: Option<String>,
    /// Lanes in a subgroup, for a kernel that requires no number.
    pub subgroup_size: Option<u32>,
}

/// The kinds of launch file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// `.json` or `.json.gz`
    Json,
    /// `.sim`
    Oclgrind,
    /// A folder.
    Capture,
}

impl Format {
    /// The kind at a path, if it is a launch at all.
    pub fn of(path: &Path) -> Option<Self> {
        let name = path.to_string_lossy().to_lowercase();
        let endings = [(".json", Self::Json), (".json.gz", Self::Json), (".sim", Self::Oclgrind)];
        let by_name =
            || endings.into_iter().find(|(ending, _)| name.ends_with(ending)).map(|(_, format)| format);
        path.is_dir().then_some(Self::Capture).or_else(by_name)
    }
}

/// How a buffer starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Start {
    /// With its words.
    Given,
    /// With those of its words that are not [`UNWRITTEN`](skc_device::UNWRITTEN).
    Marked,
    /// It is the buffer of this earlier argument.
    Same(usize),
}

/// An argument, before or after a launch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Argument {
    /// A buffer's words.
    Buffer(Vec<u32>),
    /// A scalar.
    Scalar(u32),
}

impl Argument {
    /// A buffer's words; none for a scalar.
    pub fn words(&self) -> &[u32] {
        if let Self::Buffer(words) = self { words } else { &[] }
    }
}

/// A launch with all its inputs, and perhaps its expected results.
#[derive(Clone, Debug)]
pub struct LaunchFile {
    /// The kernel.
    pub kernel: Arc<Descriptor>,
    /// Its range.
    pub grid: Grid,
    /// The file's name for each argument.
    pub names: Vec<String>,
    /// The arguments, in the kernel's order.
    pub before: Vec<Argument>,
    /// What they should be afterwards.
    pub expected: Option<Vec<Argument>>,
    /// The arguments that the file asks to see.
    pub dumps: Vec<Dump>,
    /// What the TOML file beside it says.
    pub settings: Settings,
    starts: Vec<Start>,
}

impl LaunchFile {
    /// Reads a launch of any [`Format`], and compiles its kernel if it has its own.
    pub fn open(path: &Path, build: &Build) -> Result<Self> {
        let launch = match Format::of(path).unwrap_or(Format::Json) {
            Format::Json if build.options.is_some() || build.subgroup_size.is_some() => {
                return Error::invalid("build options and a subgroup size are for .sim files and captures");
            }
            Format::Json => return Self::read(&crate::text::bytes_of(path)?),
            Format::Oclgrind => oclgrind::read(path, build)?,
            Format::Capture => capture::read(path, build)?,
        };
        // Whatever the model cannot run is refused now.
        skc_spirv::source(&launch.kernel).map(|_| launch).map_err(Into::into)
    }

    /// Arguments as the kernel's rules and invariants see them.
    pub fn outcome<'a>(&'a self, arguments: &'a [Argument]) -> Outcome<'a> {
        let value = |(own, start): (&'a Argument, &Start)| match if let Start::Same(first) = *start {
            &arguments[first]
        } else {
            own
        } {
            Argument::Buffer(words) => Value::Words(words),
            Argument::Scalar(value) => Value::Scalar(*value),
        };
        Outcome {
            signature: &self.kernel.signature,
            grid: self.grid,
            values: arguments.iter().zip(&self.starts).map(value).collect(),
        }
    }
}
