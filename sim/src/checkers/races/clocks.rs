//! Happens-before: which earlier accesses a subgroup is ordered after.
//!
//! Each subgroup counts *epochs*, which barriers and fences end. A fence followed by an atomic
//! releases all that the subgroup is ordered after; an atomic followed by a fence acquires it.

use std::cell::RefCell;

use super::backlog::Listed;
use super::releases::{Past, Release, Releases, Search};
use super::shadow::{ALL_LANES, Class, MAX_EPOCH, Tag};
use crate::{Fences, Kind};

#[derive(Default)]
pub struct Clock {
    /// The subgroup's number in the launch.
    pub subgroup: u32,
    /// The numbers of its work-group's subgroups.
    pub group: std::ops::Range<u32>,
    pub epoch: u32,
    /// The epochs that its last barrier, and its last work-group barrier, began: for global, then local memory.
    pub after_barrier: [u32; 2],
    pub after_group_barrier: [u32; 2],
    /// How many of each it has been taken through.
    pub barriers: u32,
    pub group_barriers: u32,
    /// What fences have ordered it after, and its atomics release.
    pub past: Past,
    /// What its atomics have come across, and its next fence will acquire.
    pub seen: Past,
    search: RefCell<Option<Box<Search>>>,
}

impl Clock {
    pub fn new(subgroup: u32, group: std::ops::Range<u32>) -> Self {
        Self { subgroup, group, ..Self::default() }
    }

    /// As it was at an access to global memory, by a subgroup that no fence had ordered after anything.
    pub fn as_of(listed: &Listed, subgroups_per_group: u32) -> Self {
        let Listed { subgroup, epoch, after_barriers, .. } = *listed;
        let first = subgroup - subgroup % subgroups_per_group;
        let [after_barrier, after_group_barrier] = after_barriers.map(|epoch| [epoch; 2]);
        Self {
            epoch,
            after_barrier,
            after_group_barrier,
            ..Self::new(subgroup, first..first + subgroups_per_group)
        }
    }

    #[inline]
    pub fn barrier(&mut self) {
        // Out of epochs, every access counts as ordered: a missed fault is better than a false one.
        self.after_barrier = [self.epoch + 1; 2];
        self.epoch = (self.epoch + 1).min(MAX_EPOCH);
    }

    pub fn fence(&mut self, releases: &mut Releases) {
        self.past = releases.join(self.past, std::mem::take(&mut self.seen));
        let (group, [mates_epoch, _]) = (self.group.start, self.after_group_barrier);
        if self.epoch < MAX_EPOCH {
            self.past = releases.add(group, Release::Group(group, mates_epoch), self.past);
            self.past = releases.add(group, Release::Subgroup(self.subgroup, self.epoch + 1), self.past);
            self.epoch += 1;
        }
    }

    /// Takes a whole work-group through a barrier.
    pub fn group_barrier(clocks: &mut [Clock], fences: Fences, releases: &mut Releases) {
        let latest = clocks.iter().map(|clock| clock.epoch).max().unwrap_or(0);
        let past = clocks.iter().fold(0, |past, clock| releases.join(past, clock.past));
        for clock in clocks {
            (clock.epoch, clock.past) = ((latest + 1).min(MAX_EPOCH), past);
            for space in (0..2).filter(|&space| [fences.global, fences.local][space]) {
                (clock.after_barrier[space], clock.after_group_barrier[space]) = (latest + 1, latest + 1);
            }
        }
    }

    /// The fault, if an earlier access and one that `lane` makes now conflict and are not ordered.
    #[inline]
    pub fn fault(
        &self,
        earlier: Tag,
        earlier_class: Class,
        lane: u32,
        class: Class,
        is_local: bool,
        releases: &Releases,
    ) -> Option<Kind> {
        let space = usize::from(is_local);
        if earlier.subgroup() == self.subgroup {
            // After all lanes stored one value, each reads back its own.
            let reads_own =
                earlier.lane() == ALL_LANES && (earlier_class, class) == (Class::Write, Class::Read);
            let same_lane = earlier.lane() == lane && lane != ALL_LANES;
            return (earlier.epoch() >= self.after_barrier[space] && !same_lane && !reads_own)
                .then_some(Kind::LockstepDependence);
        }
        let by_barrier =
            self.group.contains(&earlier.subgroup()) && earlier.epoch() < self.after_group_barrier[space];
        let by_fence = || {
            let (subgroup, mut search) = (earlier.subgroup(), self.search.borrow_mut());
            let group = subgroup - subgroup % self.group.len() as u32;
            self.past != 0
                && search.get_or_insert_default().finds(
                    releases,
                    self.past,
                    [group, subgroup, earlier.epoch()],
                )
        };
        (!by_barrier && !by_fence()).then_some(Kind::DataRace)
    }

    /// How much it would take to order two accesses: a barrier, a work-group barrier, or fences.
    #[inline]
    pub fn distance(&self, other: Tag) -> u8 {
        u8::from(other.subgroup() != self.subgroup) + u8::from(!self.group.contains(&other.subgroup()))
    }
}
