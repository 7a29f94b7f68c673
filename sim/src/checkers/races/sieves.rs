//! Quick proofs that an access conflicts with none before it. Once one fails, the shadow takes over.

use super::shadow::Class;
use crate::{Access, At, Indices, lanes_of};

/// In local memory only accesses between the same two barriers can conflict, and usually none can: they
/// are all reads, all atomics, scattered stores that each have an element to themselves, or a lone
/// subgroup's rows in which each lane keeps to its own elements.
#[derive(Default)]
pub struct LocalSieve {
    /// A bit for each class so far.
    classes: u32,
    /// While all are rows alike: their element size, and their first element modulo the width.
    rows: Option<(u32, u32)>,
    /// While all are scattered stores alike: their element size, or else 0. And a bit for each element stored.
    scattered: u32,
    stored: Vec<u64>,
    /// How many have passed, which limits the backlog.
    passed: u32,
}

impl LocalSieve {
    const MOST: u32 = 1 << 15;

    #[inline(always)]
    pub fn reset(&mut self) {
        (self.classes, self.scattered, self.passed) = (0, 0, 0);
    }

    /// `lone_width` is that of a work-group's only subgroup.
    #[inline(always)]
    pub fn passes(&mut self, at: &At, access: &Access, class: Class, lone_width: Option<u32>) -> bool {
        let row = if let (Indices::Row(first), Some(width)) = (access.indices, lone_width) {
            Some((access.element_bytes, first & (width - 1)))
        } else {
            None
        };
        self.rows = row.filter(|_| self.classes == 0 || self.rows == row);
        let is_apart = match (class, access.indices) {
            (Class::Write, Indices::Each { first, count: 1 }) => self.scatter(at, access, first),
            (Class::Write, Indices::Uniform(index)) => self.scatter(at, access, &[index; 32]),
            _ => false,
        };
        self.scattered = if is_apart { access.element_bytes } else { 0 };
        self.classes |= 1 << class as u32;
        let one_class = self.classes.is_power_of_two() && class != Class::Write;
        let passes = (one_class || is_apart || self.rows.is_some()) && self.passed < Self::MOST;
        self.passed = if passes { self.passed + 1 } else { Self::MOST };
        passes
    }

    /// Whether all so far were scattered stores like this one, and no two lanes met.
    #[inline(never)]
    fn scatter(&mut self, at: &At, access: &Access, elements: &[u32]) -> bool {
        if self.classes == 0 {
            let len = at.launch.bytes(access.parameter) >> access.element_bytes.trailing_zeros();
            self.stored.clear();
            self.stored.resize(len / 64 + 1, 0);
        } else if self.scattered != access.element_bytes {
            return false;
        }
        let mut met = 0;
        for lane in lanes_of(at.active) {
            let (word, bit) = (&mut self.stored[elements[lane] as usize / 64], 1 << (elements[lane] % 64));
            (met, *word) = (met | *word & bit, *word | bit);
        }
        met == 0
    }
}

/// How a launch has used 64 elements, a bit each.
#[derive(Clone, Copy, Default)]
struct Marks {
    /// Marks of an earlier launch count as none.
    launch: u64,
    /// A store sets both.
    read: u64,
    atomic: u64,
}

/// In a buffer, most launches store to each element once, only read it, or only change it atomically.
#[derive(Default)]
pub struct GlobalSieve {
    marks: Vec<Marks>,
    launch: u64,
    bytes: usize,
    /// Of every access so far, or 0.
    element_bytes: u32,
    /// How many more may pass, which keeps the backlog within 64 MB, or twice the buffer's size.
    room: usize,
}

impl GlobalSieve {
    pub fn reset(&mut self, launch: u64, bytes: usize) {
        let room = (1 << 16) + (bytes / 8).min(1 << 19).max(bytes / 64);
        (self.launch, self.bytes, self.element_bytes, self.room) = (launch, bytes, 0, room);
    }

    pub fn close(&mut self) {
        self.room = 0;
    }

    #[inline(always)]
    pub fn passes(&mut self, access: &Access, rows: u32, class: Class, active: u32, width: u32) -> bool {
        if self.room == 0 || (access.element_bytes != self.element_bytes && !self.begin(access.element_bytes))
        {
            return false;
        }
        let passes = match access.indices {
            _ if active == 0 => true,
            Indices::Uniform(index) => self.mark(index as usize, 1, class),
            Indices::Row(first) if rows > 1 => self.mark(first as usize, (rows * width) as usize, class),
            // Idle lanes in between count too, which at worst fails the proof.
            Indices::Row(first) => {
                let (lowest, highest) = (active.trailing_zeros(), active.ilog2());
                self.mark(first.wrapping_add(lowest) as usize, (highest - lowest + 1) as usize, class)
            }
            // Scattered stores are the commonest, and worth a loop of their own.
            Indices::Each { first, count: 1 } if class == Class::Write => {
                self.mark_each(first, active, 1, Class::Write)
            }
            Indices::Each { first, count } => self.mark_each(first, active, count as usize, class),
        };
        self.room = if passes { self.room - 1 } else { 0 };
        passes
    }

    /// Takes the size of the first access as that of the elements. Another size ends the proof.
    #[cold]
    fn begin(&mut self, element_bytes: u32) -> bool {
        if std::mem::replace(&mut self.element_bytes, element_bytes) != 0 {
            self.close();
            return false;
        }
        let len = self.bytes / element_bytes as usize / 64 + 1;
        self.marks.resize(self.marks.len().max(len), Marks::default());
        true
    }

    #[inline(always)]
    fn mark_each(&mut self, first: &[u32], active: u32, count: usize, class: Class) -> bool {
        let mut passes = true;
        for lane in lanes_of(active) {
            passes &= self.mark(first[lane] as usize, count, class);
        }
        passes
    }

    #[inline(always)]
    fn mark(&mut self, first: usize, count: usize, class: Class) -> bool {
        match first % 64 + count {
            ..=64 => self.mark_bits(first, u64::MAX >> (64 - count), class),
            _ => self.mark_across(first, count, class),
        }
    }

    #[inline(never)]
    fn mark_across(&mut self, first: usize, count: usize, class: Class) -> bool {
        let here = 64 - first % 64;
        self.mark(first, here, class) && self.mark(first + here, count - here, class)
    }

    /// Marks the elements from `first` on that have a bit, and tells whether none was in conflicting use.
    #[inline(always)]
    fn mark_bits(&mut self, first: usize, bits: u64, class: Class) -> bool {
        let (marks, bits) = (&mut self.marks[first / 64], bits << (first % 64));
        let current = if marks.launch == self.launch { u64::MAX } else { 0 };
        let (read, atomic) = (marks.read & current, marks.atomic & current);
        let [as_read, as_atomic] =
            [Class::Atomic, Class::Read].map(|other| if class == other { 0 } else { bits });
        *marks = Marks { launch: self.launch, read: read | as_read, atomic: atomic | as_atomic };
        (read & as_atomic) | (atomic & as_read) == 0
    }
}
