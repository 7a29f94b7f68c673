//! Broadcasts from no single existing lane.

use crate::{At, Event, Finding, Findings, Kind, Observer};

pub struct LaneIndex;

impl Observer for LaneIndex {
    fn observe(&mut self, at: &At, event: &Event, findings: &mut Findings) {
        let &Event::BadLaneIndex { lane, index, first } = event else { return };
        findings.report(Kind::BadLaneIndex, at, || {
            let message = if index == first {
                format!("broadcast from lane {index} of a subgroup of {}", at.present.count_ones())
            } else {
                format!(
                    "a broadcast's index must not vary, but is {first} in one lane and {index} in lane {lane}"
                )
            };
            Finding::new(Kind::BadLaneIndex, at, 1 << lane, message)
        });
    }
}
