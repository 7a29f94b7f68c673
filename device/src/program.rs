//! OpenCL C source that stands alone.

use serde::{Deserialize, Serialize};

const SUBGROUPS: (&str, &str) = ("skc/subgroups.h", include_str!("subgroups.h"));

/// An OpenCL program, with the headers that skc supplies written into it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Program {
    /// Its file name, for messages.
    pub name: String,
    /// Its text.
    pub source: String,
    /// Build options beyond those that the back end sets.
    pub options: String,
    /// Whether it holds `skc/subgroups.h`, which makes it portable and lets replay pin its atomics.
    pub uses_header: bool,
    /// What an OpenCL device runs in place of the text.
    pub compiled: Option<Compiled>,
    /// The text as SPIR-V, if the model has compiled it. With this a trace needs no compiler.
    pub module: Option<Vec<u8>>,
}

/// A program that is past its source.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Compiled {
    /// A SPIR-V module.
    Spirv(Vec<u8>),
    /// What `clGetProgramInfo` gave on the same device and driver.
    Binary(Vec<u8>),
}

impl Program {
    /// Replaces each `#include "NAME"` of `skc/subgroups.h` or of one of the `(name, text)` headers
    /// by its text, the first time only. Other includes are left to the compiler.
    pub fn new(name: &str, source: &str, headers: &[(&str, &str)]) -> Self {
        let mut unused: Vec<_> =
            headers.iter().copied().chain([SUBGROUPS]).map(|(name, text)| (name, Some(text))).collect();
        let mut expanded = String::new();
        expand(name, source.trim_start_matches('\u{feff}'), &mut unused, &mut expanded);
        let uses_header = expanded.contains("#define SKC_BEGIN(sg)");
        Self {
            name: name.into(),
            source: expanded,
            options: String::new(),
            uses_header,
            compiled: None,
            module: None,
        }
    }

    /// A program with no source.
    pub fn compiled(name: &str, compiled: Compiled) -> Self {
        Self { compiled: Some(compiled), ..Self::new(name, "", &[]) }
    }

    /// Sets the build options.
    #[must_use]
    pub fn with_options(self, options: &str) -> Self {
        Self { options: options.into(), ..self }
    }
}

fn expand(file: &str, source: &str, headers: &mut [(&str, Option<&str>)], out: &mut String) {
    // The name lands in a C string, where it must stay text.
    let label = file.replace(|c: char| c == '"' || c == '\\' || c == '?' || c.is_control(), "_");
    *out += &format!("#line 1 \"{label}\"\n");
    for (number, line) in source.lines().enumerate() {
        let included = line.trim_start().strip_prefix("#include").and_then(|rest| rest.split('"').nth(1));
        match headers.iter_mut().find(|(name, _)| Some(*name) == included) {
            Some((name, text)) => {
                if let (name, Some(text)) = (*name, text.take()) {
                    expand(name, text, headers, out);
                }
                *out += &format!("#line {} \"{label}\"\n", number + 2);
            }
            None => out.extend([line, "\n"]),
        }
    }
}
