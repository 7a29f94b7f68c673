//! The records that make up a trace. The order of variants and fields is the format.

use std::borrow::Cow;

use bytemuck::TransparentWrapper;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use skc_device::{Arg, AtomicCall, Buffer, Family, Grid, Patch, Pool, Program, Run, Signature};

/// Who made a trace.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Preamble {
    /// The device that ran the launches.
    pub device: String,
    /// The version of the kernels' data layouts.
    pub layout_version: u32,
}

/// One thing that happened. Records stand in the order in which they took effect.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Record {
    /// The first record.
    Preamble(Preamble),
    /// A program, numbered from 0 in order of appearance.
    Program(Program),
    /// A kernel, numbered likewise, and its program's number.
    Kernel(Signature, u32),
    /// A new buffer, and its name.
    CreateBuffer(Buffer, String),
    /// A buffer's end.
    ReleaseBuffer(Buffer),
    /// An upload.
    Write(Buffer, Words),
    /// Words set to one value.
    Fill(Buffer, Run, u32),
    /// Words of one buffer, copied to an offset in another.
    Copy(Buffer, Run, Buffer, u32),
    /// A launch and its effects.
    Launch(LaunchRecord),
    /// A labelled point.
    Checkpoint(String),
    /// The last record: the offset of each launch's frame in the file.
    Index(Vec<u64>),
    /// A block pool, in place of any earlier one.
    Pool(Pool<Buffer>),
    /// What the next launch enqueued. Its effects include those of all these.
    Family(Family),
}

/// A launch and its effects.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LaunchRecord {
    /// The kernel's number.
    pub kernel: u32,
    /// The range.
    pub grid: Grid,
    /// The arguments.
    pub args: Vec<Arg>,
    /// By argument: the words that it wrote.
    pub written: Vec<Words>,
    /// By argument: those of them that it had not read first.
    pub fresh: Vec<Vec<Run>>,
    /// Its global atomics, if the device could tell.
    pub atomics: Option<Vec<AtomicCall>>,
    /// Whether it overflowed.
    pub abandoned: bool,
}

impl LaunchRecord {
    /// Each buffer once, with the position of the first argument that it is bound to.
    pub fn buffers(&self) -> impl Iterator<Item = (usize, Buffer)> {
        Arg::buffers(&self.args)
    }

    /// By argument: the words that it wrote.
    pub fn patches(&self) -> &[Patch] {
        Words::peel_slice(&self.written)
    }

    /// What it wrote to a buffer, if it has that one.
    pub fn written_to(&self, buffer: Buffer) -> Option<&Patch> {
        Some(&self.written[self.args.iter().position(|arg| arg.buffer() == Some(buffer))?].0)
    }

    /// Whether its results cannot depend on the order of atomics.
    pub fn is_ordered(&self) -> bool {
        self.atomics.as_ref().is_some_and(Vec::is_empty)
    }
}

/// A patch as a trace stores it: its runs, then its words as little-endian bytes.
#[derive(Clone, Debug, PartialEq, TransparentWrapper)]
#[repr(transparent)]
pub struct Words(pub Patch);

#[derive(Serialize, Deserialize)]
struct Stored<'a> {
    runs: Cow<'a, [Run]>,
    #[serde(serialize_with = "as_bytes")]
    bytes: &'a [u8],
}

fn as_bytes<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytes)
}

// Devices share the host's byte order, and no OpenCL device in use is big-endian.
const _: () = assert!(cfg!(target_endian = "little"));

impl Serialize for Words {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Stored { runs: self.0.runs().into(), bytes: bytemuck::cast_slice(self.0.words()) }
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Words {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Stored { runs, bytes } = Stored::deserialize(deserializer)?;
        let words = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        Patch::new(runs.into_owned(), words)
            .map(Self)
            .ok_or_else(|| de::Error::custom("runs that do not fit their words"))
    }
}
