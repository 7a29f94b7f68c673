//! Running recorded launches again on the model, to see which lanes and lines write some words.

use std::collections::BTreeSet;
use std::io::Read;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::Serialize;
use skc_sim::{AccessKind, Actor, At, Event, Findings, Kind, LaunchView, Observer, Watch, lanes_of};
use skc_traces::{Catalog, Launches, Mode, Options};

use super::line_of;

/// The last write of one source line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Writer {
    /// The line and the lane.
    #[serde(flatten)]
    pub actor: Actor,
    /// The text of the line.
    pub snippet: Option<String>,
    /// Whether it is an atomic.
    pub atomic: bool,
    /// The word that the lane wrote.
    pub word: usize,
    /// What that held after the whole subgroup's access.
    pub value: u32,
    /// How many lanes wrote the watched words at this line.
    pub count: u64,
}

/// Words to watch in one launch.
#[derive(Clone, Debug)]
pub struct Probe {
    pub launch: u64,
    /// A parameter that their buffer is bound to.
    pub parameter: String,
    pub words: Range<usize>,
    /// If given, only the atomic add that moves the word past this value counts.
    pub position: Option<u32>,
    /// The last writer comes last.
    pub writers: Vec<Writer>,
}

/// Fills in the writers of probes that are in the order of their launches. Returns why they may not be
/// the recording's.
pub fn find_writers(trace: impl Read, catalog: &Catalog, probes: &mut Vec<Probe>) -> Option<String> {
    let numbers = BTreeSet::from_iter(probes.iter().map(|probe| probe.launch));
    numbers.first()?;
    let (shared, mut model) =
        (Arc::new(Mutex::new(std::mem::take(probes))), skc_spirv::model(skc_sim::Options::checked()));
    Kind::ALL.iter().for_each(|&kind| model.machine().allow(kind));
    model.machine().add_observer(Spy {
        probes: shared.clone(),
        current: 0..0,
        buffers: Vec::new(),
        parameters: Vec::new(),
    });
    let options = Options { mode: Mode::Pinned, launches: Launches::Numbers(numbers), ..Options::default() };
    let replayed = skc_traces::replay(trace, &mut model, catalog, None, &options);

    *probes = std::mem::take(&mut lock(&shared));
    for writer in probes.iter_mut().flat_map(|probe| &mut probe.writers) {
        writer.snippet = writer.actor.site.as_ref().and_then(line_of);
    }
    match replayed {
        Err(error) => Some(format!("the model could not run the launches again: {error}")),
        Ok(report) => {
            let unlike =
                report.kernels.iter().find(|kernel| kernel.identical < kernel.launches() - kernel.abandoned);
            Some(format!(
                "the model's run of {} has other bytes than the recording, so its lanes may be others",
                unlike?.kernel
            ))
        }
    }
}

fn lock(probes: &Mutex<Vec<Probe>>) -> MutexGuard<'_, Vec<Probe>> {
    probes.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Spy {
    probes: Arc<Mutex<Vec<Probe>>>,
    /// The probes of the running launch.
    current: Range<usize>,
    /// For each of them: its buffer, which a child may have under any name.
    buffers: Vec<Option<skc_sim::Buffer>>,
    /// For each of them: the parameters that name its buffer, a bit each.
    parameters: Vec<u64>,
}

impl Observer for Spy {
    fn begin(&mut self, launch: LaunchView) -> Watch {
        if !launch.is_child() {
            let probes = lock(&self.probes);
            let own =
                probes[self.current.end..].chunk_by(|a, b| a.launch == b.launch).next().unwrap_or_default();
            self.current = self.current.end..self.current.end + own.len();
            let named =
                |probe: &Probe| launch.kernel().parameters().iter().position(|it| it.name == probe.parameter);
            self.buffers = own.iter().map(|probe| launch.buffer(named(probe)?)).collect();
        }
        let aliases = |buffer: &Option<_>| {
            launch.select(|parameter| buffer.is_some() && launch.buffer(parameter) == *buffer)
        };
        self.parameters = self.buffers.iter().map(aliases).collect();
        Watch { parameters: self.parameters.iter().fold(0, |all, bits| all | bits), ..Watch::default() }
    }

    fn observe(&mut self, at: &At, event: &Event, _: &mut Findings) {
        let Event::Access(access) = event else { return };
        if let AccessKind::Load = access.kind {
            return;
        }
        let mut probes = lock(&self.probes);
        let probes = probes[self.current.clone()].iter_mut().zip(&self.parameters);
        for (probe, _) in probes.filter(|(_, parameters)| *parameters >> access.parameter & 1 != 0) {
            for lane in lanes_of(at.active) {
                let bytes = access.bytes(lane);
                let word = probe.words.start.max(bytes.start / 4);
                let (atomic, passes) = match access.kind {
                    AccessKind::Atomic { operands, results, .. } => (
                        true,
                        probe
                            .position
                            .is_none_or(|position| position.wrapping_sub(results[lane]) < operands[lane]),
                    ),
                    _ => (false, true),
                };
                if passes && word < probe.words.end.min(bytes.end.div_ceil(4)) {
                    let (actor, value) = (Actor::of(at, 1 << lane), at.launch.word(access.parameter, word));
                    let earlier = probe.writers.iter().position(|writer| writer.actor.site == actor.site);
                    let count = 1 + earlier.map_or(0, |earlier| probe.writers.remove(earlier).count);
                    probe.writers.push(Writer { actor, snippet: None, atomic, word, value, count });
                }
            }
        }
    }
}
