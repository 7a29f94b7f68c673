//! Collectives that some lanes miss.

use crate::{At, Event, Finding, Findings, Kind, Observer};

pub struct DivergentCollective;

impl Observer for DivergentCollective {
    fn observe(&mut self, at: &At, event: &Event, findings: &mut Findings) {
        let &Event::Collective { name, needs } = event else { return };
        let missing = needs & !at.active;
        if missing != 0 {
            findings.report(Kind::DivergentCollective, at, || {
                let message = format!("{name} needs every lane, but lanes {missing:#x} did not reach it");
                Finding::new(Kind::DivergentCollective, at, missing, message)
            });
        }
    }
}
