//! Finding where two schedules first parted: the first atomic that returned something else.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use crate::{
    AccessKind, Actor, At, Event, Finding, Findings, Kind, LaunchView, Machine, Observer, Place, Watch,
    lanes_of,
};

pub struct Call {
    /// The launch and work-item.
    caller: (u32, u32),
    actor: Actor,
    mask: u32,
    place: (&'static str, u32),
    result: u32,
}

struct Log {
    launch: u32,
    calls: Arc<Mutex<Vec<Call>>>,
}

impl Observer for Log {
    fn begin(&mut self, launch: LaunchView) -> Watch {
        self.launch += 1;
        Watch { parameters: launch.select(|parameter| launch.is_writable(parameter)), ..Watch::default() }
    }

    fn observe(&mut self, at: &At, event: &Event, _: &mut Findings) {
        if let Event::Access(access) = event
            && let AccessKind::Atomic { results, .. } = access.kind
        {
            self.calls.lock().expect("nothing panics under this lock").extend(lanes_of(at.active).map(
                |lane| Call {
                    caller: (self.launch, at.item(lane)),
                    actor: Actor::of(at, 1 << lane),
                    mask: at.active,
                    place: (at.name_of(access.parameter), access.bytes(lane).start as u32 / 4),
                    result: results[lane],
                },
            ));
        }
    }
}

pub fn atomics_of(mut machine: Machine, work: impl FnOnce(&mut Machine)) -> Vec<Call> {
    let calls = Arc::default();
    machine.add_observer(Log { launch: 0, calls: Arc::clone(&calls) });
    work(&mut machine);
    std::mem::take(&mut calls.lock().expect("nothing panics under this lock"))
}

pub fn finding(in_order: &[Call], other: &[Call], difference: &str) -> Finding {
    let mut results: HashMap<(u32, u32), Vec<u32>> = HashMap::new();
    other.iter().rev().for_each(|call| results.entry(call.caller).or_default().push(call.result));
    let mut differs = |call: &Call| {
        results.get_mut(&call.caller).and_then(Vec::pop).filter(|&result| result != call.result)
    };
    match in_order.iter().find_map(|call| Some((call, differs(call)?))) {
        Some((Call { actor, mask, place: (buffer, word), result, .. }, instead)) => {
            let message = format!(
                "{difference} between schedules, from where this atomic returned {instead} instead of {result}"
            );
            Finding {
                mask: *mask,
                ..Finding::by(Kind::OrderDependence, *actor, message).in_place(Place::new(buffer, *word, 4))
            }
        }
        None => {
            Finding::by(Kind::OrderDependence, Actor::default(), format!("{difference} between schedules"))
        }
    }
}
