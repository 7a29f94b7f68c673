//! Accesses outside an array.

use crate::{At, Event, Finding, Findings, Kind, Observer, Place, Stray};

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
    let place = Place::new(at.name_of(stray.parameter), stray.index, stray.element_bytes);
    let message = format!("{} at {place}, in an array of {} elements", stray.action, stray.len);
    Finding::new(Kind::OutOfBounds, at, stray.lanes, message).in_place(place)
}
