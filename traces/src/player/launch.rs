//! Replaying and judging one launch.

use skc_device::{
    Arg, AtomicCall, Buffer, Comparison, Difference, Launch, Meaning, Observation, Outcome, ParameterKind,
    Patch, Run, Step, UNWRITTEN, Value,
};

use super::{Mode, Player};
use crate::{ArrayRule, Error, Judgement, LaunchRecord, Mirror, Mismatch, differing_words, judge};

/// A recorded launch, on the trace's buffers.
struct Recorded {
    launch: Launch,
    written: Vec<Patch>,
    fresh: Vec<Vec<Run>>,
    atomics: Option<Vec<AtomicCall>>,
    abandoned: bool,
    /// For a user's launch: its buffers before it.
    before: Option<Vec<(Buffer, Vec<u32>)>>,
}

impl Recorded {
    /// A user's kernel may write other words when its atomics go in another order.
    fn writes_fixed_words(&self) -> bool {
        !self.abandoned && (self.before.is_none() || self.atomics.as_ref().is_some_and(Vec::is_empty))
    }

    /// The atomics, if their results can be handed to the device in any order.
    fn pins(&self) -> Option<&[AtomicCall]> {
        let independent = !self.launch.kernel.signature.waits;
        self.atomics
            .as_deref()
            .filter(|calls| independent && calls.iter().all(|call| call.op.is_commutative()))
    }
}

impl Player<'_, '_> {
    /// `expected` is the state that the recorded launch left.
    pub(super) fn launch(
        &mut self,
        number: u64,
        record: LaunchRecord,
        expected: &Mirror,
    ) -> crate::Result<()> {
        let LaunchRecord { kernel, grid, args, written, fresh, atomics, abandoned } = record;
        let launch = Launch { kernel: self.kernels[kernel as usize].0.clone(), grid, args };
        (self.log.launch, self.log.kernel) = (number, launch.kernel.name().into());
        let written = written.into_iter().map(|words| words.0).collect();
        let mut recorded = Recorded { launch, written, fresh, atomics, abandoned, before: None };

        let buffers: Vec<(usize, Buffer)> = recorded.launch.buffers().collect();
        if !self.options.launches.contains(number, &self.log.kernel) {
            self.assess(kernel as usize, &recorded, expected, None, &[]);
            let mut written = recorded.written;
            let write =
                |(at, buffer): (usize, Buffer)| self.stage.write(buffer, std::mem::take(&mut written[at]));
            return Ok(buffers.into_iter().try_for_each(write)?);
        }
        if recorded.launch.kernel.signature.has_arrays() {
            recorded.before = Some(
                buffers.iter().map(|&(_, buffer)| (buffer, self.stage.memory.get(buffer).to_vec())).collect(),
            );
        }
        let observation = self.run_on_device(&recorded, expected)?;
        let mut differing = vec![Vec::new(); recorded.written.len()];
        for &(at, buffer) in &buffers {
            let runs = [recorded.written[at].runs(), &recorded.fresh[at], observation.written[at].runs()];
            differing[at] = differing_words(
                expected.get(buffer),
                self.stage.memory.get(buffer),
                runs.into_iter().flatten().copied(),
            );
        }
        self.assess(kernel as usize, &recorded, expected, Some(&observation), &differing);

        // The next launch starts from the recorded state, so that one difference does not snowball.
        for (at, buffer) in buffers {
            let mut runs = Vec::new();
            differing[at].iter().for_each(|&word| Run { start: word as u32, len: 1 }.append_to(&mut runs));
            self.stage.write(buffer, Patch::of(expected.get(buffer), &runs))?;
        }
        Ok(())
    }

    fn run_on_device(&mut self, recorded: &Recorded, expected: &Mirror) -> crate::Result<Observation> {
        // A store that is left out must show even where the word already holds the right value.
        for (at, buffer) in recorded.launch.buffers().filter(|_| recorded.writes_fixed_words()) {
            let (expected, actual) = (expected.get(buffer), self.stage.memory.get(buffer));
            let mut poison = Patch::default();
            for run in &recorded.fresh[at] {
                let words: Vec<u32> = expected[run.range()].iter().map(|&word| poison_for(word)).collect();
                if words != actual[run.range()] {
                    poison.push(run.start, &words);
                }
            }
            self.stage.write(buffer, poison)?;
        }
        let pins = recorded.pins().filter(|_| self.options.mode == Mode::Pinned && !self.options.relaxed);
        (self.options.progress)(Some((self.log.launch, &self.log.kernel)));
        let observation = self.stage.observe(&recorded.launch, pins);
        let observation =
            observation.map_err(|source| Error::Device { launch: Some(self.log.launch), source })?;
        recorded
            .launch
            .buffers()
            .for_each(|(at, buffer)| observation.written[at].apply(self.stage.memory.get_mut(buffer)));
        Ok(observation)
    }

    fn assess(
        &mut self,
        kernel: usize,
        recorded: &Recorded,
        expected: &Mirror,
        observation: Option<&Observation>,
        differing: &[Vec<usize>],
    ) {
        let (Launch { kernel: descriptor, grid, args }, stage, log) =
            (&recorded.launch, &self.stage, &mut self.log);
        let both = Comparison {
            expected: expected.outcome(&descriptor.signature, *grid, args),
            actual: stage.memory.outcome(&descriptor.signature, *grid, args),
            written: &recorded.written,
        };
        let relaxed = descriptor.meaning.and_then(|meaning| meaning.relaxed).filter(|_| self.options.relaxed);
        // Under relaxed math the device may need a few blocks more or fewer, and so overflow on its own.
        let abandoned = |outcome| if relaxed.is_some() { overflowed(outcome) } else { recorded.abandoned };
        let step =
            |outcome, written, memory| Step { outcome, written, abandoned: abandoned(outcome), memory };
        let on_device = observation.and_then(|seen| {
            log.audit(|auditor| auditor.check(&step(&both.actual, &seen.written, &stage.memory)))
        });
        let in_recording =
            log.audit(|auditor| auditor.advance(&step(&both.expected, &recorded.written, expected)));
        let outcome = Some(&both.expected);
        let in_recording = in_recording.map(|violation| log.recording_violated(outcome, violation));
        let on_device = on_device.map(|violation| log.violated(outcome, violation));

        let mut mismatch = in_recording;
        if let Some(observation) = observation {
            let judgement = match relaxed {
                Some(rule) => judge_inputs(&both, differing)
                    .and_then(|()| rule(&both))
                    .map_or_else(Judgement::Differs, |()| Judgement::Equivalent),
                None => judgement(recorded, observation, &both, differing, self.catalog.array_rule),
            };
            let compared = if let Judgement::Differs(difference) = &judgement {
                Some(log.locate(outcome, difference.clone()))
            } else {
                None
            };
            mismatch = mismatch.or(misconduct(observation, recorded, log.launch)).or(compared).or(on_device);

            let report = &mut self.kernels[kernel].1;
            *match judgement {
                _ if mismatch.is_some() => &mut report.failed,
                _ if recorded.abandoned => &mut report.abandoned,
                Judgement::Identical => &mut report.identical,
                Judgement::Equivalent => &mut report.equivalent,
                _ => &mut report.not_judged,
            } += 1;
            report.replayed_free += u64::from(self.options.mode == Mode::Pinned && !observation.pinned);
            report.device_ms += observation.elapsed.as_secs_f64() * 1e3;
            self.timings.push((log.launch, report.kernel.clone(), observation.elapsed.as_secs_f64() * 1e3));
            report.first_mismatch = report.first_mismatch.take().or(mismatch.clone());
        }
        log.first = log.first.take().or(mismatch);
    }
}

fn poison_for(expected: u32) -> u32 {
    if expected == UNWRITTEN { !UNWRITTEN } else { UNWRITTEN }
}

fn judgement(
    recorded: &Recorded,
    observation: &Observation,
    both: &Comparison,
    differing: &[Vec<usize>],
    array_rule: Option<ArrayRule>,
) -> Judgement {
    if let Some((before, rule)) = recorded.before.as_ref().zip(array_rule)
        && differing.iter().any(|words| !words.is_empty())
    {
        let value = |arg: &Arg| match *arg {
            Arg::Scalar(bits) => Value::Scalar(bits),
            Arg::Buffer(buffer) => Value::Words(
                before.iter().find(|(known, _)| *known == buffer).map_or(&[], |(_, words)| words),
            ),
        };
        let before = Outcome { values: recorded.launch.args.iter().map(value).collect(), ..both.expected };
        return rule(&recorded.launch.kernel, &before, [&both.expected, &both.actual]);
    }
    if recorded.abandoned && !observation.pinned {
        return judge_abandoned(both, differing).map_or_else(Judgement::Differs, |()| Judgement::Equivalent);
    }
    let is_ordered = observation.pinned || recorded.atomics.as_ref().is_some_and(Vec::is_empty);
    judge(both, differing, if is_ordered { Some(Meaning::EXACT) } else { recorded.launch.kernel.meaning })
}

/// It must set the same status and leave its inputs alone. The auditor looks after live data.
fn judge_abandoned(both: &Comparison, differing: &[Vec<usize>]) -> Result<(), Difference> {
    let signature = both.expected.signature;
    let status = signature
        .status
        .and_then(|status| Some((signature.parameters.get(status.parameter)?, status.word as usize)));
    status
        .map_or(Ok(()), |(parameter, word)| both.equal(&parameter.name, [word]))
        .and_then(|()| judge_inputs(both, differing))
}

fn judge_inputs(both: &Comparison, differing: &[Vec<usize>]) -> Result<(), Difference> {
    let mut inputs = both
        .expected
        .signature
        .parameters
        .iter()
        .zip(differing)
        .filter(|(parameter, _)| parameter.kind == ParameterKind::Input);
    inputs.try_for_each(|(parameter, words)| both.equal(&parameter.name, words.iter().copied()))
}

fn overflowed(outcome: &Outcome) -> bool {
    let signature = outcome.signature;
    let status = signature.status.and_then(|status| {
        outcome.words(&signature.parameters.get(status.parameter)?.name).get(status.word as usize)
    });
    status.is_some_and(|&status| status != 0)
}

/// What only the device can see: a write into a guard band, or atomics other than the recorded ones.
fn misconduct(observation: &Observation, recorded: &Recorded, launch: u64) -> Option<Mismatch> {
    let signature = &recorded.launch.kernel.signature;
    let mismatch = |parameter: usize, word: i64, field: &str, detail: String| {
        let buffer =
            signature.parameters.get(parameter).map_or(String::new(), |parameter| parameter.name.clone());
        Mismatch { launch, kernel: signature.name.clone(), buffer, word, field: field.into(), detail }
    };
    let trespass = observation.trespass.map(|trespass| {
        let detail = format!("a stray write of {:#010x} outside the buffer", trespass.value);
        mismatch(trespass.parameter, trespass.word, "guard band", detail)
    });
    trespass.or_else(|| {
        let (item, calls) = (observation.unpinned_item?, recorded.atomics.as_deref()?);
        let call = calls.iter().find(|call| call.item == item).or(calls.first())?;
        let detail =
            format!("work-item {item} made atomics with other addresses, operands or counts than recorded");
        Some(mismatch(call.parameter as usize, call.word.into(), "atomic", detail))
    })
}
