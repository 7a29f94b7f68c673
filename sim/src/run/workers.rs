//! The host threads of fast mode.
#![allow(unsafe_code, reason = "a launch's buffers are lent to other threads")]

use std::cell::RefCell;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};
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

struct Job {
    launch: Launch,
    threads: u32,
    claimed: CachePadded<AtomicU32>,
    finished: CachePadded<AtomicU32>,
    fault: OnceLock<Box<Finding>>,
}

// SAFETY: a job's pointers are used only for claimed work-groups, and `Workers::run` does not return
// until all of those have finished.
unsafe impl Send for Job {}
// SAFETY: as above.
unsafe impl Sync for Job {}

impl Job {
    fn claim(&self) -> Option<Range<u32>> {
        let total = self.launch.grid.group_count();
        let end = |start: u32| start + (total - start).div_ceil(SHARE * self.threads);
        let more = |start| (start < total).then(|| end(start));
        self.claimed
            .try_update(Ordering::Relaxed, Ordering::Relaxed, more)
            .ok()
            .map(|start| start..end(start))
    }

    fn help(&self) {
        while let Some(groups) = self.claim() {
            let count = groups.len() as u32;
            if self.fault.get().is_none()
                && let Err(fault) = self.run(groups)
            {
                self.fault.get_or_init(|| fault);
            }
            self.finished.fetch_add(count, Ordering::Release);
        }
    }

    fn run(&self, groups: Range<u32>) -> Result<(), Box<Finding>> {
        if self.launch.needs_turns() {
            interleaved::run(&self.launch, None, &RefCell::new(Scheduler::new(Schedule::InOrder)), groups)
        } else {
            straight::run(&self.launch, None, groups)
        }
    }
}

/// Threads that help the caller through a launch. They end when this is dropped.
pub(crate) struct Workers {
    helpers: Vec<Sender<Arc<Job>>>,
}

impl Workers {
    /// Starts as many of the helpers as the system allows: the caller alone can do all the work.
    pub fn new(threads: usize) -> Self {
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
        Self { helpers: (1..threads).map_while(start).collect() }
    }

    pub fn run(&self, launch: Launch) -> Result<(), Box<Finding>> {
        let total = launch.grid.group_count();
        let job = Arc::new(Job {
            launch,
            threads: self.helpers.len() as u32 + 1,
            claimed: CachePadded::default(),
            finished: CachePadded::default(),
            fault: OnceLock::new(),
        });
        for helper in self.helpers.iter().take(total as usize - 1) {
            // A helper that is gone leaves its share to the others.
            let _ = helper.send(job.clone());
        }
        job.help();
        let backoff = Backoff::new();
        while job.finished.load(Ordering::Acquire) < total {
            backoff.snooze();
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
