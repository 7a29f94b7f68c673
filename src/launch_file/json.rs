//! A launch of one of SKC's kernels, described in JSON.

use std::fmt;

use indexmap::IndexMap;
use serde::de::value::SeqAccessDeserializer;
use serde::de::{self, IntoDeserializer};
use serde::{Deserialize, Serialize};
use skc_device::{Grid, ParameterKind};

use super::{Argument, LaunchFile, Settings, Start};
use crate::{Error, Result};

/// The file's fields.
#[derive(Serialize, Deserialize)]
pub(crate) struct Stored {
    pub kernel: String,
    pub work_size: u32,
    pub args: IndexMap<String, Argument>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<IndexMap<String, Argument>>,
}

/// A derived reader would first hold every number in 32 bytes.
impl<'de> Deserialize<'de> for Argument {
    fn deserialize<D: de::Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        struct Either;

        impl<'de> de::Visitor<'de> for Either {
            type Value = Argument;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                write!(f, "a number from 0 to {}, or a list of them", u32::MAX)
            }

            fn visit_u64<E: de::Error>(self, number: u64) -> std::result::Result<Argument, E> {
                u32::deserialize(number.into_deserializer()).map(Argument::Scalar)
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, list: A) -> std::result::Result<Argument, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(list)).map(Argument::Buffer)
            }
        }
        deserializer.deserialize_any(Either)
    }
}

impl LaunchFile {
    /// Reads the bytes of a JSON file, gzipped or not.
    pub fn read(bytes: &[u8]) -> Result<Self> {
        let invalid = |error: &dyn fmt::Display| Error::Invalid(format!("not a readable launch: {error}"));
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
        for ((name, argument), parameter) in args.iter().zip(&signature.parameters) {
            check(name, argument, parameter.kind)?;
        }
        let (names, before): (Vec<_>, Vec<_>) = args.into_iter().unzip();
        let expected = stored.after.map(|after| overlay(&names, before.clone(), after)).transpose()?;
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

fn check(name: &str, argument: &Argument, kind: ParameterKind) -> Result<()> {
    match (argument, kind.takes_buffer()) {
        (Argument::Buffer(_), false) => Error::invalid(format!("{name} must be a number")),
        (_, true) if argument.words().is_empty() => {
            Error::invalid(format!("{name} must be a list of one or more numbers"))
        }
        _ => Ok(()),
    }
}

fn overlay(
    names: &[String],
    mut arguments: Vec<Argument>,
    after: IndexMap<String, Argument>,
) -> Result<Vec<Argument>> {
    for (name, words) in after {
        check(&name, &words, ParameterKind::Output)?;
        match names.iter().position(|known| *known == name) {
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
