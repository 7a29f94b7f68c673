//! Undefined values that decide something.

use crate::{At, Event, Finding, Findings, Kind, Observer, Origin};

pub struct Uninitialized;

impl Observer for Uninitialized {
    fn observe(&mut self, at: &At, event: &Event, findings: &mut Findings) {
        let &Event::UndefinedUse { lanes, role, origin } = event else { return };
        findings.report(Kind::Uninitialized, at, || {
            let element = origin.and_then(|origin| origin.element);
            let buffer = element.map(|(parameter, _)| at.kernel.parameters()[parameter].name);
            let index = element.map(|(_, index)| index);
            let source = match (origin, buffer.zip(index)) {
                (_, Some((name, index))) => format!("{name}[{index}], which nothing had written"),
                (Some(Origin { .. }), None) => "a shuffle of an inactive or missing lane".into(),
                (None, None) => "a lane that was inactive when the value was made".into(),
            };
            let finding = Finding::new(Kind::Uninitialized, at, lanes, format!("{role} comes from {source}"));
            Finding { buffer, index, origin: origin.map(|origin| origin.site), ..finding }
        });
    }
}
