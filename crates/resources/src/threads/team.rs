//! The threads that are working on one query.

use std::cell::RefCell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use firesteel_types::Result;

use super::guarded;
use super::pool::{Job, Waiting};

/// A query's own thread, and the pool's threads that are helping it. All of its jobs share its limit.
#[derive(Debug)]
pub struct Team {
    pub(super) max_helpers: usize,
    /// It changes only under the pool's lock.
    pub(super) helpers: AtomicUsize,
    clock: Mutex<Clock>,
}

#[derive(Debug)]
struct Clock {
    busy: usize,
    /// When a second thread became busy, while it is.
    since: Option<Instant>,
    together: Duration,
}

thread_local! {
    static CURRENT: RefCell<Option<Arc<Team>>> = const { RefCell::new(None) };
}

impl Team {
    /// The calling thread counts as busy.
    pub fn new(threads: usize) -> Arc<Self> {
        let clock = Clock { busy: 1, since: None, together: Duration::ZERO };
        Arc::new(Self { max_helpers: threads.saturating_sub(1), helpers: AtomicUsize::new(0), clock: clock.into() })
    }

    pub(super) fn current() -> Option<Arc<Self>> {
        CURRENT.with_borrow(Clone::clone)
    }

    /// Runs `body`, whose jobs are this team's, and turns a panic into an error.
    pub fn working<R>(self: &Arc<Self>, body: impl FnOnce() -> Result<R>) -> Result<R> {
        let outer = CURRENT.replace(Some(self.clone()));
        let result = guarded(body);
        CURRENT.set(outer);
        result
    }

    /// Calls `work`, whose argument asks one more thread to call it too. Until every call has returned, the calling
    /// thread helps with the team's other jobs.
    pub fn cooperate(self: &Arc<Self>, work: impl Fn(&dyn Fn()) + Sync) {
        let work = |job: &Job| work(&|| job.invite(1));
        Job::run(self.clone(), Waiting::Helpfully, &work, work);
    }

    /// For how long so far more than one thread has been busy.
    pub fn time_together(&self) -> Duration {
        let clock = self.clock();
        clock.together + clock.since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    pub(super) fn has_room(&self) -> bool {
        self.helpers.load(Relaxed) < self.max_helpers
    }

    pub(super) fn note_busy(&self) {
        let mut clock = self.clock();
        clock.busy += 1;
        if clock.busy == 2 {
            clock.since = Some(Instant::now());
        }
    }

    pub(super) fn note_idle(&self) {
        let mut clock = self.clock();
        clock.busy = clock.busy.saturating_sub(1);
        if clock.busy == 1
            && let Some(since) = clock.since.take()
        {
            clock.together += since.elapsed();
        }
    }

    fn clock(&self) -> MutexGuard<'_, Clock> {
        self.clock.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
