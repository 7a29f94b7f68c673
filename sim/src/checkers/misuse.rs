//! Faults that a kernel's interpreter reports.

use crate::{At, Event, Finding, Findings, Observer};

pub struct Misuse;

impl Observer for Misuse {
    fn observe(&mut self, at: &At, event: &Event, findings: &mut Findings) {
        if let &Event::Misuse { kind, lanes, message } = event {
            findings.report(kind, at, || Finding::new(kind, at, lanes, message.to_string()));
        }
    }
}
