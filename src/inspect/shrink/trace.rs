//! Shrinking a trace: to the launch that fails, and then to its first few work-groups.

use skc_traces::{Catalog, Excerpt, Options, Reader, Record, Recorder, Verdict, Writer};

use super::{Judge, Symptom};
use crate::{Error, Result};

/// What is left of a trace.
#[derive(Clone, Debug)]
pub struct SmallTrace {
    /// How it fails.
    pub symptom: Symptom,
    /// The trace's bytes.
    pub trace: Vec<u8>,
    /// Its launches, before and after.
    pub launches: [u64; 2],
    /// The work-groups of the launch that fails, before and after.
    pub work_groups: [u32; 2],
}

/// Shrinks a trace's bytes. On the model, the `right` kernels supply the results of smaller launches.
pub fn trace(whole: &[u8], right: &Catalog, judge: &mut dyn Judge) -> Result<SmallTrace> {
    let (symptom, launch) = judge.first(Ok(whole))?;
    let (launch, launches) = (launch.unwrap_or_default(), skc_traces::list(whole)?.launches.len() as u64);
    let (mut excerpt, mut trace) = (Excerpt::cut(whole, launch)?, Vec::new());
    let groups = excerpt.launch.grid.group_count();
    excerpt.write(&mut trace)?;
    if !judge.fails_alike(Ok(&trace), &symptom)? {
        // Only an invariant shows it, and those need the launches before.
        let trace = up_to(whole, launch)?;
        if !judge.fails_alike(Ok(&trace), &symptom)? {
            return Error::invalid(format!("{symptom} does not show every time; try --repeat"));
        }
        return Ok(SmallTrace { symptom, trace, launches: [launches, launch + 1], work_groups: [groups; 2] });
    }
    for axis in (0..3).rev() {
        let (mut passes, mut fails) = (0, excerpt.launch.grid.groups[axis]);
        while fails - passes > 1 {
            // Most faults show in the first work-group.
            let count = if passes == 0 { 1 } else { (2 * passes).min(passes.midpoint(fails)) };
            excerpt.launch.grid.groups[axis] = count;
            match record(&excerpt, right) {
                Ok(Some(smaller)) if judge.fails_alike(Ok(&smaller), &symptom)? => {
                    (fails, trace) = (count, smaller)
                }
                _ => passes = count,
            }
        }
        excerpt.launch.grid.groups[axis] = fails;
    }
    Ok(SmallTrace {
        symptom,
        trace,
        launches: [launches, 1],
        work_groups: [groups, excerpt.launch.grid.group_count()],
    })
}

/// Nothing if the results would fail a right kernel too.
fn record(excerpt: &Excerpt, catalog: &Catalog) -> Result<Option<Vec<u8>>> {
    let version = excerpt.preamble.layout_version;
    let model = |seed| skc_spirv::model(skc_sim::Options::checked().seeded(seed));
    let mut first = model(1);
    let (kernel, _) = catalog.resolve(&excerpt.kernel, version, &first)?;
    let mut recorder = Recorder::new(&mut first, Vec::new(), version)?;
    excerpt.run(&kernel, &mut recorder)?;
    let trace = recorder.finish()?;
    let again = skc_traces::replay(&trace[..], &mut model(2), catalog, None, &Options::default())?;
    Ok((again.verdict() != Verdict::Fail).then_some(trace))
}

/// A complete trace with no launch after this one.
fn up_to(whole: &[u8], last: u64) -> Result<Vec<u8>> {
    let (mut writer, mut launches) = (Writer::new(Vec::new())?, 0);
    for record in Reader::new(whole)? {
        let record = record?;
        launches += u64::from(matches!(record, Record::Launch(_)));
        if launches > last + 1 || matches!(record, Record::Index(_)) {
            break;
        }
        writer.write(&record)?;
    }
    Ok(writer.finish()?)
}
