//! The host threads of fast mode.
#![allow(unsafe_code, reason = "a launch's buffers are lent to other threads")]

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam::channel::{self, Receiver, Sender, TryRecvError};
use crossbeam::utils::{Backoff, CachePadded};

use super::{Launch, interleaved, straight};
use crate::{Finding, Schedule, Scheduler};

/// Launches come in bursts, and waking a sleeping thread takes longer than many of them run.
const STAY_AWAKE: Duration = Duration::from_micros(300);
/// Each claim takes this share of what is left for a thread, so that claims shrink towards the end.
const SHARE: u32 = 8;

/// Starting threads takes longer than a small picture, so they start once the caller has worked this long alone.
const LONG_ALONE: Duration = Duration::from_micros(500);
/// Handing out work costs a few microseconds, and so do atomics that go from core to core. Work of a few
/// light units is done sooner alone, so the caller tries that for this long.
const BRIEFLY_ALONE: Duration = Duration::from_micros(25);
/// Fewer units tend to be heavy, and more are always worth sharing.
const FEW_LIGHT_UNITS: Range<u32> = 64..1024;
/// Words that one thread copies at a time.
const COPY_WORDS: usize = 1 << 16;

type Outcome = Result<(), Box<Finding>>;
type Work<'a> = dyn Fn(Range<u32>) -> Outcome + 'a;

struct Job {
    work: *const Work<'static>,
    total: u32,
    threads: u32,
    claimed: CachePadded<AtomicU32>,
    finished: CachePadded<AtomicU32>,
    fault: OnceLock<Box<Finding>>,
    /// One of the machine's own. It waits until no thread has the buffers any more.
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

// SAFETY: a job's pointers are used only for claimed units, and `Workers::share` does not return
// until all of those have finished.
unsafe impl Send for Job {}
// SAFETY: as above.
unsafe impl Sync for Job {}

impl Job {
    fn claim(&self, most: u32) -> Option<Range<u32>> {
        let total = self.total;
        let end = |start: u32| start + (total - start).div_ceil(SHARE * self.threads).min(most);
        let more = |start| (start < total).then(|| end(start));
        self.claimed
            .try_update(Ordering::Relaxed, Ordering::Relaxed, more)
            .ok()
            .map(|start| start..end(start))
    }

    /// Does a share of the work, of at most so many units, unless none is left.
    fn step(&self, most: u32) -> bool {
        let Some(units) = self.claim(most) else { return false };
        // SAFETY: these units have not finished, so the work is still borrowed.
        let (count, work) = (units.len() as u32, unsafe { &*self.work });
        if self.fault.get().is_none() {
            match panic::catch_unwind(AssertUnwindSafe(|| work(units))) {
                Ok(Ok(())) => {}
                Ok(Err(fault)) => _ = self.fault.set(fault),
                Err(panic) => *self.panic.lock().unwrap_or_else(PoisonError::into_inner) = Some(panic),
            }
        }
        self.finished.fetch_add(count, Ordering::Release);
        true
    }

    fn help(&self) {
        while self.step(u32::MAX) {}
    }
}

/// Threads that help the caller through a launch. They end when this is dropped.
pub(crate) struct Workers {
    threads: u32,
    helpers: OnceCell<Vec<Sender<Arc<Job>>>>,
    worked_alone: Cell<Duration>,
}

impl Workers {
    pub fn new(threads: usize) -> Self {
        Self { threads: threads as u32, helpers: OnceCell::new(), worked_alone: Cell::default() }
    }

    /// Starts as many of the helpers as the system allows: the caller alone can do all the work.
    fn start(&self) -> Vec<Sender<Arc<Job>>> {
        let start = |_| {
            let (sender, jobs) = channel::unbounded::<Arc<Job>>();
            let serve = move || std::iter::from_fn(|| next_job(&jobs)).for_each(|job| job.help());
            thread::Builder::new()
                .name("skc-sim".into())
                .stack_size(8 << 20)
                .spawn(serve)
                .ok()
                .map(|_| sender)
        };
        (1..self.threads).map_while(start).collect()
    }

    pub fn run(&self, launch: &Launch) -> Outcome {
        self.share(launch.grid.group_count(), &|groups| match launch.needs_turns() {
            true => interleaved::run(launch, None, &RefCell::new(Scheduler::new(Schedule::InOrder)), groups),
            false => straight::run(launch, None, groups),
        })
    }

    pub fn copy(&self, from: &[u32], to: &mut [u32]) {
        let parts = Vec::from_iter(to.chunks_mut(COPY_WORDS).zip(from.chunks(COPY_WORDS)).map(Mutex::new));
        let _ = self.share(parts.len() as u32, &|units| {
            for part in &parts[units.start as usize..units.end as usize] {
                let (to, from) = &mut *part.lock().unwrap_or_else(PoisonError::into_inner);
                to.copy_from_slice(from);
            }
            Ok(())
        });
    }

    fn share(&self, total: u32, work: &Work) -> Outcome {
        let job = Arc::new(Job {
            // SAFETY: only the lifetime changes, and the job is over before this returns.
            work: unsafe { std::mem::transmute::<*const Work, *const Work<'static>>(work) },
            total,
            threads: self.threads,
            claimed: CachePadded::default(),
            finished: CachePadded::default(),
            fault: OnceLock::new(),
            panic: Mutex::default(),
        });
        let patience = match self.helpers.get() {
            None if total < FEW_LIGHT_UNITS.end => LONG_ALONE.saturating_sub(self.worked_alone.get()),
            _ if FEW_LIGHT_UNITS.contains(&total) => BRIEFLY_ALONE,
            _ => Duration::ZERO,
        };
        let (start, mut has_more) = (Instant::now(), true);
        while has_more && start.elapsed() < patience {
            has_more = job.step(16);
        }
        self.worked_alone.update(|so_far| so_far + start.elapsed());
        if has_more {
            for helper in
                self.helpers.get_or_init(|| self.start()).iter().take(total.saturating_sub(1) as usize)
            {
                // A helper that is gone leaves its share to the others.
                let _ = helper.send(job.clone());
            }
        }
        job.help();
        let backoff = Backoff::new();
        while job.finished.load(Ordering::Acquire) < total {
            backoff.snooze();
        }
        if let Some(panic) = job.panic.lock().unwrap_or_else(PoisonError::into_inner).take() {
            panic::resume_unwind(panic);
        }
        job.fault.get().cloned().map_or(Ok(()), Err)
    }
}

fn next_job(jobs: &Receiver<Arc<Job>>) -> Option<Arc<Job>> {
    let (idle_since, backoff) = (Instant::now(), Backoff::new());
    loop {
        match jobs.try_recv() {
            Err(TryRecvError::Empty) if idle_since.elapsed() < STAY_AWAKE => backoff.snooze(),
            Err(TryRecvError::Empty) => return jobs.recv().ok(),
            other => return other.ok(),
        }
    }
}
