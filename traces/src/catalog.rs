//! Whose source runs for each kernel of a trace.

use std::sync::Arc;

use serde::Serialize;
use skc_device::{Descriptor, Program};

use crate::{Error, Result};

/// Where a replayed kernel's code came from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    /// The catalog's own kernel, as it is now.
    BuiltIn,
    /// The text in the trace.
    Trace,
    /// A user's file, by name.
    #[serde(untagged)]
    StandIn(String),
}

impl std::fmt::Display for Origin {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.pad(match self {
            Self::BuiltIn => "built-in",
            Self::Trace => "trace",
            Self::StandIn(file) => file,
        })
    }
}

/// The kernels that a replay may run.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    /// Known kernels. They run in place of the trace's text, so that an old trace tests new code.
    pub kernels: Vec<Arc<Descriptor>>,
    /// The version of their layouts.
    pub layout_version: u32,
    /// Programs that stand in for kernels, by the kernels' short names.
    pub stand_ins: Vec<(String, Arc<Program>)>,
    /// Run the trace's text even for known kernels.
    pub recorded_source: bool,
    /// Let the trace's text run. An OpenCL runtime executes whatever it builds.
    pub trust: bool,
}

impl Catalog {
    /// A catalog of these kernels, which trusts no trace.
    pub fn new(kernels: Vec<Arc<Descriptor>>, layout_version: u32) -> Self {
        Self { kernels, layout_version, ..Self::default() }
    }

    /// A kernel with its stand-in, if it has one. The port goes: it is not the user's code.
    pub fn with_stand_in(&self, kernel: &Descriptor) -> Option<Descriptor> {
        let (_, program) = self.stand_ins.iter().rfind(|(name, _)| name == kernel.name())?;
        Some(Descriptor { program: program.clone(), port: None, ..kernel.clone() })
    }

    /// The known kernel with a recorded one's name, arguments and layouts.
    pub fn fitting(&self, recorded: &Descriptor, layout_version: u32) -> Option<&Arc<Descriptor>> {
        let fits = |kernel: &&Arc<Descriptor>| kernel.signature == recorded.signature;
        self.kernels.iter().find(fits).filter(|_| layout_version == self.layout_version)
    }

    /// What runs for a trace's kernel.
    pub fn resolve(&self, recorded: &Descriptor, layout_version: u32) -> Result<(Arc<Descriptor>, Origin)> {
        let (name, program) = (recorded.name(), &recorded.program);
        let known = self.kernels.iter().find(|kernel| kernel.name() == name);
        let fits = self.fitting(recorded, layout_version);
        let recorded = Descriptor { meaning: fits.and_then(|kernel| kernel.meaning), ..recorded.clone() };

        if let Some(stand_in) = self.with_stand_in(&recorded) {
            let file = stand_in.program.name.clone();
            return Ok((Arc::new(stand_in), Origin::StandIn(file)));
        }
        match (known, fits) {
            (_, Some(kernel)) if !self.recorded_source => Ok((kernel.clone(), Origin::BuiltIn)),
            (Some(_), None) if !self.recorded_source => Err(Error::Refused(format!(
                "the trace has another version of {name}'s arguments or layouts; replay it with --recorded-source"
            ))),
            _ if !self.trust => Err(Error::Refused(format!(
                "{name} would run the trace's own source, which could do anything; pass --trust if you trust the trace"
            ))),
            _ => match program.options.split_whitespace().find(|option| !is_harmless(option)) {
                Some(option) => Err(Error::Refused(format!(
                    "the trace asks for the build option {option}, which is not allowed"
                ))),
                None => Ok((Arc::new(recorded), Origin::Trace)),
            },
        }
    }
}

/// Options that neither name a file nor load anything into the compiler.
fn is_harmless(option: &str) -> bool {
    const PLAIN: [&str; 11] = [
        "-w",
        "-Werror",
        "-cl-opt-disable",
        "-cl-mad-enable",
        "-cl-no-signed-zeros",
        "-cl-denorms-are-zero",
        "-cl-finite-math-only",
        "-cl-fast-relaxed-math",
        "-cl-unsafe-math-optimizations",
        "-cl-single-precision-constant",
        "-cl-fp32-correctly-rounded-divide-sqrt",
    ];
    let is_word =
        |text: &str| !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "_=.".contains(c));
    PLAIN.contains(&option)
        || ["-D", "-cl-std="].iter().any(|prefix| option.strip_prefix(prefix).is_some_and(is_word))
}
