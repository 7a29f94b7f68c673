//! Accesses outside an array.

use crate::{At, Event, Finding, Findings, Kind, Observer, Stray};

pub struct Bounds;

impl Observer for Bounds {
    fn observe(&mut self, at: &At, event: &Event, findings: &mut Findings) {
        if let Event::Stray(stray) = event {
            findings.report(Kind::OutOfBounds, at, || describe(at, stray));
        }
    }
}

/// Fast mode checks bounds too, and reports them in the same words.
pub fn describe(at: &At, stray: &Stray) -> Finding {
    let place = at.place(stray.parameter, stray.byte, stray.element_bytes);
    let len = stray.bytes / at.element_bytes(stray.parameter, stray.element_bytes);
    let message = format!("{} at {place}, in an array of {len} elements", stray.action);
    Finding::new(Kind::OutOfBounds, at, stray.lanes, message).in_place(place)
}
