//! What the machine reports about a faulty kernel.

use std::fmt;
use std::str::FromStr;

use serde::Serialize;

use crate::{At, Site};

macro_rules! kinds {
    ($($(#[$doc:meta])* $kind:ident $name:literal,)*) => {
        /// The kinds of fault.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
        #[non_exhaustive]
        pub enum Kind {
            $($(#[$doc])* #[serde(rename = $name)] $kind,)*
        }

        impl Kind {
            /// Every kind.
            pub const ALL: &[Self] = &[$(Self::$kind),*];

            /// The name in reports, in JSON and after `--allow`.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$kind => $name,)*
                }
            }
        }
    };
}

kinds! {
    /// An access outside its array, misaligned, or of a kind that its buffer forbids.
    OutOfBounds "out-of-bounds",
    /// An undefined value decided an address, a branch or a global store.
    Uninitialized "uninitialized",
    /// Two subgroups accessed one element, not both atomically or both reading, with nothing to order them.
    DataRace "data-race",
    /// The same between lanes of one subgroup. It is right on Gen9, and wrong on other devices.
    LockstepDependence "lockstep-dependence",
    /// Only some lanes reached an operation that needs them all.
    DivergentCollective "divergent-collective",
    /// A broadcast from a lane that does not exist, or with an index that varies.
    BadLaneIndex "bad-lane-index",
    /// Only some work-items reached a work-group barrier.
    BarrierDivergence "barrier-divergence",
    /// A subgroup used up its steps.
    NoProgress "no-progress",
    /// Two schedules gave different results.
    OrderDependence "order-dependence",
    /// Two commands touched the same words, with no queue or event to order them; or an asynchronous
    /// copy that was not waited for.
    MissingWait "missing-wait",
    /// A write into a pool block that is free, finished or someone else's.
    PoolForeignWrite "pool-foreign-write",
    /// A block was freed that was not in use.
    PoolDoubleFree "pool-double-free",
    /// A block was issued that was not free, or the ring's two ends ran over each other.
    PoolOverrun "pool-overrun",
    /// An access to a block that has been freed.
    PoolUseAfterFree "pool-use-after-free",
    /// Blocks were still in use when the pool should have been full.
    PoolLeak "pool-leak",
    /// A device event was still held when its family of launches ended.
    EventLeak "event-leak",
    /// A device event was used after its last release.
    EventOverRelease "event-over-release",
    /// A command on the device queue waits for an event that failed, or that nothing will complete.
    NeverRuns "never-runs",
    /// The device queue or one of its commands has been overwritten.
    DamagedCanary "damaged-canary",
    /// An enqueue failed, and its result was never read.
    IgnoredEnqueueFailure "ignored-enqueue-failure",
    /// A child captured a pointer to private or local memory.
    CapturedPointer "captured-pointer",
    /// The kernel's Rust code panicked.
    Panic "panic",
}

/// One lane at one line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Actor {
    /// The kernel's name, or the kind of transfer.
    pub kernel: &'static str,
    /// The line. A panic has none.
    #[serde(flatten)]
    pub site: Option<Site>,
    /// The work-group's coordinates.
    pub work_group: [u32; 3],
    /// The subgroup within the work-group.
    pub subgroup: u32,
    /// The lane.
    pub lane: u32,
}

impl Actor {
    /// The first of `lanes`, in an event.
    pub fn of(at: &At, lanes: u32) -> Self {
        Self {
            kernel: at.launch.kernel().name,
            site: at.site.map(Site::from),
            work_group: at.launch.grid().group_id(at.group),
            subgroup: at.subgroup,
            lane: lanes.trailing_zeros() % 32,
        }
    }
}

/// Another party to a fault: the other side of a race, who took or freed a block, who else waits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Related {
    /// What it did.
    pub role: &'static str,
    /// Who and where.
    #[serde(flatten)]
    pub actor: Actor,
}

/// An element of an array.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Place {
    /// The array, by its parameter's name.
    pub buffer: String,
    /// The element.
    pub index: i64,
    /// The 32-bit word in which it starts.
    pub word: u64,
    /// What that word is, if someone who knows the layout has said.
    pub field: Option<String>,
}

impl Place {
    /// An element of this size.
    pub fn new(buffer: &str, index: impl Into<i64>, element_bytes: u32) -> Self {
        let index = index.into();
        let word = (index.max(0) as u64).saturating_mul(element_bytes.into()) / 4;
        Self { buffer: buffer.into(), index, word, field: None }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}[{}]", self.buffer, self.index)
    }
}

/// A fault at one source site: its first occurrence, and how often it happened.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// What went wrong.
    pub kind: Kind,
    /// Where: the use of undefined data, the barrier reached, the spinning operation, a race's later access.
    #[serde(flatten)]
    pub at: Actor,
    /// The active lanes there, a bit each.
    pub mask: u32,
    /// The fault in words.
    pub message: String,
    /// The element concerned.
    #[serde(flatten)]
    pub place: Option<Place>,
    /// The other parties.
    pub related: Vec<Related>,
    /// How many times this site went wrong in this way during the launch.
    pub count: u64,
}

impl Finding {
    /// A fault of the first of `lanes`, in an event.
    pub fn new(kind: Kind, at: &At, lanes: u32, message: String) -> Self {
        Self { mask: at.active, ..Self::by(kind, Actor::of(at, lanes), message) }
    }

    /// A fault that is found after its event.
    pub fn by(kind: Kind, at: Actor, message: String) -> Self {
        Self { kind, at, mask: 1 << at.lane, message, place: None, related: Vec::new(), count: 1 }
    }

    /// Names the element.
    #[must_use]
    pub fn in_place(self, place: Place) -> Self {
        Self { place: Some(place), ..self }
    }

    /// Adds another party, if it is known.
    #[must_use]
    pub fn involving(mut self, role: &'static str, actor: impl Into<Option<Actor>>) -> Self {
        self.related.extend(actor.into().map(|actor| Related { role, actor }));
        self
    }
}

/// The findings of one launch, grouped by kind and site.
#[derive(Debug, Default)]
pub struct Findings(pub(crate) Vec<Finding>);

impl Findings {
    /// Counts a fault. `describe` runs only for the first of its kind at its site.
    #[cold]
    pub fn report(&mut self, kind: Kind, at: &At, describe: impl FnOnce() -> Finding) {
        let site = at.site.map(Site::from);
        match self.0.iter_mut().find(|known| known.kind == kind && known.at.site == site) {
            Some(known) => known.count += 1,
            None => self.0.push(describe()),
        }
    }
}

/// Lets findings pass. It parses from `KIND` or `KIND@FILE:LINE`.
///
/// A fault that ends its launch cannot be allowed: the results are not there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Allow {
    /// The kind that passes.
    pub kind: Kind,
    /// If given, only at this line of a file whose path ends thus.
    pub site: Option<(String, u32)>,
}

impl Allow {
    /// Whether a finding passes.
    pub fn covers(&self, finding: &Finding) -> bool {
        let is_at = |(file, line): &(String, u32)| {
            finding
                .at
                .site
                .is_some_and(|site| site.line == *line && std::path::Path::new(site.file).ends_with(file))
        };
        finding.kind == self.kind && self.site.as_ref().is_none_or(is_at)
    }
}

impl From<Kind> for Allow {
    fn from(kind: Kind) -> Self {
        Self { kind, site: None }
    }
}

impl FromStr for Allow {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, site) = text.split_once('@').map_or((text, None), |(name, site)| (name, Some(site)));
        let Some(&kind) = Kind::ALL.iter().find(|kind| kind.name() == name) else {
            return Err(format!(
                "the kinds are {}",
                Vec::from_iter(Kind::ALL.iter().map(|kind| kind.name())).join(", ")
            ));
        };
        let parse = |site: &str| {
            site.rsplit_once(':').and_then(|(file, line)| Some((file.into(), line.parse().ok()?)))
        };
        Ok(Self { kind, site: site.map(|site| parse(site).ok_or("expected KIND@FILE:LINE")).transpose()? })
    }
}

impl fmt::Display for Allow {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.kind.name())?;
        self.site.iter().try_for_each(|(file, line)| write!(f, "@{file}:{line}"))
    }
}
