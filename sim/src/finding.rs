//! What the machine reports about a faulty kernel.

use std::fmt;
use std::panic::Location;

use serde::Serialize;

use crate::observer::At;

/// The kinds of fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// An access outside its array, or a misaligned block write.
    OutOfBounds,
    /// An undefined value decided an address, a branch or a global store.
    Uninitialized,
    /// Only some lanes reached an operation that needs them all.
    DivergentCollective,
    /// A broadcast from a lane that does not exist, or with an index that varies.
    BadLaneIndex,
    /// Only some work-items reached a work-group barrier.
    BarrierDivergence,
    /// A subgroup used up its steps.
    NoProgress,
    /// The kernel's Rust code panicked.
    Panic,
}

impl Kind {
    /// The name in reports and in JSON.
    pub const fn name(self) -> &'static str {
        match self {
            Self::OutOfBounds => "out-of-bounds",
            Self::Uninitialized => "uninitialized",
            Self::DivergentCollective => "divergent-collective",
            Self::BadLaneIndex => "bad-lane-index",
            Self::BarrierDivergence => "barrier-divergence",
            Self::NoProgress => "no-progress",
            Self::Panic => "panic",
        }
    }
}

impl Serialize for Kind {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// A place in a kernel's source. Lines and columns count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Site {
    /// The source file.
    pub file: &'static str,
    /// The line.
    pub line: u32,
    /// The column.
    pub column: u32,
}

impl From<&'static Location<'static>> for Site {
    fn from(location: &'static Location<'static>) -> Self {
        Self { file: location.file(), line: location.line(), column: location.column() }
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// A fault at one source site: its first occurrence, and how often it happened.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// What went wrong.
    pub kind: Kind,
    /// The kernel's name.
    pub kernel: &'static str,
    /// Where it went wrong. A panic has no site.
    #[serde(flatten)]
    pub site: Option<Site>,
    /// The fault in words.
    pub message: String,
    /// The work-group's coordinates.
    pub work_group: [u32; 3],
    /// The subgroup within the work-group.
    pub subgroup: u32,
    /// The first lane at fault.
    pub lane: u32,
    /// The active lanes, a bit each.
    pub mask: u32,
    /// The array concerned, by its parameter's name.
    pub buffer: Option<&'static str>,
    /// The element of that array.
    pub index: Option<u32>,
    /// Where undefined data came from.
    pub origin: Option<Site>,
    /// How many times this site went wrong in this way during the launch.
    pub count: u64,
}

impl Finding {
    /// A fault of the first of `lanes`.
    pub fn new(kind: Kind, at: &At, lanes: u32, message: String) -> Self {
        Self {
            kind,
            kernel: at.kernel.name,
            site: at.site.map(Site::from),
            message,
            work_group: at.grid.group_id(at.group),
            subgroup: at.subgroup,
            lane: lanes.trailing_zeros() % 32,
            mask: at.active,
            buffer: None,
            index: None,
            origin: None,
            count: 1,
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{} in {}: {}", self.kind.name(), self.kernel, self.message)?;
        if let Some(site) = self.site {
            writeln!(f, "  at {site}")?;
        }
        if let Some(origin) = self.origin {
            writeln!(f, "  undefined since {origin}")?;
        }
        let Self { work_group, subgroup, lane, mask, count, .. } = self;
        write!(f, "  work-group {work_group:?}, subgroup {subgroup}, lane {lane}, active mask {mask:#x}")?;
        if *count > 1 {
            write!(f, "; {count} times")?;
        }
        Ok(())
    }
}

/// The findings of one launch, grouped by kind and site.
#[derive(Debug, Default)]
pub struct Findings(pub(crate) Vec<Finding>);

impl Findings {
    /// Counts a fault. `describe` runs only for the first of its kind at its site.
    pub fn report(&mut self, kind: Kind, at: &At, describe: impl FnOnce() -> Finding) {
        let site = at.site.map(Site::from);
        match self.0.iter_mut().find(|known| known.kind == kind && known.site == site) {
            Some(known) => known.count += 1,
            None => self.0.push(describe()),
        }
    }
}
