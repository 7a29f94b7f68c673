//! Units of work that any thread may claim.
#![allow(unsafe_code, reason = "borrowed work is lent to other threads")]

use std::any::Any;
use std::marker::PhantomData;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use crossbeam::utils::{Backoff, CachePadded};

pub type Work<'a> = dyn Fn(Range<u32>) + Sync + 'a;

pub struct Job {
    work: *const Work<'static>,
    pub total: u32,
    /// Each claim takes one such part of what is left, so that claims shrink towards the end.
    parts: u32,
    claimed: CachePadded<AtomicU32>,
    finished: CachePadded<AtomicU32>,
    /// It waits until no thread has the work any more.
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

// SAFETY: the work is `Sync` and is used only for claimed units, which its `Loan` outlasts.
unsafe impl Send for Job {}
// SAFETY: as above.
unsafe impl Sync for Job {}

impl Job {
    fn claim(&self, most: u32) -> Option<Range<u32>> {
        let end = |start: u32| start + (self.total - start).div_ceil(self.parts).min(most);
        let more = |start| (start < self.total).then(|| end(start));
        let start = self.claimed.try_update(Ordering::Relaxed, Ordering::Relaxed, more).ok()?;
        Some(start..end(start))
    }

    /// Does a share of the work, of at most so many units, unless none is left.
    pub fn step(&self, most: u32) -> bool {
        let Some(units) = self.claim(most) else { return false };
        // SAFETY: these units have not finished, so the work is still borrowed.
        let (count, work) = (units.len() as u32, unsafe { &*self.work });
        if let Err(panic) = panic::catch_unwind(AssertUnwindSafe(|| work(units))) {
            *self.panic.lock().unwrap_or_else(PoisonError::into_inner) = Some(panic);
        }
        self.finished.fetch_add(count, Ordering::Release);
        true
    }
}

/// A job, for as long as its work is borrowed. Dropping it finishes the job, and it must not be forgotten.
pub struct Loan<'a>(pub Arc<Job>, PhantomData<&'a Work<'a>>);

impl<'a> Loan<'a> {
    pub fn new(total: u32, parts: u32, work: &'a Work<'a>) -> Self {
        let job = Job {
            // SAFETY: only the lifetime changes, and the job is over once the loan is dropped.
            work: unsafe { std::mem::transmute::<*const Work, *const Work<'static>>(work) },
            total,
            parts,
            claimed: CachePadded::default(),
            finished: CachePadded::default(),
            panic: Mutex::default(),
        };
        Self(Arc::new(job), PhantomData)
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let (job, backoff) = (&self.0, Backoff::new());
        while job.step(u32::MAX) {}
        while job.finished.load(Ordering::Acquire) < job.total {
            backoff.snooze();
        }
        let panic = job.panic.lock().unwrap_or_else(PoisonError::into_inner).take();
        if let Some(panic) = panic.filter(|_| !std::thread::panicking()) {
            panic::resume_unwind(panic);
        }
    }
}
