//! Finding the first launch at which two traces differ in meaning.
//!
//! While a launch has the same inputs in both, its two results are compared by the kernel's rule. Once
//! atomics have renamed blocks, its inputs differ too. Then each result is compared with what a referee
//! makes of its own inputs: if both agree with that, and all before did, they still mean the same.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::{Read, Seek};

use serde::Serialize;
use skc_device::{Buffer, Comparison, Device, Difference, Meaning, Patch, Run};

use crate::{
    Catalog, Cursor, Judgement, LaunchRecord, Launches, Mismatch, Options, Record, Result, Verdict,
    differing_words, judge, replay,
};

/// How two traces relate.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Diff {
    /// The launches that agree, before any that differs.
    pub agreeing: u64,
    /// Whether those have the same bytes, too.
    pub identical: bool,
    /// The first that differs. The first trace's values are the "expected" ones.
    pub first_mismatch: Option<Mismatch>,
    /// Why finding no mismatch proves nothing.
    pub doubt: Option<&'static str>,
}

impl Diff {
    /// The bottom line.
    pub fn verdict(&self) -> Verdict {
        Verdict::of(self.first_mismatch.is_some(), self.doubt.is_some())
    }
}

/// Compares two traces. The referee is a device that is trusted to be right, such as the checked model.
pub fn diff(mut traces: [impl Read + Seek; 2], referee: &mut dyn Device, catalog: &Catalog) -> Result<Diff> {
    let [first, second] = &mut traces;
    let sides = [Side::new(first)?, Side::new(second)?];
    let (mut diff, renamed) =
        Pair { sides, catalog, diverged: HashSet::new(), for_referee: BTreeSet::new() }.compare()?;
    if renamed.is_empty() {
        return Ok(diff);
    }
    let options = Options { launches: Launches::Numbers(renamed), stop_early: true, ..Options::default() };
    for (trace, which) in traces.iter_mut().zip(["first", "second"]) {
        trace.rewind()?;
        let report = replay(trace, referee, catalog, None, &options)?;
        diff.doubt = diff.doubt.or(report.doubt());
        if let Some(mut mismatch) = report.first_mismatch.filter(|mismatch| mismatch.launch < diff.agreeing) {
            mismatch.detail =
                format!("the {which} trace disagrees with the {}: {}", referee.name(), mismatch.detail);
            (diff.agreeing, diff.first_mismatch) = (mismatch.launch, Some(mismatch));
        }
    }
    Ok(diff)
}

struct Side<R: Read> {
    cursor: Cursor<R>,
    /// What the host has written since a launch last had the buffer.
    uploads: HashMap<Buffer, Vec<Patch>>,
    copies: Vec<(Buffer, Buffer)>,
}

impl<R: Read> Side<R> {
    fn new(trace: R) -> Result<Self> {
        Ok(Self { cursor: Cursor::new(trace)?, uploads: HashMap::new(), copies: Vec::new() })
    }

    fn next_launch(&mut self) -> Result<Option<LaunchRecord>> {
        while let Some(record) = self.cursor.advance()? {
            match record {
                Record::Launch(launch) => return Ok(Some(launch)),
                Record::Write(buffer, words) => self.uploads.entry(buffer).or_default().push(words.0),
                Record::Fill(buffer, run, value) => {
                    self.uploads
                        .entry(buffer)
                        .or_default()
                        .push(Patch::at(run.start, vec![value; run.len as usize]));
                }
                Record::Copy(from, _, to, _) => self.copies.push((from, to)),
                Record::ReleaseBuffer(buffer) => _ = self.uploads.remove(&buffer),
                _ => {}
            }
        }
        Ok(None)
    }
}

struct Pair<'a, R: Read> {
    sides: [Side<R>; 2],
    catalog: &'a Catalog,
    /// The first trace's buffers whose bytes have parted from the second's.
    diverged: HashSet<Buffer>,
    for_referee: BTreeSet<u64>,
}

impl<R: Read> Pair<'_, R> {
    /// Returns all that the traces alone can tell, and the launches that need a referee.
    fn compare(mut self) -> Result<(Diff, BTreeSet<u64>)> {
        let mut diff = Diff::default();
        loop {
            let launches = [self.sides[0].next_launch()?, self.sides[1].next_launch()?];
            let Some(side) = launches.iter().position(Option::is_some) else { break };
            let kernel = launches[side]
                .as_ref()
                .map(|launch| self.sides[side].cursor.kernel(launch).name().to_string());
            let judgement = match &launches {
                [Some(first), Some(second)] => self.compare_launch([first, second]),
                _ if !self.sides[1 - side].cursor.is_complete() => break,
                _ => Judgement::Differs(Difference::new(
                    "",
                    0,
                    format!("the {} trace has ended", ["second", "first"][side]),
                )),
            };
            match judgement {
                Judgement::Differs(difference) => {
                    diff.first_mismatch =
                        Some(Mismatch::new(diff.agreeing, &kernel.unwrap_or_default(), difference, None));
                    break;
                }
                Judgement::NotJudged => diff.doubt = Some(crate::report::NO_RULE),
                _ => {}
            }
            diff.agreeing += 1;
        }
        if !(self.sides[0].cursor.verify_rest()? & self.sides[1].cursor.verify_rest()?) {
            diff.doubt = Some("a trace is incomplete");
        }
        diff.doubt = diff.doubt.or((diff.agreeing == 0).then_some(crate::report::NOTHING_COMPARED));
        diff.identical = self.diverged.is_empty() && diff.first_mismatch.is_none();
        Ok((diff, self.for_referee))
    }

    fn compare_launch(&mut self, launches: [&LaunchRecord; 2]) -> Judgement {
        if let Err(difference) = self.compare_calls(launches) {
            return Judgement::Differs(difference);
        }
        for (from, to) in self.sides[0].copies.drain(..) {
            self.diverged.extend(self.diverged.contains(&from).then_some(to));
        }
        self.sides[1].copies.clear();
        let ([first, second], [a, b]) = (launches, self.sides.each_ref().map(|side| &side.cursor));
        let had_same_inputs = first.buffers().all(|(_, buffer)| !self.diverged.contains(&buffer));
        let mut differing = vec![Vec::new(); first.args.len()];
        for ((at, own), (_, other)) in first.buffers().zip(second.buffers()) {
            let runs = launches.iter().flat_map(|launch| launch.written[at].0.runs()).copied();
            differing[at] = differing_words(a.memory().get(own), b.memory().get(other), runs);
            self.diverged.extend((!differing[at].is_empty()).then_some(own));
        }
        if !had_same_inputs {
            self.for_referee.insert(a.launches() - 1);
        }
        if !had_same_inputs || first.abandoned {
            return Judgement::Equivalent;
        }
        let known = self.catalog.fitting(a.kernel(first), a.preamble().layout_version);
        let meaning =
            if first.is_ordered() { Some(Meaning::EXACT) } else { known.and_then(|kernel| kernel.meaning) };
        judge(
            &Comparison { expected: a.outcome(first), actual: b.outcome(second), written: first.patches() },
            &differing,
            meaning,
        )
    }

    /// The host must have asked for the same thing.
    fn compare_calls(&mut self, [first, second]: [&LaunchRecord; 2]) -> std::result::Result<(), Difference> {
        let [a, b] = &mut self.sides;
        let (signature, other) = (&a.cursor.kernel(first).signature, &b.cursor.kernel(second).signature);
        let unlike = |name: &str, detail: String| Err(Difference::new(name, 0, detail));
        if signature != other {
            let version = if signature.name == other.name { "another version of " } else { "" };
            return unlike("", format!("the second trace launches {version}{}", other.name));
        }
        if first.grid != second.grid {
            let [first, second] = [first, second]
                .map(|launch| format!("{:?} groups of {:?}", launch.grid.groups, launch.grid.group_size));
            return unlike("", format!("the first trace has {first}, the second {second}"));
        }
        if !first.buffers().map(|(at, _)| at).eq(second.buffers().map(|(at, _)| at)) {
            return unlike("", "they bind different arguments to one buffer".into());
        }
        for (parameter, (own, other)) in signature.parameters.iter().zip(first.args.iter().zip(&second.args))
        {
            let name = &parameter.name;
            let Some((own, other)) = own.buffer().zip(other.buffer()) else {
                if own != other {
                    return unlike(name, format!("the first trace passes {own:?}, the second {other:?}"));
                }
                continue;
            };
            if own.words != other.words {
                return unlike(
                    name,
                    format!("it has {} words in the first trace, {} in the second", own.words, other.words),
                );
            }
            let uploads = [a.uploads.remove(&own), b.uploads.remove(&other)].map(Option::unwrap_or_default);
            if let Some(word) = first_unlike(&uploads) {
                return Err(Difference::new(name, word, "the host gave it other input"));
            }
        }
        if first.abandoned != second.abandoned {
            return unlike(
                "",
                format!("only the {} trace overflows", if first.abandoned { "first" } else { "second" }),
            );
        }
        Ok(())
    }
}

/// The first word that two series of uploads set differently, however each was cut into pieces.
fn first_unlike(uploads: &[Vec<Patch>; 2]) -> Option<usize> {
    if uploads[0] == uploads[1] {
        return None;
    }
    let len = uploads.iter().flatten().map(Patch::end).max()?;
    let [first, second] = uploads.each_ref().map(|patches| {
        let mut words = vec![skc_device::UNWRITTEN; len];
        patches.iter().for_each(|patch| patch.apply(&mut words));
        words
    });
    differing_words(&first, &second, [Run { start: 0, len: len as u32 }]).first().copied()
}
