//! Work-group barriers that some work-items miss.

use crate::{At, Event, Finding, Findings, Kind, Observer};

pub struct BarrierDivergence;

impl Observer for BarrierDivergence {
    fn observe(&mut self, at: &At, event: &Event, findings: &mut Findings) {
        let &Event::GroupBarrier { absent, .. } = event else { return };
        let (lanes, who) = match (at.present & !at.active, absent) {
            (0, None) => return,
            (0, Some(subgroup)) => (at.active, format!("subgroup {subgroup}")),
            (missing, _) => (missing, format!("lanes {missing:#x}")),
        };
        findings.report(Kind::BarrierDivergence, at, || {
            Finding::new(
                Kind::BarrierDivergence,
                at,
                lanes,
                format!("{who} did not reach this work-group barrier"),
            )
        });
    }
}
