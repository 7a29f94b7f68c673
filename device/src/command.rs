//! The things that a queue can be asked to do.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use skc_sim::{Grid, MAX_BUFFER_WORDS};

use crate::{Array, Descriptor, Error, ParameterKind, Patch, Result};

/// A buffer of the device that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Buffer {
    /// Never reused by a device.
    pub id: u32,
    /// Its length.
    pub words: u32,
}

impl Buffer {
    /// Refuses a length that no buffer can have.
    pub fn check_length(name: &str, words: u32) -> Result<()> {
        if (1..=MAX_BUFFER_WORDS).contains(&(words as usize)) {
            return Ok(());
        }
        Err(Error::Invalid(format!(
            "buffer {name} has {words} words; the limits are 1 and {MAX_BUFFER_WORDS}"
        )))
    }

    /// Refuses a range that is not inside the buffer.
    pub fn check_range(self, offset: u32, len: usize) -> Result<()> {
        let end = offset as usize + len;
        if end <= self.words as usize {
            return Ok(());
        }
        Err(Error::Invalid(format!("words {offset}..{end} are outside a buffer of {}", self.words)))
    }

    pub(crate) fn unknown(self) -> Error {
        Error::Invalid(format!("buffer {} was released, or is another device's", self.id))
    }
}

/// An in-order queue, numbered from 0 by its device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Queue(pub u32);

impl Queue {
    pub(crate) fn unknown(self) -> Error {
        Error::Invalid(format!("there is no queue {}", self.0))
    }
}

/// Stands for a command's completion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    /// The command's queue.
    pub queue: Queue,
    /// Its number among all the device's commands.
    pub serial: u64,
}

/// An argument of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Arg {
    /// A whole buffer.
    Buffer(Buffer),
    /// The bits of a 32-bit value.
    Scalar(u32),
}

impl Arg {
    /// The buffer, if it is one.
    pub fn buffer(self) -> Option<Buffer> {
        if let Self::Buffer(buffer) = self { Some(buffer) } else { None }
    }

    /// Each buffer among some arguments once, with its first position.
    pub fn buffers(args: &[Self]) -> impl Iterator<Item = (usize, Buffer)> {
        let first_bindings = args.iter().enumerate().filter(|&(at, arg)| !args[..at].contains(arg));
        first_bindings.filter_map(|(at, arg)| Some((at, arg.buffer()?)))
    }
}

impl From<Buffer> for Arg {
    fn from(buffer: Buffer) -> Self {
        Self::Buffer(buffer)
    }
}

impl From<u32> for Arg {
    fn from(value: u32) -> Self {
        Self::Scalar(value)
    }
}

/// One run of a kernel.
#[derive(Clone, Debug)]
pub struct Launch {
    /// The kernel.
    pub kernel: Arc<Descriptor>,
    /// Its range.
    pub grid: Grid,
    /// Its arguments, in the order of its parameters.
    pub args: Vec<Arg>,
}

impl Launch {
    /// A launch over `units` of work, which the kernel's shaper turns into a grid.
    pub fn new(kernel: &Arc<Descriptor>, units: u32, args: impl Into<Vec<Arg>>) -> Self {
        let grid = kernel.shaper.grid(units, kernel.signature.width);
        Self { kernel: kernel.clone(), grid, args: args.into() }
    }

    /// Each buffer once, with the position of the first argument that it is bound to.
    pub fn buffers(&self) -> impl Iterator<Item = (usize, Buffer)> {
        Arg::buffers(&self.args)
    }

    /// Refuses arguments that do not fit the kernel.
    pub fn check(&self) -> Result<()> {
        let signature = &self.kernel.signature;
        let refuse =
            |reason: String| Err(Error::Invalid(format!("cannot launch {}: {reason}", signature.name)));
        if self.args.len() != signature.parameters.len() {
            return refuse(format!(
                "it takes {} arguments, not {}",
                signature.parameters.len(),
                self.args.len()
            ));
        }
        if self.grid.items() == u32::MAX {
            return refuse("its work-items cannot be counted in 32 bits".into());
        }
        for (parameter, arg) in signature.parameters.iter().zip(&self.args) {
            match (parameter.kind, arg) {
                (kind, Arg::Buffer(_)) if !kind.takes_buffer() => {
                    return refuse(format!("{} must be a scalar", parameter.name));
                }
                (kind, Arg::Scalar(_)) if kind.takes_buffer() => {
                    return refuse(format!("{} must be a buffer", parameter.name));
                }
                (
                    ParameterKind::Value { bytes } | ParameterKind::Array(Array { bytes, .. }),
                    Arg::Buffer(buffer),
                ) => {
                    buffer.check_range(0, bytes.div_ceil(4) as usize)?;
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// Work for a queue.
#[derive(Clone, Debug)]
pub enum Command {
    /// Uploads words.
    Write {
        /// The destination.
        buffer: Buffer,
        /// The words and their places.
        patch: Patch,
    },
    /// Sets consecutive words to one value.
    Fill {
        /// The destination.
        buffer: Buffer,
        /// The first word.
        offset: u32,
        /// The number of words.
        len: u32,
        /// Their value.
        value: u32,
    },
    /// Copies words between two different buffers.
    Copy {
        /// The source, and its first word.
        from: (Buffer, u32),
        /// The destination, and its first word.
        to: (Buffer, u32),
        /// The number of words.
        len: u32,
    },
    /// Runs a kernel.
    Launch(Launch),
}

impl Command {
    /// Uploads words to the start of a buffer.
    pub fn upload(buffer: Buffer, words: Vec<u32>) -> Self {
        Self::Write { buffer, patch: Patch::at(0, words) }
    }

    /// An upload of words that `write` sets.
    pub(crate) fn upload_with(
        buffer: Buffer,
        words: usize,
        write: &mut dyn FnMut(&mut [u32]),
    ) -> Result<Self> {
        buffer.check_range(0, words)?;
        let mut words = vec![0; words];
        write(&mut words);
        Ok(Self::upload(buffer, words))
    }

    /// Refuses a command that reaches outside its buffers, or does not fit its kernel.
    pub fn check(&self) -> Result<()> {
        match *self {
            Self::Write { buffer, ref patch } => buffer.check_range(0, patch.end()),
            Self::Fill { buffer, offset, len, .. } => buffer.check_range(offset, len as usize),
            Self::Copy { from, to, .. } if from.0 == to.0 => {
                Err(Error::Invalid("a copy needs two buffers".into()))
            }
            Self::Copy { from, to, len } => {
                from.0.check_range(from.1, len as usize).and(to.0.check_range(to.1, len as usize))
            }
            Self::Launch(ref launch) => launch.check(),
        }
    }

    /// Whether it does nothing.
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Write { patch, .. } => patch.is_empty(),
            Self::Fill { len, .. } | Self::Copy { len, .. } => *len == 0,
            Self::Launch(launch) => launch.grid.group_count() == 0,
        }
    }
}
