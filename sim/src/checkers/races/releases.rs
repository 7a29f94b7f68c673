//! What fences release and atomics pass on, as a graph that is searched only when two accesses meet.
//!
//! Copying what each subgroup knows would take time that grows with the square of a launch whose work-groups
//! all fence and then use one counter.

use std::collections::{BinaryHeap, HashMap, HashSet};

/// A set of accesses: a node of the graph, counted from 1, and all before it. 0 is none.
pub type Past = u32;

/// The accesses before an epoch.
#[derive(Clone, Copy)]
pub enum Release {
    /// Of this subgroup.
    Subgroup(u32, u32),
    /// Of the work-group that starts with this subgroup.
    Group(u32, u32),
    /// Those of this past.
    Other(Past),
}

#[derive(Default)]
pub struct Releases {
    nodes: Vec<(Release, Past)>,
    /// By work-group's first subgroup: the first node that tells of it.
    earliest: HashMap<u32, Past>,
    /// By atomic word: its parameter, its work-group if it is local, and its index.
    pub on_word: HashMap<(usize, u32, u32), Past>,
}

impl Releases {
    pub fn clear(&mut self) {
        self.nodes.clear();
        self.earliest.clear();
        self.on_word.clear();
    }

    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    fn push(&mut self, release: Release, before: Past) -> Past {
        self.nodes.push((release, before));
        self.nodes.len() as Past
    }

    /// A past with more accesses of a work-group.
    pub fn add(&mut self, group: u32, release: Release, before: Past) -> Past {
        let past = self.push(release, before);
        self.earliest.entry(group).or_insert(past);
        past
    }

    pub fn join(&mut self, a: Past, b: Past) -> Past {
        let (newer, older) = (a.max(b), a.min(b));
        let has_older = |&(release, before): &(Release, Past)| {
            before == older || matches!(release, Release::Other(other) if other == older)
        };
        if older == 0 || older == newer || has_older(&self.nodes[newer as usize - 1]) {
            newer
        } else {
            self.push(Release::Other(older), newer)
        }
    }
}

/// One subgroup's walk back through its past, newest first. It goes on from where it last stopped.
#[derive(Default)]
pub struct Search {
    frontier: BinaryHeap<Past>,
    reached: HashSet<Past>,
    subgroups: HashMap<u32, u32>,
    groups: HashMap<u32, u32>,
}

impl Search {
    fn reach(&mut self, past: Past) {
        self.frontier.extend((past != 0 && self.reached.insert(past)).then_some(past));
    }

    /// Whether a past, which holds all that were asked about before, holds an epoch of a subgroup.
    pub fn finds(&mut self, releases: &Releases, past: Past, [group, subgroup, epoch]: [u32; 3]) -> bool {
        let Some(&earliest) = releases.earliest.get(&group) else { return false };
        self.reach(past);
        while self.subgroups.get(&subgroup).max(self.groups.get(&group)).is_none_or(|&known| known <= epoch) {
            let Some(&node) = self.frontier.peek().filter(|&&node| node >= earliest) else { return false };
            self.frontier.pop();
            let (release, before) = releases.nodes[node as usize - 1];
            self.reach(before);
            let raise = |known: &mut u32, epoch: u32| *known = epoch.max(*known);
            match release {
                Release::Subgroup(subgroup, epoch) => {
                    raise(self.subgroups.entry(subgroup).or_default(), epoch)
                }
                Release::Group(group, epoch) => raise(self.groups.entry(group).or_default(), epoch),
                Release::Other(other) => self.reach(other),
            }
        }
        true
    }
}
