//! OpenCL C source that stands alone.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};

use crate::{Header, includes};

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
        Self::including(name, source, |wanted, _| {
            let (name, text) = headers.iter().find(|(name, _)| *name == wanted)?;
            Some(Header { name: (*name).into(), text: (*text).into(), is_once: true })
        })
    }

    /// The same for the headers that `find` gives, from the name in the `#include` and that of the file which has it.
    pub fn including(name: &str, source: &str, find: impl Fn(&str, &str) -> Option<Header>) -> Self {
        Self::including_under("", name, source, find)
    }

    /// The same for a build with these [definitions](crate::BuildOptions::definitions), which may name headers.
    pub fn including_under(
        definitions: &str,
        name: &str,
        source: &str,
        find: impl Fn(&str, &str) -> Option<Header>,
    ) -> Self {
        let own = |wanted: &str| {
            (wanted == SUBGROUPS.0).then(|| Header {
                name: wanted.into(),
                text: SUBGROUPS.1.into(),
                is_once: true,
            })
        };
        let expanded = includes::expand(name, source, definitions, &|wanted, from| {
            find(wanted, from).or_else(|| own(wanted))
        });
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

    /// Whether it uses the device queue. With no SPIR-V to tell, its code is searched.
    pub(crate) fn enqueues(&self) -> bool {
        const OP_CAPABILITY: u32 = 2 << 16 | 17;
        const DEVICE_ENQUEUE: u32 = 19;
        let ((Some(module), _) | (_, Some(Compiled::Spirv(module)))) = (&self.module, &self.compiled) else {
            return self.names(&["enqueue_kernel", "enqueue_marker"]);
        };
        let words = Vec::from_iter(
            module.as_chunks().0.iter().skip(5).take(128).map(|&word| u32::from_le_bytes(word)),
        );
        words
            .chunks(2)
            .take_while(|pair| pair[0] == OP_CAPABILITY)
            .any(|pair| pair.get(1) == Some(&DEVICE_ENQUEUE))
    }

    /// Whether it has one of these identifiers outside its comments.
    fn names(&self, identifiers: &[&str]) -> bool {
        let mut in_comment = false;
        let has_one =
            |code: &str| code.split(|it| !includes::is_word(it)).any(|word| identifiers.contains(&word));
        identifiers.iter().any(|identifier| self.source.contains(identifier))
            && self.source.lines().any(|line| has_one(&includes::without_comments(line, &mut in_comment)))
    }

    /// Whether it seems to use OpenCL's own subgroup functions.
    pub(crate) fn names_subgroups(&self) -> bool {
        !self.uses_header && self.source.contains("sub_group")
    }

    /// The text of each file that went into it, by name.
    pub fn files(&self) -> BTreeMap<&str, String> {
        includes::files(&self.source)
    }

    /// Sets the build options.
    #[must_use]
    pub fn with_options(self, options: &str) -> Self {
        Self { options: options.into(), ..self }
    }
}

/// A program that several kernels have. It dereferences to the program.
#[derive(Clone, Debug)]
pub enum SharedProgram {
    /// One that is there already.
    Ready(Arc<Program>),
    /// One that is put together on first use, which a model that runs only ports never makes.
    Lazy(&'static LazyLock<Arc<Program>>),
}

impl Deref for SharedProgram {
    type Target = Arc<Program>;

    fn deref(&self) -> &Arc<Program> {
        match self {
            Self::Ready(program) => program,
            Self::Lazy(program) => program,
        }
    }
}

impl From<&Arc<Program>> for SharedProgram {
    fn from(program: &Arc<Program>) -> Self {
        Self::Ready(program.clone())
    }
}

impl From<Program> for SharedProgram {
    fn from(program: Program) -> Self {
        Self::Ready(Arc::new(program))
    }
}

#[cfg(test)]
mod tests {
    use super::Program;

    #[test]
    fn only_code_uses_the_device_queue() {
        let enqueues = |source| Program::new("k.cl", source, &[]).enqueues();
        assert!(enqueues("/* a */ enqueue_kernel(q); // b") && enqueues("\"//\"; enqueue_marker (q);"));
        assert!(!enqueues("// enqueue_kernel\n/* or\n enqueue_marker */ int no_enqueue_kernel;"));
    }
}
