//! Replaying and judging one launch.

use skc_device::{
    AtomicCall, Buffer, Comparison, Difference, Launch, Meaning, Observation, Outcome, ParameterKind, Patch,
    Run, Step, UNWRITTEN,
};

use super::stage::nonsense;
use super::{Fault, Mode, Played, Player};
use crate::{Error, Judgement, LaunchRecord, Mismatch, differing_words, judge};

/// A recorded launch, on the trace's buffers.
struct Recorded {
    launch: Launch,
    written: Vec<Patch>,
    fresh: Vec<Vec<Run>>,
    atomics: Option<Vec<AtomicCall>>,
    abandoned: bool,
}

impl Recorded {
    fn check(&self) -> Played {
        self.launch.check().map_err(nonsense)?;
        let count = self.launch.args.len();
        let ends = self.written.iter().zip(&self.fresh).map(|(written, fresh)| {
            let ascending = fresh.is_sorted_by(|a, b| a.range().end <= b.range().start);
            if ascending {
                written.end().max(fresh.last().map_or(0, |run| run.range().end))
            } else {
                usize::MAX
            }
        });
        let lengths =
            self.launch.args.iter().map(|arg| arg.buffer().map_or(0, |buffer| buffer.words as usize));
        if self.written.len() != count
            || self.fresh.len() != count
            || ends.zip(lengths).any(|(end, len)| end > len)
        {
            return Err(Fault::Nonsense("a launch's effects do not fit its arguments".into()));
        }
        Ok(())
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
    pub(super) fn launch(&mut self, record: LaunchRecord) -> Played {
        let LaunchRecord { kernel: number, grid, args, written, fresh, atomics, abandoned } = record;
        let (kernel, _) =
            self.kernels.get(number as usize).ok_or(Fault::Nonsense("an unknown kernel".into()))?;
        let on_device = Launch { kernel: kernel.clone(), grid, args: self.stage.translate_args(&args)? };
        let launch = Launch { kernel: kernel.clone(), grid, args };
        let recorded = Recorded {
            launch,
            written: written.into_iter().map(|words| words.0).collect(),
            fresh,
            atomics,
            abandoned,
        };
        recorded.check()?;
        (self.log.launch, self.log.kernel) = (self.launches, kernel.name().into());

        let buffers: Vec<(usize, Buffer)> = recorded.launch.buffers().collect();
        buffers
            .iter()
            .for_each(|&(at, buffer)| recorded.written[at].apply(self.stage.expected.get_mut(buffer)));
        let observation = match self.options.launches.contains(&self.launches) {
            true => Some(self.run_on_device(&recorded, &on_device)?),
            false => None,
        };
        let mut differing = vec![Vec::new(); recorded.written.len()];
        for &(at, buffer) in &buffers {
            let changed = observation.iter().flat_map(|observation| observation.written[at].runs());
            let runs = recorded.written[at].runs().iter().chain(&recorded.fresh[at]).chain(changed).copied();
            differing[at] =
                differing_words(self.stage.expected.get(buffer), self.stage.actual.get(buffer), runs);
        }
        self.assess(number as usize, &recorded, observation.as_ref(), &differing);

        // The next launch starts from the recorded state, so that one difference does not snowball.
        for (at, buffer) in buffers {
            let mut runs = Vec::new();
            differing[at].iter().for_each(|&word| Run { start: word as u32, len: 1 }.append_to(&mut runs));
            self.stage.set_on_device(buffer, Patch::of(self.stage.expected.get(buffer), &runs))?;
        }
        Ok(())
    }

    fn run_on_device(&mut self, recorded: &Recorded, launch: &Launch) -> Played<Observation> {
        // A store that is left out must show even where the word already holds the right value.
        for (at, buffer) in recorded.launch.buffers().filter(|_| !recorded.abandoned) {
            let (expected, actual) = (self.stage.expected.get(buffer), self.stage.actual.get(buffer));
            let mut poison = Patch::default();
            for run in &recorded.fresh[at] {
                let words: Vec<u32> = expected[run.range()].iter().map(|&word| poison_for(word)).collect();
                if words != actual[run.range()] {
                    poison.push(run.start, &words);
                }
            }
            self.stage.set_on_device(buffer, poison)?;
        }
        let pins = recorded.pins().filter(|_| self.options.mode == Mode::Pinned && !self.options.relaxed);
        (self.options.progress)(Some((self.launches, launch.kernel.name())));
        let observation = self.stage.device.observe(launch, pins);
        let observation =
            observation.map_err(|source| Error::Device { launch: Some(self.launches), source })?;
        recorded
            .launch
            .buffers()
            .for_each(|(at, buffer)| observation.written[at].apply(self.stage.actual.get_mut(buffer)));
        Ok(observation)
    }

    fn assess(
        &mut self,
        kernel: usize,
        recorded: &Recorded,
        observation: Option<&Observation>,
        differing: &[Vec<usize>],
    ) {
        let (Launch { kernel: descriptor, grid, args }, stage, log) =
            (&recorded.launch, &self.stage, &mut self.log);
        let both = Comparison {
            expected: stage.expected.outcome(&descriptor.signature, *grid, args),
            actual: stage.actual.outcome(&descriptor.signature, *grid, args),
            written: &recorded.written,
        };
        let relaxed = descriptor.meaning.and_then(|meaning| meaning.relaxed).filter(|_| self.options.relaxed);
        // Under relaxed math the device may need a few blocks more or fewer, and so overflow on its own.
        let abandoned = |outcome| if relaxed.is_some() { overflowed(outcome) } else { recorded.abandoned };
        let step =
            |outcome, written, memory| Step { outcome, written, abandoned: abandoned(outcome), memory };
        let on_device = observation.and_then(|seen| {
            log.audit(|auditor| auditor.check(&step(&both.actual, &seen.written, &stage.actual)))
        });
        let in_recording =
            log.audit(|auditor| auditor.advance(&step(&both.expected, &recorded.written, &stage.expected)));
        let outcome = Some(&both.expected);
        let in_recording = in_recording.map(|violation| log.recording_violated(outcome, violation));
        let on_device = on_device.map(|violation| log.violated(outcome, violation));

        let mut mismatch = in_recording;
        if let Some(observation) = observation {
            let judgement = match relaxed {
                Some(rule) => judge_inputs(&both, differing)
                    .and_then(|()| rule(&both))
                    .map_or_else(Judgement::Differs, |()| Judgement::Equivalent),
                None => judgement(recorded, observation, &both, differing),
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
) -> Judgement {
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
