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
pub fn describe(at: &At, &Stray { parameter, action, lanes, index, len }: &Stray) -> Finding {
    let name = at.kernel.parameters()[parameter].name;
    let message = format!("{action} at {name}[{index}], in an array of {len} elements");
    Finding { buffer: Some(name), index: Some(index), ..Finding::new(Kind::OutOfBounds, at, lanes, message) }
}
