//! Undefined values that decide something.

use crate::{At, Cause, Event, Finding, Findings, Kind, Observer};

pub struct Uninitialized;

impl Observer for Uninitialized {
    fn observe(&mut self, at: &At, event: &Event, findings: &mut Findings) {
        let &Event::UndefinedUse { lanes, role, origin } = event else { return };
        findings.report(Kind::Uninitialized, at, || {
            let mut place = None;
            let source = match origin.map(|origin| origin.cause) {
                Some(Cause::Unwritten(parameter, byte, size)) => {
                    format!(
                        "{}, which nothing had written",
                        place.insert(at.place(parameter, byte.into(), size))
                    )
                }
                Some(Cause::Unset(variable)) => format!("the variable {variable}, which nothing had set"),
                Some(Cause::Shuffle) => "a shuffle of an inactive or missing lane".into(),
                Some(Cause::Stray) => "memory that is out of bounds".into(),
                None => "a lane that was inactive when the value was made".into(),
            };
            let finding = Finding::new(Kind::Uninitialized, at, lanes, format!("{role} comes from {source}"));
            Finding { place, ..finding.involving("the undefined value", origin.map(|origin| origin.actor)) }
        });
    }
}
