//! Undefined values that decide something.

use crate::{At, Event, Finding, Findings, Kind, Observer, Place};

pub struct Uninitialized;

impl Observer for Uninitialized {
    fn observe(&mut self, at: &At, event: &Event, findings: &mut Findings) {
        let &Event::UndefinedUse { lanes, role, origin } = event else { return };
        findings.report(Kind::Uninitialized, at, || {
            let element = origin.and_then(|origin| origin.element);
            let place =
                element.map(|(parameter, index, bytes)| Place::new(at.name_of(parameter), index, bytes));
            let source = match (origin, &place) {
                (_, Some(place)) => format!("{place}, which nothing had written"),
                (Some(_), None) => "a shuffle of an inactive or missing lane".into(),
                (None, None) => "a lane that was inactive when the value was made".into(),
            };
            let finding = Finding::new(Kind::Uninitialized, at, lanes, format!("{role} comes from {source}"));
            Finding { place, ..finding.involving("the undefined value", origin.map(|origin| origin.actor)) }
        });
    }
}
