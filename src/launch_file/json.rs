//! A launch of one of SKC's kernels, described in JSON.

use serde::Deserialize;
use serde_json::{Map, Value as Json};
use skc_device::{Grid, ParameterKind};

use super::{Argument, LaunchFile, Settings, Start};
use crate::{Error, Result};

#[derive(Deserialize)]
struct Stored {
    kernel: String,
    work_size: u32,
    args: Map<String, Json>,
    after: Option<Map<String, Json>>,
}

impl LaunchFile {
    /// Reads the bytes of a JSON file, gzipped or not.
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
        let (grid, starts) =
            (Grid::linear(stored.work_size, signature.width), vec![Start::Marked; names.len()]);
        Ok(Self {
            grid,
            kernel,
            names,
            before,
            expected,
            starts,
            dumps: Vec::new(),
            settings: Settings::default(),
        })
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
