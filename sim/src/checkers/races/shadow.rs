//! The last accesses to each element of one array, in pages that exist only where a launch has been.

use std::ops::Range;

use super::clocks::Clock;
use super::releases::Releases;
use crate::Kind;

/// The lane of an access that all lanes made alike.
pub const ALL_LANES: u32 = 32;
pub const MAX_EPOCH: u32 = (1 << 22) - 1;
pub const MAX_SITES: usize = 1 << 10;
/// The most subgroups in a checked launch.
pub const MAX_SUBGROUPS: u32 = (1 << 26) - 1;

const PAGE_CELLS: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub enum Class {
    Write = 0,
    Read = 1,
    Atomic = 3,
}

/// A cell keeps its last write, and two reads and two atomics that are not ordered among themselves. If
/// those two are the furthest apart, then whatever is ordered after both by barriers is so after all.
const PLANES: [Class; 5] = [Class::Write, Class::Read, Class::Read, Class::Atomic, Class::Atomic];

/// One access: subgroup plus one, epoch, site and lane. Zero is none.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Tag(u64);

impl Tag {
    const NONE: Self = Self(0);
    /// The bits of the subgroup and the lane.
    const WORK_ITEM: u64 = u64::MAX << 38 | 63;

    #[inline]
    pub fn new(subgroup: u32, epoch: u32, site: u32) -> Self {
        Self(Self::of(subgroup, epoch).0 | u64::from(site) << 6)
    }

    #[inline]
    fn of(subgroup: u32, epoch: u32) -> Self {
        Self(u64::from(subgroup + 1) << 38 | u64::from(epoch) << 16)
    }

    #[inline]
    pub fn by(self, lane: u32) -> Self {
        Self(self.0 + u64::from(lane))
    }

    #[inline]
    pub fn subgroup(self) -> u32 {
        ((self.0 >> 38) as u32).wrapping_sub(1)
    }

    #[inline]
    pub fn epoch(self) -> u32 {
        (self.0 >> 16) as u32 & MAX_EPOCH
    }

    pub fn site(self) -> usize {
        (self.0 >> 6) as usize % MAX_SITES
    }

    #[inline]
    pub fn lane(self) -> u32 {
        self.0 as u32 & 63
    }
}

pub struct Conflict {
    pub kind: Kind,
    pub earlier: Tag,
    pub earlier_class: Class,
    pub lane: u32,
    pub byte: usize,
}

/// One access that is being entered, and the first conflict that it has.
pub struct Entry<'a> {
    pub clock: &'a Clock,
    releases: &'a Releases,
    pub class: Class,
    /// In local memory, other work-groups' tags are left over from an earlier tenant.
    is_local: bool,
    /// Only these tags can be unordered with it: the lowest, and how many.
    unordered: (u64, u64),
    /// Lanes whose store changes nothing, and so does not conflict with the store before it.
    pub unchanged: u32,
    /// It is an atomic that changes nothing. That conflicts only with stores, and leaves no tag.
    pub is_probe: bool,
    pub conflict: Option<Conflict>,
}

impl<'a> Entry<'a> {
    #[inline]
    pub fn new(clock: &'a Clock, releases: &'a Releases, class: Class, is_local: bool) -> Self {
        let since_barrier = Tag::of(clock.subgroup, clock.after_barrier[1].min(MAX_EPOCH)).0;
        let unordered = match is_local && clock.group.len() == 1 {
            true => (since_barrier, Tag::of(clock.subgroup + 1, 0).0.wrapping_sub(since_barrier)),
            false => (1, u64::MAX),
        };
        Self { clock, releases, class, is_local, unordered, unchanged: 0, is_probe: false, conflict: None }
    }

    /// Whether any of the tags, which `own` and those after it are to replace, needs a closer look.
    #[inline(always)]
    fn may_matter(&self, tags: &[Tag], own: Tag, step: u32) -> bool {
        let mut any = false;
        for (at, tag) in tags.iter().enumerate() {
            let is_own =
                (tag.0 ^ own.by(at as u32 * step).0) & Tag::WORK_ITEM == 0 && own.lane() != ALL_LANES;
            any |= (tag.0.wrapping_sub(self.unordered.0) < self.unordered.1) & !is_own;
        }
        any
    }
}

#[derive(Default)]
pub struct Shadow {
    /// A cell has `1 << shift` bytes: the smallest element so far.
    shift: u32,
    bytes: usize,
    /// By page: its place in `touched`, or 0. It is one word, so that it stays in the cache.
    table: Vec<u32>,
    /// After an empty first entry: a page, and by plane the index of its tags plus one, or 0.
    touched: Vec<(u32, [u32; 5])>,
    pages: Vec<[Tag; PAGE_CELLS]>,
}

impl Shadow {
    /// Forgets everything, in time that follows what was touched.
    pub fn reset(&mut self, bytes: usize) {
        self.clear();
        (self.shift, self.bytes) = (u32::MAX, bytes);
    }

    /// The same, for the same array.
    pub fn clear(&mut self) {
        self.touched.drain(..).skip(1).for_each(|(page, _)| self.table[page as usize] = 0);
        self.touched.push((0, [0; 5]));
        self.pages.clear();
    }

    /// Makes cells no larger than this element, and returns their size as a shift.
    #[inline]
    pub fn fit(&mut self, element_bytes: u32) -> u32 {
        if element_bytes.trailing_zeros() < self.shift {
            self.split_cells(element_bytes.trailing_zeros());
        }
        self.shift
    }

    #[cold]
    fn split_cells(&mut self, shift: u32) {
        let (old_shift, bytes) = (self.shift, self.bytes);
        let planes = |&(page, planes): &(u32, [u32; 5])| {
            (0..5).map(move |plane| (page as usize, plane, planes[plane]))
        };
        let old: Vec<_> = self
            .touched
            .iter()
            .flat_map(planes)
            .filter(|&(.., at)| at != 0)
            .map(|(page, plane, at)| (page, plane, self.pages[at as usize - 1]))
            .collect();
        self.reset(bytes);
        self.shift = shift;
        self.table.resize(self.table.len().max((bytes >> shift) / PAGE_CELLS + 1), 0);
        for (page, plane, tags) in old {
            for (cell, tag) in (page * PAGE_CELLS..).zip(tags).filter(|(_, tag)| *tag != Tag::NONE) {
                for part in cell << (old_shift - shift)..(cell + 1) << (old_shift - shift) {
                    self.plane(part / PAGE_CELLS, plane)[part % PAGE_CELLS] = tag;
                }
            }
        }
    }

    #[inline(always)]
    fn plane(&mut self, page: usize, plane: usize) -> &mut [Tag; PAGE_CELLS] {
        let tags = match self.planes(page)[plane] {
            0 => self.add_plane(page, plane),
            tags => tags,
        };
        &mut self.pages[tags as usize - 1]
    }

    #[inline(always)]
    fn planes(&self, page: usize) -> &[u32; 5] {
        &self.touched[self.table[page] as usize].1
    }

    #[inline(never)]
    fn add_plane(&mut self, page: usize, plane: usize) -> u32 {
        if self.table[page] == 0 {
            self.table[page] = self.touched.len() as u32;
            self.touched.push((page as u32, [0; 5]));
        }
        self.pages.push([Tag::NONE; PAGE_CELLS]);
        self.touched[self.table[page] as usize].1[plane] = self.pages.len() as u32;
        self.pages.len() as u32
    }

    /// Enters an access to cells. Each cell's lane is `step` more than the one before.
    #[inline(always)]
    pub fn enter(&mut self, entry: &mut Entry, cells: Range<usize>, tag: Tag, step: u32) {
        let (page, first, own) = (cells.start / PAGE_CELLS, cells.start % PAGE_CELLS, entry.class as usize);
        let within = first..first + cells.len();
        // Most accesses find nothing in their cells that needs a closer look.
        if within.end <= PAGE_CELLS && !entry.is_probe {
            let [write, read, other_read, atomic, other_atomic] = *self.planes(page);
            let is_quiet = |tags: u32| {
                tags == 0 || !entry.may_matter(&self.pages[tags as usize - 1][within.clone()], tag, step)
            };
            if other_read | atomic | other_atomic == 0 && is_quiet(write) && is_quiet(read) {
                for (at, slot) in self.plane(page, own)[within].iter_mut().enumerate() {
                    *slot = Tag(tag.0 + at as u64 * u64::from(step));
                }
                return;
            }
        }
        self.enter_cells(entry, cells, tag, step);
    }

    #[inline(never)]
    fn enter_cells(&mut self, entry: &mut Entry, cells: Range<usize>, tag: Tag, step: u32) {
        (0..).zip(cells).for_each(|(at, cell)| self.enter_cell(entry, cell, tag.by(at * step)));
    }

    fn enter_cell(&mut self, entry: &mut Entry, cell: usize, tag: Tag) {
        let Entry { clock, releases, class, is_local, .. } = *entry;
        let (page, at) = (cell / PAGE_CELLS, cell % PAGE_CELLS);
        // Of the cell's accesses of the same class, those that this one is not ordered after.
        let mut peers = [None; 2];
        for (plane, &tags) in self.planes(page).iter().enumerate().filter(|(_, tags)| **tags != 0) {
            let (earlier, earlier_class) = (self.pages[tags as usize - 1][at], PLANES[plane]);
            if earlier == Tag::NONE || (is_local && clock.distance(earlier) == 2) {
                continue;
            }
            let is_unchanged = if tag.lane() == ALL_LANES {
                entry.unchanged != 0
            } else {
                entry.unchanged >> tag.lane() & 1 != 0
            };
            let is_harmless = if earlier_class == Class::Write { is_unchanged } else { entry.is_probe };
            if is_harmless {
                continue;
            }
            let Some(kind) = clock.fault(earlier, earlier_class, tag.lane(), class, is_local, releases)
            else {
                continue;
            };
            if earlier_class == class && class != Class::Write {
                peers[plane - class as usize] = Some(clock.distance(earlier));
            } else if entry
                .conflict
                .as_ref()
                .is_none_or(|known| known.kind != Kind::DataRace && kind == Kind::DataRace)
            {
                entry.conflict = Some(Conflict {
                    kind,
                    earlier,
                    earlier_class,
                    lane: tag.lane(),
                    byte: cell << self.shift,
                });
            }
        }
        let replaced = match peers {
            [None, _] => 0,
            [_, None] => 1,
            [Some(first), Some(second)] => usize::from(second < first),
        };
        if !entry.is_probe {
            self.plane(page, class as usize + replaced)[at] = tag;
        }
    }
}
