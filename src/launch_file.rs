//! One launch of one of SKC's kernels, described in JSON.

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value as Json};
use skc_device::{
    Arg, Command, Comparison, Descriptor, Device, Difference, Grid, Launch, Outcome, ParameterKind, Patch,
    Run, Value,
};
use skc_traces::{Judgement, differing_words, judge};

use crate::{Error, Result};

#[derive(Deserialize)]
struct Stored {
    kernel: String,
    work_size: u32,
    args: Map<String, Json>,
    after: Option<Map<String, Json>>,
}

/// An argument, before or after a launch.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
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
}

impl LaunchFile {
    /// Reads a file's bytes, gzipped or not.
    pub fn read(bytes: &[u8]) -> Result<Self> {
        let invalid =
            |error: &dyn std::fmt::Display| Error::Invalid(format!("not a readable launch: {error}"));
        let text = crate::text::decode(bytes).map_err(|error| invalid(&error))?;
        let stored: Stored = serde_json::from_str(&text).map_err(|error| invalid(&error))?;
        let Some(kernel) = skc_kernels::find(&stored.kernel) else {
            return Error::invalid(format!("there is no kernel named {:?}", stored.kernel));
        };
        let (signature, mut args) = (&kernel.signature, Vec::from_iter(stored.args));
        if args.len() != signature.parameters.len() {
            let names: Vec<&str> =
                signature.parameters.iter().map(|parameter| parameter.name.as_str()).collect();
            return Error::invalid(format!(
                "{} takes {}, but the file has {} arguments",
                signature.name,
                names.join(", "),
                args.len()
            ));
        }
        // Tools that sort a file's keys lose the order, so the kernel's own names win over it.
        if args.iter().all(|(name, _)| signature.position(name).is_some()) {
            args.sort_by_key(|(name, _)| signature.position(name));
        }
        let parse = |((name, json), parameter): (&(String, Json), &skc_device::Parameter)| {
            argument(name, json, parameter.kind)
        };
        let before = args.iter().zip(&signature.parameters).map(parse).collect::<Result<Vec<_>>>()?;
        let names: Vec<String> = args.into_iter().map(|(name, _)| name).collect();
        let expected = stored.after.map(|after| overlay(&names, before.clone(), &after)).transpose()?;
        Ok(Self { grid: Grid::linear(stored.work_size, signature.width), kernel, names, before, expected })
    }

    /// Runs the launch. Returns the arguments afterwards, and the kernel's time.
    pub fn run(&self, device: &mut dyn Device) -> Result<(Vec<Argument>, Duration)> {
        let (queue, mut args) = (device.create_queue()?, Vec::new());
        for (name, argument) in self.names.iter().zip(&self.before) {
            args.push(match argument {
                Argument::Scalar(value) => Arg::Scalar(*value),
                Argument::Buffer(words) => {
                    let buffer = device.create_buffer(name, words.len().try_into().unwrap_or(u32::MAX))?;
                    device.enqueue(queue, Command::Write { buffer, patch: Patch::of_written(words) }, &[])?;
                    Arg::Buffer(buffer)
                }
            });
        }
        let launch = Launch { kernel: self.kernel.clone(), grid: self.grid, args: args.clone() };
        let event = device.enqueue(queue, Command::Launch(launch), &[])?;
        let (elapsed, mut after) = (device.wait(event)?, self.before.clone());
        for (arg, argument) in args.into_iter().zip(&mut after) {
            if let (Arg::Buffer(buffer), Argument::Buffer(words)) = (arg, argument) {
                device.read(queue, buffer, 0, words)?;
                device.release_buffer(buffer)?;
            }
        }
        device.release_queue(queue)?;
        Ok((after, elapsed))
    }

    /// Compares two results of this launch by the kernel's rule.
    pub fn compare(&self, expected: &[Argument], actual: &[Argument]) -> Option<Difference> {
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
        match judge(&both, &differing, self.kernel.meaning.or(Some(skc_device::Meaning::EXACT))) {
            Judgement::Differs(difference) => Some(difference),
            _ => None,
        }
    }

    /// Arguments as the kernel's rules and invariants see them.
    pub fn outcome<'a>(&'a self, arguments: &'a [Argument]) -> Outcome<'a> {
        let value = |argument: &'a Argument| match argument {
            Argument::Buffer(words) => Value::Words(words),
            Argument::Scalar(value) => Value::Scalar(*value),
        };
        Outcome {
            signature: &self.kernel.signature,
            grid: self.grid,
            values: arguments.iter().map(value).collect(),
        }
    }
}

fn argument(name: &str, json: &Json, kind: ParameterKind) -> Result<Argument> {
    match (Argument::deserialize(json), kind) {
        (Ok(scalar @ Argument::Scalar(_)), ParameterKind::Scalar) => Ok(scalar),
        (_, ParameterKind::Scalar) => {
            Error::invalid(format!("{name} must be a number from 0 to {}", u32::MAX))
        }
        (Ok(buffer @ Argument::Buffer(_)), _) if !buffer.words().is_empty() => Ok(buffer),
        _ => Error::invalid(format!("{name} must be a list of one or more numbers from 0 to {}", u32::MAX)),
    }
}

fn overlay(
    names: &[String],
    mut arguments: Vec<Argument>,
    after: &Map<String, Json>,
) -> Result<Vec<Argument>> {
    for (name, json) in after {
        let words = argument(name, json, ParameterKind::Output)?;
        match names.iter().position(|known| known == name) {
            Some(at) if arguments[at].words().len() == words.words().len() => arguments[at] = words,
            _ => {
                return Error::invalid(format!(
                    "\"after\" has {name}, but \"args\" has no buffer of that name and length"
                ));
            }
        }
    }
    Ok(arguments)
}
