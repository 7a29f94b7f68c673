//! All that devices and traces know about a kernel.

use serde::{Deserialize, Serialize};
use skc_sim::{Grid, Kernel};

use crate::{Array, Meaning, Permits, SharedProgram};

/// A kernel's name and arguments: the part of a [`Descriptor`] that a trace keeps.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signature {
    /// The short name, such as `prefix`.
    pub name: String,
    /// The OpenCL function.
    pub entry: String,
    /// Lanes in a subgroup.
    pub width: u32,
    /// Whether work-groups pass data to each other, so that their atomics cannot be pinned.
    pub waits: bool,
    /// The arguments that a launch supplies.
    pub parameters: Vec<Parameter>,
    /// Where the kernel says that it ran out of room.
    pub status: Option<StatusWord>,
}

impl Signature {
    /// Whether it is a user's, whose buffers say how they are compared.
    pub fn has_arrays(&self) -> bool {
        self.parameters.iter().any(|parameter| matches!(parameter.kind, ParameterKind::Array(_)))
    }

    /// The position of a parameter.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.parameters.iter().position(|parameter| parameter.name == name)
    }
}

/// One argument of a kernel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parameter {
    /// Its name.
    pub name: String,
    /// What it takes.
    pub kind: ParameterKind,
}

/// What a [`Parameter`] takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ParameterKind {
    /// A buffer that the kernel only reads.
    Input,
    /// A buffer that it may write.
    Output,
    /// A 32-bit value.
    Scalar,
    /// A buffer of a user's launch. One of no bytes is a null pointer, and takes the scalar 0.
    Array(Array),
    /// Any other value, such as a vector or a struct. The launch supplies it in a buffer.
    Value {
        /// Its size.
        bytes: u32,
    },
    /// Local memory. It takes the scalar 0.
    Local {
        /// Its size.
        bytes: u32,
    },
}

impl ParameterKind {
    /// Whether its argument is a buffer.
    pub fn takes_buffer(self) -> bool {
        !matches!(self, Self::Scalar | Self::Local { .. } | Self::Array(Array { bytes: 0, .. }))
    }

    /// Whether the kernel may write its buffer.
    pub fn is_writable(self) -> bool {
        matches!(self, Self::Output | Self::Array(Array { permits: Permits::Both | Permits::Writing, .. }))
    }
}

/// A word that is not zero after a launch that overflowed. Which subgroups survive an overflow depends
/// on the schedule, so such a launch is *abandoned* and its other results mean nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StatusWord {
    /// The position of the buffer among the arguments.
    pub parameter: usize,
    /// The word in it.
    pub word: u32,
}

/// Turns an amount of work into a grid of work-groups, each one subgroup.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shaper {
    /// A subgroup for each unit.
    PerSubgroup,
    /// A lane for each unit.
    PerLane,
    /// A subgroup for every so many units.
    Chunks(u32),
}

impl Shaper {
    /// The grid for `units` of work.
    pub fn grid(self, units: u32, width: u32) -> Grid {
        let per_subgroup = match self {
            Self::PerSubgroup => 1,
            Self::PerLane => width,
            Self::Chunks(units) => units,
        };
        Grid::linear(units.div_ceil(per_subgroup), width)
    }
}

/// A kernel: its twins, its grid, and how two of its results are compared.
#[derive(Clone, Debug)]
pub struct Descriptor {
    /// Its name and arguments.
    pub signature: Signature,
    /// What the model runs.
    pub port: Option<Kernel>,
    /// What an OpenCL device runs.
    pub program: SharedProgram,
    /// How work becomes a grid.
    pub shaper: Shaper,
    /// How its results may differ with the order of atomics.
    pub meaning: Option<Meaning>,
}

impl Descriptor {
    /// Joins a Rust port with the program whose function `skc_kernel_NAME` is its twin.
    pub fn new(port: Kernel, program: impl Into<SharedProgram>, shaper: Shaper) -> Self {
        let parameter = |parameter: &skc_sim::Parameter| Parameter {
            name: parameter.name.into(),
            kind: match parameter.kind {
                skc_sim::ParameterKind::Buffer { writable: false } => ParameterKind::Input,
                skc_sim::ParameterKind::Buffer { writable: true } => ParameterKind::Output,
                _ => ParameterKind::Scalar,
            },
        };
        let signature = Signature {
            name: port.name.into(),
            entry: format!("skc_kernel_{}", port.name),
            width: port.width,
            waits: port.waits,
            parameters: port.arguments().map(parameter).collect(),
            status: None,
        };
        Self { signature, port: Some(port), program: program.into(), shaper, meaning: None }
    }

    /// Sets the rule for comparing results.
    #[must_use]
    pub fn with_meaning(self, meaning: Meaning) -> Self {
        Self { meaning: Some(meaning), ..self }
    }

    /// Declares the [`StatusWord`].
    ///
    /// # Panics
    /// If the kernel has no such parameter.
    #[must_use]
    pub fn with_status(mut self, parameter: &str, word: u32) -> Self {
        let parameter = self.signature.position(parameter).expect("the status word's buffer is a parameter");
        self.signature.status = Some(StatusWord { parameter, word });
        self
    }

    /// Whether it needs a device queue.
    pub fn enqueues(&self) -> bool {
        self.port.map_or_else(|| self.program.enqueues(), |port| port.enqueues)
    }

    /// The short name.
    pub fn name(&self) -> &str {
        &self.signature.name
    }
}
