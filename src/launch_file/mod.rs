//! One launch with all its inputs: from JSON, an Oclgrind `.sim` file, or a capture of the OpenCL Intercept Layer.

mod capture;
mod dump;
mod json;
mod oclgrind;
mod settings;
pub mod source;
mod user;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use skc_device::{
    Arg, Command, Comparison, Descriptor, Device, Difference, Grid, Launch, Outcome, Patch, Queue, Run, Value,
};
use skc_sim::Finding;
use skc_spirv::{Accord, Origins};
use skc_traces::{Judgement, differing_words, judge};

use crate::{Error, Result};
pub use dump::Dump;
pub(crate) use json::Stored;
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

/// What came of a launch.
#[derive(Clone, Debug)]
pub struct Ran {
    /// The arguments afterwards.
    pub after: Vec<Argument>,
    /// The kernel's time.
    pub elapsed: Duration,
    /// What the model found.
    pub findings: Vec<Finding>,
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

    /// Runs the launch. Returns the arguments afterwards, and the kernel's time.
    pub fn run(&self, device: &mut dyn Device) -> Result<(Vec<Argument>, Duration)> {
        let Ran { after, elapsed, findings } = self.run_despite_findings(device)?;
        if findings.is_empty() { Ok((after, elapsed)) } else { Err(findings.into()) }
    }

    /// The same, but findings do not cost the results.
    pub fn run_despite_findings(&self, device: &mut dyn Device) -> Result<Ran> {
        let queue = device.create_queue()?;
        let args = self.upload(device, queue)?;
        let named = |name: &str| args.get(self.names.iter().position(|known| known == name)?)?.buffer();
        self.settings.pools(named)?.into_iter().try_for_each(|pool| device.declare_pool(pool))?;

        let launch = Launch { kernel: self.kernel.clone(), grid: self.grid, args };
        let waited =
            device.enqueue(queue, Command::Launch(launch.clone()), &[]).and_then(|event| device.wait(event));
        let checked = waited.and_then(|elapsed| {
            if self.settings.expects_full_pools() {
                device.expect_full_pools().map(|()| elapsed)
            } else {
                Ok(elapsed)
            }
        });
        let (elapsed, findings) = match checked {
            Err(skc_device::Error::Findings(findings)) => (Duration::ZERO, findings),
            other => (other?, Vec::new()),
        };
        let mut after = self.before.clone();
        for (arg, argument) in launch.args.iter().zip(&mut after) {
            if let (Arg::Buffer(buffer), Argument::Buffer(words)) = (arg, argument) {
                device.read(queue, *buffer, 0, words)?;
            }
        }
        launch.buffers().try_for_each(|(_, buffer)| device.release_buffer(buffer))?;
        device.release_queue(queue)?;
        Ok(Ran { after, elapsed, findings })
    }

    fn upload(&self, device: &mut dyn Device, queue: Queue) -> Result<Vec<Arg>> {
        let mut args = Vec::new();
        for ((name, argument), &start) in self.names.iter().zip(&self.before).zip(&self.starts) {
            args.push(match (argument, start) {
                (_, Start::Same(first)) => args[first],
                (Argument::Scalar(value), _) => Arg::Scalar(*value),
                (Argument::Buffer(words), _) => {
                    let buffer = device.create_buffer(name, words.len().try_into().unwrap_or(u32::MAX))?;
                    let patch = if start == Start::Marked {
                        Patch::of_written(words)
                    } else {
                        Patch::at(0, words.clone())
                    };
                    device.enqueue(queue, Command::Write { buffer, patch }, &[])?;
                    Arg::Buffer(buffer)
                }
            });
        }
        Ok(args)
    }

    /// Compares two results of this launch: by the kernel's rule if it is one of SKC's, or else by each buffer's.
    pub fn accord(&self, expected: &[Argument], actual: &[Argument], origins: Origins) -> Accord {
        if self.kernel.meaning.is_some() {
            return self.compare_by_meaning(expected, actual).map_or(Accord::Agree, Accord::Differ);
        }
        skc_spirv::compare(
            &self.kernel,
            &self.outcome(&self.before),
            [&self.outcome(expected), &self.outcome(actual)],
            origins,
        )
    }

    /// Where two results from one device differ.
    pub fn compare(&self, expected: &[Argument], actual: &[Argument]) -> Option<Difference> {
        match self.accord(expected, actual, Origins::Same) {
            Accord::Agree => None,
            Accord::Unsure(difference) | Accord::Differ(difference) => Some(difference),
        }
    }

    fn compare_by_meaning(&self, expected: &[Argument], actual: &[Argument]) -> Option<Difference> {
        let differing = |a: &Argument, b: &Argument| {
            differing_words(a.words(), b.words(), [Run { start: 0, len: a.words().len() as u32 }])
        };
        let changes = |(before, after): (&Argument, &Argument)| {
            let mut patch = Patch::default();
            differing(before, after)
                .into_iter()
                .for_each(|word| patch.push(word as u32, &after.words()[word..=word]));
            patch
        };
        let written: Vec<Patch> = self.before.iter().zip(expected).map(changes).collect();
        let both =
            Comparison { expected: self.outcome(expected), actual: self.outcome(actual), written: &written };
        let differing: Vec<Vec<usize>> = expected.iter().zip(actual).map(|(a, b)| differing(a, b)).collect();
        match judge(&both, &differing, self.kernel.meaning) {
            Judgement::Differs(difference) => Some(difference),
            _ => None,
        }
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
