//! Happens-before among a family's launches, as flags, events and fences give it.
//!
//! A launch comes after a *part* of the one that enqueued it, after all of each command that it waits
//! for with that one's descendants, after a part of whoever set its user events, and after all that
//! those came after. Fences around atomics add parts of other launches to the past of one subgroup.

use std::collections::BinaryHeap;

use foldhash::{HashMap, HashSet};

use super::Flag;
use crate::At;

/// One subgroup of one launch, at one time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Moment {
    /// The launch's command's serial, or 0 for the parent.
    pub launch: u32,
    pub group: u32,
    pub subgroup: u32,
    /// The work-group barriers that it has passed.
    pub phase: u32,
    /// The family's steps so far that order something.
    pub time: u32,
}

/// What of a launch is in the past: up to a moment, or more as the flag says.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Part(Moment, Flag);

impl Part {
    fn covers(&self, access: &Moment) -> bool {
        let Self(until, flag) = self;
        let is_before =
            access.phase < until.phase || (access.subgroup == until.subgroup && access.time <= until.time);
        *flag == Flag::WaitKernel
            || (access.group == until.group && (*flag == Flag::WaitWorkGroup || is_before))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Cause {
    Part(Part),
    /// A command with all its descendants.
    Complete(u32),
    /// One of the releases, with those before it on the same word.
    Released(usize),
}

/// A fence that an atomic has made known.
struct Release {
    fence: Moment,
    /// When that was.
    time: u32,
    before: Option<usize>,
    /// Whether all before it are of its own launch.
    is_alone: bool,
}

#[derive(Default)]
struct Node {
    /// When it was scheduled.
    time: u32,
    causes: Vec<Cause>,
    children: Vec<u32>,
    /// By work-group: each fence that followed an atomic, and the release that the atomic had found.
    acquired: HashMap<u32, Vec<(Moment, usize)>>,
}

/// A running subgroup.
#[derive(Default)]
struct Subgroup {
    phase: u32,
    last_fence: Option<Moment>,
    /// The releases that its atomics have found since.
    found: Vec<usize>,
}

/// The past of a launch or of one subgroup, worked out only as far as questions need.
#[derive(Default)]
struct Past {
    /// The launch; and for a subgroup that may have acquired something, its place and how much there was.
    of: Option<(u32, Option<(Moment, usize)>)>,
    /// Each cause, by the latest time of anything that it can lead to.
    unexplored: BinaryHeap<(u32, Cause)>,
    explored: HashSet<Cause>,
    parts: HashMap<u32, Vec<Part>>,
}

#[derive(Default)]
pub struct Order {
    /// By serial.
    nodes: Vec<Node>,
    /// By event: what its completion comes after.
    events: HashMap<u32, Cause>,
    /// By launch and subgroup.
    subgroups: HashMap<(u32, u32), Subgroup>,
    releases: Vec<Release>,
    /// By address: the latest release.
    on_word: HashMap<usize, usize>,
    time: u32,
    past: Past,
    /// Accesses that were found to come before a launch. That spares its descendants the way up to them.
    known: HashSet<(Moment, u32)>,
}

impl Order {
    pub fn new() -> Self {
        Self { nodes: vec![Node::default()], ..Self::default() }
    }

    pub fn now(&self, at: &At, launch: u32) -> Moment {
        let phase = self.subgroups.get(&(launch, at.index())).map_or(0, |subgroup| subgroup.phase);
        Moment { launch, group: at.group, subgroup: at.subgroup, phase, time: self.time }
    }

    /// The present, after which time moves on.
    fn tick(&mut self, at: &At, launch: u32) -> Moment {
        let now = self.now(at, launch);
        self.time = self.time.saturating_add(1);
        now
    }

    pub fn group_barrier(&mut self, at: &At, launch: u32) {
        self.subgroups.entry((launch, at.index())).or_default().phase += 1;
    }

    pub fn fence(&mut self, at: &At, launch: u32) {
        let (now, own) = (self.tick(at, launch), self.subgroups.entry((launch, at.index())).or_default());
        own.last_fence = Some(now);
        if let Some(node) = self.nodes.get_mut(launch as usize).filter(|_| !own.found.is_empty()) {
            let acquired = node.acquired.entry(at.group).or_default();
            for release in own.found.drain(..) {
                // A loop that waits finds the same one again and again.
                if acquired
                    .last()
                    .is_none_or(|(last, known)| (last.subgroup, *known) != (at.subgroup, release))
                {
                    acquired.push((now, release));
                }
            }
        }
    }

    /// An atomic on the word at this address.
    pub fn atomic(&mut self, at: &At, launch: u32, word: usize, is_change: bool) {
        let (key, before) = ((launch, at.index()), self.on_word.get(&word).copied());
        let latest = before.map(|release| &self.releases[release]);
        let is_alone = latest.is_none_or(|latest| latest.is_alone && latest.fence.launch == launch);
        if !is_alone {
            let found = &mut self.subgroups.entry(key).or_default().found;
            found.extend(before.filter(|release| found.last() != Some(release)));
        }
        let fence = self.subgroups.get(&key).and_then(|own| own.last_fence);
        if let Some(fence) =
            fence.filter(|&fence| is_change && latest.is_none_or(|latest| latest.fence != fence))
        {
            self.on_word.insert(word, self.releases.len());
            self.releases.push(Release { fence, time: self.time, before, is_alone });
        }
    }

    pub fn ended(&mut self, launch: u32) {
        self.subgroups.retain(|(own, _), _| *own != launch);
        self.subgroups.shrink_to(16);
    }

    pub fn enqueued(&mut self, at: &At, parent: u32, flag: Flag, own_event: Option<u32>) {
        let (serial, cause) = (self.nodes.len() as u32, Cause::Part(Part(self.tick(at, parent), flag)));
        self.nodes.push(Node { causes: vec![cause], ..Node::default() });
        self.nodes.get_mut(parent as usize).into_iter().for_each(|parent| parent.children.push(serial));
        self.events.extend(own_event.map(|event| (event, Cause::Complete(serial))));
    }

    /// A user event is made, or set by a launch.
    pub fn user_event(&mut self, event: u32, setter: Option<(&At, u32)>) {
        self.events.remove(&event);
        let cause = setter.map(|(at, launch)| Cause::Part(Part(self.tick(at, launch), Flag::NoWait)));
        self.events.extend(cause.map(|cause| (event, cause)));
    }

    pub fn scheduled(&mut self, serial: u32, waits: &[u32]) {
        let causes = waits.iter().filter_map(|event| self.events.get(event));
        if let Some(node) = self.nodes.get_mut(serial as usize) {
            node.causes.extend(causes);
            (node.time, self.time) = (self.time, self.time.saturating_add(1));
        }
    }

    /// Whether an access of another launch happens before this moment.
    pub fn precedes(&mut self, access: &Moment, now: &Moment) -> bool {
        let acquired = self.nodes.get(now.launch as usize).and_then(|node| node.acquired.get(&now.group));
        let own = acquired.map(|all| (Moment { time: 0, ..*now }, all.len()));
        if self.past.of != Some((now.launch, own)) {
            self.past = Past { of: Some((now.launch, own)), ..Past::default() };
            self.add_causes_of(Part(*now, Flag::NoWait));
        }
        let parts = self.past.parts.get(&access.launch);
        if parts.is_some_and(|parts| parts.iter().any(|part| part.covers(access)))
            || self.known.contains(&(*access, now.launch))
        {
            return true;
        }
        while let Some(&(time, cause)) = self.past.unexplored.peek().filter(|(time, _)| *time >= access.time)
        {
            self.past.unexplored.pop();
            let Some(part @ Part(Moment { launch, .. }, _)) = self.explore(time, cause) else { continue };
            if (launch == access.launch && part.covers(access)) || self.known.contains(&(*access, launch)) {
                self.known.extend(own.is_none().then_some((*access, now.launch)));
                return true;
            }
        }
        false
    }

    /// Adds a cause to the past. Returns its part of a launch, unless it was there already.
    fn explore(&mut self, time: u32, cause: Cause) -> Option<Part> {
        if !self.past.explored.insert(cause) {
            return None;
        }
        let part = match cause {
            Cause::Part(part) => part,
            Cause::Complete(launch) => {
                let children = &self.nodes.get(launch as usize)?.children;
                self.past.unexplored.extend(children.iter().map(|&child| (time, Cause::Complete(child))));
                Part(Moment { launch, ..Moment::default() }, Flag::WaitKernel)
            }
            Cause::Released(release) => {
                let Release { fence, before, .. } = self.releases[release];
                self.past.unexplored.extend(before.map(|it| (self.releases[it].time, Cause::Released(it))));
                Part(fence, Flag::NoWait)
            }
        };
        self.past.parts.entry(part.0.launch).or_default().push(part);
        self.add_causes_of(part);
        Some(part)
    }

    fn add_causes_of(&mut self, part: Part) {
        let Some(node) = self.nodes.get(part.0.launch as usize) else { return };
        self.past.unexplored.extend(node.causes.iter().map(|&cause| (node.time, cause)));
        let (own, all) = match part.1 {
            Flag::WaitKernel => (None, Some(node.acquired.values())),
            _ => (node.acquired.get(&part.0.group), None),
        };
        let acquired = all.into_iter().flatten().chain(own).flatten().filter(|(fence, _)| part.covers(fence));
        self.past.unexplored.extend(acquired.map(|&(_, it)| (self.releases[it].time, Cause::Released(it))));
    }
}
