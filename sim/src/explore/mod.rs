//! Running the same work under many schedules.

mod blame;
mod exhaustive;

use std::fmt;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::{Allow, Finding, Machine, Options, Schedule};

/// Which schedules to try.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Search {
    /// These seeds, on every thread. Ranges that do not overlap share out the work.
    Seeds(Range<u64>),
    /// Every interleaving of global accesses and every order of colliding lanes, up to this many. It
    /// suits launches of two or three subgroups that take a few steps each.
    Exhaustive(u64),
    /// Just this one, to repeat a failure.
    Only(Schedule),
}

/// Runs work on fresh checked machines: first in order, and then under each schedule of a search.
#[derive(Clone, Debug)]
pub struct Explorer {
    /// The schedules.
    pub search: Search,
    /// The machines' options. `threads` is how many run at once.
    pub options: Options,
    /// Findings that pass.
    pub allow: Vec<Allow>,
}

/// A search that found nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Explored {
    /// The schedules that were tried, without the in-order one.
    pub schedules: u64,
    /// Whether they were all that the search stands for. An exhaustive search may hit its limit.
    pub complete: bool,
}

/// The first schedule of a search that failed.
pub struct Failure<E> {
    /// `Options { schedule, ..Options::checked() }` repeats it exactly.
    pub schedule: Schedule,
    /// The work's own error, or an `order-dependence` finding.
    pub error: E,
}

impl<E: fmt::Display> fmt::Display for Failure<E> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let schedule = self.schedule;
        write!(
            f,
            "{}\nunder {schedule}; to repeat it: Machine::new(Options::checked().under(Schedule::{schedule:?}))",
            self.error
        )
    }
}

/// The report itself, so that `unwrap` in a test prints something to read.
impl<E: fmt::Display> fmt::Debug for Failure<E> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "\n{self}")
    }
}

impl<E: fmt::Display> std::error::Error for Failure<E> {}

impl Explorer {
    /// A search on every core.
    pub fn new(search: Search) -> Self {
        Self {
            search,
            options: Options { threads: Options::fast().threads, ..Options::checked() },
            allow: Vec::new(),
        }
    }

    /// Every run must be clean and return an equal value. So return what must not vary: sort a list whose
    /// order may.
    pub fn run<T: PartialEq + Sync, E: From<Vec<Finding>> + Send>(
        &self,
        work: impl Fn(&mut Machine) -> Result<T, E> + Sync,
    ) -> Result<Explored, Failure<E>> {
        self.run_comparing(work, |first, other| (first != other).then(|| "the results differ".into()))
    }

    /// The same, with a function that tells how two results differ if they do.
    pub fn run_comparing<T: Sync, E: From<Vec<Finding>> + Send>(
        &self,
        work: impl Fn(&mut Machine) -> Result<T, E> + Sync,
        difference: impl Fn(&T, &T) -> Option<String> + Sync,
    ) -> Result<Explored, Failure<E>> {
        let schedule = Schedule::InOrder;
        let first = work(&mut self.machine(schedule)).map_err(|error| Failure { schedule, error })?;
        let attempt = |machine: &mut Machine| {
            let schedule = machine.options().schedule;
            let Some(difference) =
                difference(&first, &work(machine).map_err(|error| Failure { schedule, error })?)
            else {
                return Ok(());
            };
            let run = |schedule| blame::atomics_of(self.machine(schedule), |machine| _ = work(machine));
            let finding = blame::finding(&run(Schedule::InOrder), &run(schedule), &difference);
            if self.allow.iter().any(|allow| allow.covers(&finding)) {
                Ok(())
            } else {
                Err(Failure { schedule, error: vec![finding].into() })
            }
        };
        match self.search.clone() {
            Search::Only(schedule) => {
                attempt(&mut self.machine(schedule)).map(|()| Explored { schedules: 1, complete: true })
            }
            Search::Seeds(seeds) => self.try_seeds(seeds, attempt),
            Search::Exhaustive(limit) => {
                exhaustive::search(limit, |schedule| self.machine(schedule), attempt)
            }
        }
    }

    fn machine(&self, schedule: Schedule) -> Machine {
        let mut machine = Machine::new(Options { checked: true, ..self.options.under(schedule) });
        self.allow.iter().for_each(|allow| machine.allow(allow.clone()));
        machine
    }

    /// Threads claim seeds in order and stop past the lowest failure, so the answer does not depend on them.
    fn try_seeds<F: Send>(
        &self,
        seeds: Range<u64>,
        attempt: impl Fn(&mut Machine) -> Result<(), F> + Sync,
    ) -> Result<Explored, F> {
        let (next, end, failures) =
            (AtomicU64::new(seeds.start), AtomicU64::new(seeds.end), Mutex::new(Vec::new()));
        let claim = || {
            next.try_update(Ordering::SeqCst, Ordering::SeqCst, |seed| {
                (seed < end.load(Ordering::SeqCst)).then(|| seed + 1)
            })
            .ok()
        };
        let serve = || {
            while let Some(seed) = claim() {
                if let Err(failure) = attempt(&mut self.machine(Schedule::Seeded(seed))) {
                    end.fetch_min(seed, Ordering::SeqCst);
                    failures.lock().expect("nothing panics under this lock").push((seed, failure));
                }
            }
        };
        std::thread::scope(|scope| {
            (1..self.options.threads).for_each(|_| _ = scope.spawn(serve));
            serve();
        });
        let lowest = failures
            .into_inner()
            .expect("nothing panics under this lock")
            .into_iter()
            .min_by_key(|(seed, _)| *seed);
        lowest.map_or(
            Ok(Explored { schedules: seeds.end.saturating_sub(seeds.start), complete: true }),
            |(_, failure)| Err(failure),
        )
    }
}
