//! Which lanes of a value are undefined, and where they came from.

/// The shadow of one value. `origins` has a bit for each entry of the launch's table of origins.
pub trait Taint: Copy {
    /// Undefined in these lanes.
    fn new(lanes: u32, origins: u32) -> Self;
    /// The undefined lanes, a bit each.
    fn lanes(self) -> u32;
    /// Where they came from.
    fn origins(self) -> u32;
    /// Undefined wherever either is.
    fn or(self, other: Self) -> Self;

    /// Defined everywhere.
    #[inline(always)]
    fn none() -> Self {
        Self::new(0, 0)
    }

    /// The same origins, now in `lanes`.
    #[inline(always)]
    fn moved_to(self, lanes: u32) -> Self {
        Self::new(lanes, if lanes == 0 { 0 } else { self.origins() })
    }

    /// Only what concerns these lanes.
    #[inline(always)]
    fn within(self, lanes: u32) -> Self {
        self.moved_to(self.lanes() & lanes)
    }
}

/// Fast mode: takes no space, and every test of it folds away.
#[derive(Clone, Copy)]
pub struct Untracked;

impl Taint for Untracked {
    #[inline(always)]
    fn new(_: u32, _: u32) -> Self {
        Self
    }
    #[inline(always)]
    fn lanes(self) -> u32 {
        0
    }
    #[inline(always)]
    fn origins(self) -> u32 {
        0
    }
    #[inline(always)]
    fn or(self, _: Self) -> Self {
        Self
    }
}

/// Checked mode: both halves in one word, so that an operation costs one `or`.
#[derive(Clone, Copy)]
pub struct Tracked(u64);

impl Taint for Tracked {
    #[inline(always)]
    fn new(lanes: u32, origins: u32) -> Self {
        Self(u64::from(origins) << 32 | u64::from(lanes))
    }
    #[inline(always)]
    fn lanes(self) -> u32 {
        self.0 as u32
    }
    #[inline(always)]
    fn origins(self) -> u32 {
        (self.0 >> 32) as u32
    }
    #[inline(always)]
    fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
