//! Whose source runs for each kernel of a trace.

use std::sync::Arc;

use serde::Serialize;
use skc_device::{BuildOptions, Descriptor, Device, Outcome, Program};

use crate::{Error, Judgement, Result};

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

/// Judges a launch whose buffers are [arrays](skc_device::Array), given its arguments before, and afterwards
/// as recorded and as replayed.
pub type ArrayRule = fn(&Descriptor, &Outcome, [&Outcome; 2]) -> Judgement;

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
    /// Without this, arrays are judged as any other buffers.
    pub array_rule: Option<ArrayRule>,
}

impl Catalog {
    /// A catalog of these kernels, which trusts no trace.
    pub fn new(kernels: Vec<Arc<Descriptor>>, layout_version: u32) -> Self {
        Self { kernels, layout_version, ..Self::default() }
    }

    /// A kernel with its stand-in, if it has one. The port goes: it is not the user's code.
    pub fn with_stand_in(&self, kernel: &Descriptor) -> Option<Descriptor> {
        let (_, program) = self.stand_ins.iter().rfind(|(name, _)| name == kernel.name())?;
        Some(Descriptor { program: program.into(), port: None, ..kernel.clone() })
    }

    /// The known kernel with a recorded one's name, arguments and layouts.
    pub fn fitting(&self, recorded: &Descriptor, layout_version: u32) -> Option<&Arc<Descriptor>> {
        let fits = |kernel: &&Arc<Descriptor>| kernel.signature == recorded.signature;
        self.kernels.iter().find(fits).filter(|_| layout_version == self.layout_version)
    }

    /// Fails if some stand-in's kernel was not launched. `launch` is what the message calls one.
    pub fn refuse_unused(&self, launch: &str, is_used: impl Fn(&str) -> bool) -> Result<()> {
        match self.stand_ins.iter().find(|(name, _)| !is_used(name)) {
            Some((name, _)) => {
                Err(Error::Refused(format!("no {launch} uses {name}, so its stand-in would not be tested")))
            }
            None => Ok(()),
        }
    }

    /// What runs for a trace's kernel on a device.
    pub fn resolve(
        &self,
        recorded: &Descriptor,
        layout_version: u32,
        device: &dyn Device,
    ) -> Result<(Arc<Descriptor>, Origin)> {
        let (name, program) = (recorded.name(), &recorded.program);
        let known = self
            .kernels
            .iter()
            .find(|kernel| kernel.name() == name && kernel.signature.entry == recorded.signature.entry);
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
            _ if !self.trust && !device.is_sandbox() => Err(Error::Refused(format!(
                "{name} would run the trace's own source, which could do anything; pass --trust if you trust the trace"
            ))),
            _ => match program.options.split_whitespace().find(|option| !BuildOptions::is_harmless(option)) {
                Some(option) => Err(Error::Refused(format!(
                    "the trace asks for the build option {option}, which is not allowed"
                ))),
                None => Ok((Arc::new(recorded), Origin::Trace)),
            },
        }
    }
}
