//! Happens-before: which earlier accesses a subgroup is ordered after.
//!
//! Each subgroup counts *epochs*, which barriers and fences end. A fence followed by an atomic
//! releases all that the subgroup is ordered after; an atomic followed by a fence acquires it.

use std::collections::BTreeMap;

use super::shadow::{ALL_LANES, Class, MAX_EPOCH, Tag};
use crate::{Fences, Kind};

/// By subgroup: the epochs before this one are in the past.
pub type Known = BTreeMap<u32, u32>;

pub fn merge(into: &mut Known, from: &Known) {
    for (&subgroup, &epoch) in from {
        let known = into.entry(subgroup).or_default();
        *known = epoch.max(*known);
    }
}

#[derive(Clone, Default)]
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
    known: Known,
    /// What its atomics have come across, and its next fence will acquire.
    pub seen: Known,
    /// What its last fence lets its atomics release.
    pub released: Known,
}

impl Clock {
    pub fn new(subgroup: u32, group: std::ops::Range<u32>) -> Self {
        Self { subgroup, group, ..Self::default() }
    }

    #[inline]
    pub fn barrier(&mut self) {
        // Out of epochs, every access counts as ordered: a missed fault is better than a false one.
        self.after_barrier = [self.epoch + 1; 2];
        self.epoch = (self.epoch + 1).min(MAX_EPOCH);
    }

    pub fn fence(&mut self) {
        merge(&mut self.known, &std::mem::take(&mut self.seen));
        let mut own: Known = self
            .group
            .clone()
            .map(|mate| (mate, self.after_group_barrier[0].max(self.after_group_barrier[1])))
            .collect();
        own.insert(self.subgroup, self.epoch + 1);
        self.epoch = (self.epoch + 1).min(MAX_EPOCH);
        self.released = self.known.clone();
        merge(&mut self.released, &own);
    }

    /// Takes a whole work-group through a barrier.
    pub fn group_barrier(clocks: &mut [Clock], fences: Fences) {
        let (latest, mut known) = (clocks.iter().map(|clock| clock.epoch).max().unwrap_or(0), Known::new());
        clocks.iter().for_each(|clock| merge(&mut known, &clock.known));
        for clock in clocks {
            (clock.epoch, clock.known) = ((latest + 1).min(MAX_EPOCH), known.clone());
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
        let by_fence = || self.known.get(&earlier.subgroup()).is_some_and(|&epoch| earlier.epoch() < epoch);
        (!by_barrier && !by_fence()).then_some(Kind::DataRace)
    }

    /// How much it would take to order two accesses: a barrier, a work-group barrier, or fences.
    #[inline]
    pub fn distance(&self, other: Tag) -> u8 {
        u8::from(other.subgroup() != self.subgroup) + u8::from(!self.group.contains(&other.subgroup()))
    }
}
