//! The host's threads.

mod job;

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam::channel::{self, Receiver, Sender};
use crossbeam::utils::Backoff;

use job::{Job, Loan, Work};

/// Work comes in bursts, and waking a sleeping thread takes longer than much of it. This spans a GPU's frame.
const STAY_AWAKE: Duration = Duration::from_millis(2);
/// Each claim takes this share of what is left for a thread.
const SHARE: u32 = 8;

/// Starting threads takes longer than a small picture, so they start once callers have worked this long alone.
const LONG_ALONE: Duration = Duration::from_millis(1);
/// Handing out work costs a few microseconds, and so do atomics that go from core to core. Work of a few
/// light units is done sooner alone, so the caller tries that for this long.
const BRIEFLY_ALONE: Duration = Duration::from_micros(25);
/// Fewer units tend to be heavy, and more are always worth sharing.
const FEW_LIGHT_UNITS: Range<u32> = 64..1024;

/// Threads that help whoever calls. Fast mode runs its launches on them, and a host can prepare the next
/// one on the same threads, so that neither has to wake its own or wait for a core.
#[derive(Debug)]
pub struct Workers {
    threads: usize,
    helpers: OnceLock<Vec<Sender<Arc<Job>>>>,
    nanoseconds_alone: AtomicU64,
}

impl Workers {
    /// The number of threads that can run at once.
    pub fn cores() -> usize {
        static CORES: LazyLock<usize> =
            LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
        *CORES
    }

    /// The process's one team of so many threads, of which the caller is the first. The others start when
    /// there is enough to do, and sleep when there has been nothing for 2 ms.
    pub fn of(threads: usize) -> &'static Self {
        static TEAMS: Mutex<Vec<&Workers>> = Mutex::new(Vec::new());
        let (mut teams, threads) = (TEAMS.lock().unwrap_or_else(PoisonError::into_inner), threads.max(1));
        teams.iter().copied().find(|team| team.threads == threads).unwrap_or_else(|| {
            let team = Self { threads, helpers: OnceLock::new(), nanoseconds_alone: AtomicU64::new(0) };
            teams.push_mut(Box::leak(Box::new(team)))
        })
    }

    /// Does each task on some thread, and returns the results in order. A task should take some
    /// microseconds, and may itself call this.
    pub fn map<T: Send, R: Send>(
        &self,
        tasks: impl IntoIterator<Item = T>,
        work: impl Fn(T) -> R + Sync,
    ) -> Vec<R> {
        let tasks = Vec::from_iter(tasks);
        if self.threads == 1 || tasks.len() <= 1 {
            return tasks.into_iter().map(work).collect();
        }
        self.map_beside(tasks, work, || ()).0
    }

    /// The same, while the caller first does its `own` work. The others put any newer work ahead of these tasks.
    pub fn map_beside<T: Send, R: Send, O>(
        &self,
        tasks: impl IntoIterator<Item = T>,
        work: impl Fn(T) -> R + Sync,
        own: impl FnOnce() -> O,
    ) -> (Vec<R>, O) {
        let slots = Vec::from_iter(tasks.into_iter().map(|task| Mutex::new((Some(task), None))));
        let work = |units: Range<u32>| {
            for slot in &slots[units.start as usize..units.end as usize] {
                let (task, result) = &mut *slot.lock().unwrap_or_else(PoisonError::into_inner);
                *result = task.take().map(&work);
            }
        };
        let loan = Loan::new(slots.len() as u32, u32::MAX, &work);
        let is_offered = self.patience().is_zero();
        if is_offered {
            self.offer(&loan.0);
        }
        let own = own();
        if !is_offered {
            self.offer_after(&loan.0, self.patience());
        }
        drop(loan);
        let results = slots.into_iter().map(|slot| slot.into_inner().ok().and_then(|(_, result)| result));
        (results.map(|result| result.expect("every task has run")).collect(), own)
    }

    /// Does many small units of work, a range at a time.
    pub(crate) fn share(&self, total: u32, work: &Work) {
        let loan = Loan::new(total, SHARE * self.threads as u32, work);
        let patience = match total {
            _ if FEW_LIGHT_UNITS.contains(&total) => self.patience().max(BRIEFLY_ALONE),
            _ if total < FEW_LIGHT_UNITS.start => self.patience(),
            _ => Duration::ZERO,
        };
        self.offer_after(&loan.0, patience);
    }

    /// How much longer to work alone before starting the helpers.
    fn patience(&self) -> Duration {
        let so_far = Duration::from_nanos(self.nanoseconds_alone.load(Ordering::Relaxed));
        if self.helpers.get().is_some() { Duration::ZERO } else { LONG_ALONE.saturating_sub(so_far) }
    }

    fn offer_after(&self, job: &Arc<Job>, patience: Duration) {
        let (start, mut has_more) = (Instant::now(), true);
        while has_more && start.elapsed() < patience {
            has_more = job.step(16);
        }
        self.nanoseconds_alone.fetch_add(start.elapsed().as_nanos() as u64, Ordering::Relaxed);
        if has_more {
            self.offer(job);
        }
    }

    fn offer(&self, job: &Arc<Job>) {
        let helpers = self.helpers.get_or_init(|| self.start());
        let count = helpers.len().min(job.total as usize);
        // A lone task tends to be long, so it goes to the helper that jobs of a few units leave out.
        let chosen = if job.total == 1 { &helpers[helpers.len() - count..] } else { &helpers[..count] };
        // A helper that is gone leaves its share to the others.
        chosen.iter().for_each(|helper| _ = helper.send(job.clone()));
    }

    /// Starts as many of the helpers as the system allows: the caller alone can do all the work.
    fn start(&self) -> Vec<Sender<Arc<Job>>> {
        let start = |_| {
            let (sender, jobs) = channel::unbounded();
            let helper = thread::Builder::new().name("skc-sim".into()).stack_size(8 << 20);
            helper.spawn(move || serve(&jobs)).ok().map(|_| sender)
        };
        (1..self.threads).map_while(start).collect()
    }
}

/// Works on the newest job that has units left.
fn serve(jobs: &Receiver<Arc<Job>>) {
    let mut open = Vec::new();
    while let Some(job) = next_job(jobs) {
        open.push(job);
        while let Some(newest) = open.last() {
            if !newest.step(u32::MAX) {
                open.pop();
            }
            open.extend(jobs.try_iter());
        }
    }
}

fn next_job(jobs: &Receiver<Arc<Job>>) -> Option<Arc<Job>> {
    let (idle_since, backoff) = (Instant::now(), Backoff::new());
    while jobs.is_empty() && idle_since.elapsed() < STAY_AWAKE {
        backoff.snooze();
    }
    jobs.recv().ok()
}
