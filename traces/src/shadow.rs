//! Completing what an OpenCL device can tell about a launch.
//!
//! A device shows only the words that changed, so a store of the value that was there already would later
//! pass for a stray write. The model runs each launch from the same state, and supplies its footprint.

use skc_device::{Launch, Observation, Patch, Result, Run};

use crate::stage::Stage;

/// Widens the device's observation, and brings the model to the device's state.
pub fn complete(model: &mut Stage, launch: &Launch, seen: &mut Observation) -> Result<()> {
    let own = model.observe(launch, None)?;
    for (at, buffer) in launch.buffers() {
        seen.written[at].apply(model.memory.get_mut(buffer));
        let runs = union(seen.written[at].runs(), own.written[at].runs());
        seen.written[at] = Patch::of(model.memory.get(buffer), &runs);
        model.write(buffer, seen.written[at].clone())?;
    }
    // What the model's atomics returned says nothing about the device's.
    (seen.fresh, seen.atomics) = (own.fresh, own.atomics.filter(Vec::is_empty));
    Ok(())
}

fn union(a: &[Run], b: &[Run]) -> Vec<Run> {
    let mut runs = [a, b].concat();
    runs.sort_by_key(|run| run.start);
    runs.dedup_by(|next, kept| {
        let touches = next.start <= kept.start + kept.len;
        if touches {
            kept.len = kept.len.max(next.start + next.len - kept.start);
        }
        touches
    });
    runs
}
