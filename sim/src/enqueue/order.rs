//! Happens-before among a family's launches, as flags and events give it.
//!
//! A launch comes after a *part* of the one that enqueued it, after all of each command that it waits
//! for with that one's descendants, after a part of whoever set its user events, and after all that
//! those came after.

use std::collections::{HashMap, HashSet};

use super::Flag;
use crate::At;

/// One subgroup of one launch, at one time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Moment {
    /// The launch's command's serial, or 0 for the parent.
    pub launch: u32,
    pub group: u32,
    pub subgroup: u32,
    /// The work-group barriers that it has passed.
    pub phase: u32,
    /// The family's calls so far that order something.
    pub time: u32,
}

/// What of a launch is in the past: up to a moment, or more as the flag says.
#[derive(Clone, Copy)]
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

#[derive(Clone, Copy)]
enum Cause {
    Part(Part),
    /// A command with all its descendants.
    Complete(u32),
}

#[derive(Default)]
struct Node {
    causes: Vec<Cause>,
    children: Vec<u32>,
}

/// The past of one launch, worked out only as far as questions need.
#[derive(Default)]
struct Past {
    launch: Option<u32>,
    unexplored: Vec<Cause>,
    parts: HashMap<u32, Vec<Part>>,
    complete: HashSet<u32>,
}

pub struct Order {
    /// By serial.
    nodes: Vec<Node>,
    /// By event: what its completion comes after.
    events: HashMap<u32, Cause>,
    /// By launch and subgroup.
    phases: HashMap<(u32, u32), u32>,
    time: u32,
    past: Past,
}

impl Order {
    pub fn new() -> Self {
        Self {
            nodes: vec![Node::default()],
            events: HashMap::new(),
            phases: HashMap::new(),
            time: 0,
            past: Past::default(),
        }
    }

    pub fn now(&self, at: &At, launch: u32) -> Moment {
        let phase = if self.phases.is_empty() {
            0
        } else {
            self.phases.get(&(launch, at.index())).copied().unwrap_or(0)
        };
        Moment { launch, group: at.group, subgroup: at.subgroup, phase, time: self.time }
    }

    pub fn group_barrier(&mut self, at: &At, launch: u32) {
        *self.phases.entry((launch, at.index())).or_default() += 1;
    }

    pub fn ended(&mut self, launch: u32) {
        self.phases.retain(|(own, _), _| *own != launch);
    }

    fn release(&mut self, at: &At, launch: u32, flag: Flag) -> Cause {
        let part = Part(self.now(at, launch), flag);
        self.time += 1;
        Cause::Part(part)
    }

    pub fn enqueued(&mut self, at: &At, parent: u32, flag: Flag, own_event: Option<u32>) {
        let (serial, cause) = (self.nodes.len() as u32, self.release(at, parent, flag));
        self.nodes.push(Node { causes: vec![cause], children: Vec::new() });
        self.nodes.get_mut(parent as usize).into_iter().for_each(|parent| parent.children.push(serial));
        self.events.extend(own_event.map(|event| (event, Cause::Complete(serial))));
    }

    /// A user event is made, or set by a launch.
    pub fn user_event(&mut self, event: u32, setter: Option<(&At, u32)>) {
        self.events.remove(&event);
        let cause = setter.map(|(at, launch)| self.release(at, launch, Flag::NoWait));
        self.events.extend(cause.map(|cause| (event, cause)));
    }

    pub fn scheduled(&mut self, serial: u32, waits: &[u32]) {
        let causes = waits.iter().filter_map(|event| self.events.get(event));
        if let Some(node) = self.nodes.get_mut(serial as usize) {
            node.causes.extend(causes);
        }
    }

    /// Whether an access of another launch happens before all of this one.
    pub fn precedes(&mut self, access: &Moment, launch: u32) -> bool {
        let Self { nodes, past, .. } = self;
        let causes_of = |launch: u32| nodes.get(launch as usize).map_or(&[][..], |node| &node.causes);
        if past.launch != Some(launch) {
            *past = Past { launch: Some(launch), unexplored: causes_of(launch).to_vec(), ..Past::default() };
        }
        let mut is_known = past.complete.contains(&access.launch)
            || past
                .parts
                .get(&access.launch)
                .is_some_and(|parts| parts.iter().any(|part| part.covers(access)));
        while !is_known && let Some(cause) = past.unexplored.pop() {
            let earlier = match cause {
                Cause::Part(part) => part.0.launch,
                Cause::Complete(command) => command,
            };
            if !past.parts.contains_key(&earlier) {
                past.unexplored.extend(causes_of(earlier));
            }
            let parts = past.parts.entry(earlier).or_default();
            match cause {
                Cause::Part(part) => parts.push(part),
                Cause::Complete(_) if !past.complete.insert(earlier) => {}
                Cause::Complete(_) => {
                    let children = nodes.get(earlier as usize).into_iter().flat_map(|node| &node.children);
                    past.unexplored.extend(children.map(|&child| Cause::Complete(child)));
                }
            }
            is_known =
                earlier == access.launch && !matches!(cause, Cause::Part(part) if !part.covers(access));
        }
        is_known
    }
}
