//! Shares numbered tasks among threads. The calling thread is always one of them.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use firesteel_types::{Error, Result};
use parking_lot::Mutex;

use super::Team;
use super::pool::{Job, Waiting};
use crate::interrupt::{self, Interrupt};

/// Work on fewer rows than this ends before another thread could wake up.
pub const PARALLEL_ROWS: usize = 16 * 1024;

/// Runs `body`, and turns a panic into an error.
#[inline(always)]
pub fn guarded<R>(body: impl FnOnce() -> Result<R>) -> Result<R> {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| Err(panic_error(panic)))
}

#[cold]
fn panic_error(panic: Box<dyn std::any::Any + Send>) -> Error {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    Error::new("INTERNAL_ERROR", format!("A panic stopped the query: {}", text.unwrap_or("no message")))
}

#[derive(Clone, Copy, Debug)]
pub struct Workers {
    threads: usize,
}

impl Workers {
    pub fn new(threads: usize) -> Self {
        Self { threads: threads.max(1) }
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    /// These workers, or the calling thread alone for work on few rows.
    pub fn for_rows(&self, rows: usize) -> Self {
        if rows < PARALLEL_ROWS { Self::new(1) } else { *self }
    }

    /// Calls `work` on each thread that joins in, with a queue that hands out the tasks `0..tasks` in order.
    /// The queue dries up as soon as one call fails.
    pub fn run<R: Send>(&self, tasks: usize, work: impl Fn(&Queue) -> Result<R> + Sync) -> Result<Vec<R>> {
        let tasks = Tasks { next: AtomicUsize::new(0), count: tasks, closed: AtomicBool::new(false) };
        let attempt = |queue: &Queue| guarded(|| work(queue)).inspect_err(|_| queue.close());
        let guests = self.threads.min(tasks.count).saturating_sub(1);
        if guests == 0 {
            return Ok(vec![attempt(&Queue::new(&tasks, None))?]);
        }
        let results = Mutex::new(Vec::new());
        let interrupt = Interrupt::watched();
        let visit = |job: &Job| {
            if tasks.next.load(Relaxed) < tasks.count {
                let queue = Queue::new(&tasks, Some(job));
                let result = interrupt.watching(|| attempt(&queue));
                results.lock().push(result);
                if queue.has_left.get() {
                    job.invite(1);
                }
            }
        };
        let own = Job::run(self.team(), Waiting::Idly, &visit, |job| {
            job.invite(guests);
            attempt(&Queue::new(&tasks, None))
        });
        std::iter::once(own).chain(results.into_inner()).collect()
    }

    pub(super) fn team(&self) -> Arc<Team> {
        Team::current().unwrap_or_else(|| Team::new(self.threads))
    }

    /// The results of the tasks `0..tasks`, in order.
    pub fn map<R: Send>(&self, tasks: usize, task: impl Fn(usize) -> Result<R> + Sync) -> Result<Vec<R>> {
        let task = |n| interrupt::check().and_then(|()| task(n));
        let work =
            |queue: &Queue| std::iter::from_fn(|| queue.take()).map(|n| Ok((n, task(n)?))).collect::<Result<Vec<_>>>();
        let mut results: Vec<_> = self.run(tasks, work)?.into_iter().flatten().collect();
        results.sort_unstable_by_key(|(number, _)| *number);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }

    /// The results of `task` on each of `items`, in order. The items may be mutable borrows.
    pub fn map_items<T: Send, R: Send>(&self, items: Vec<T>, task: impl Fn(T) -> Result<R> + Sync) -> Result<Vec<R>> {
        let items: Vec<_> = items.into_iter().map(|item| Mutex::new(Some(item))).collect();
        self.map(items.len(), |n| task(items[n].lock().take().ok_or_else(|| Error::internal("A task ran twice"))?))
    }
}

struct Tasks {
    next: AtomicUsize,
    count: usize,
    closed: AtomicBool,
}

/// One thread's access to numbered tasks, which threads take in order.
pub struct Queue<'a> {
    tasks: &'a Tasks,
    /// The job, if this thread is a guest in it.
    visited: Option<&'a Job<'a>>,
    has_left: Cell<bool>,
}

impl<'a> Queue<'a> {
    fn new(tasks: &'a Tasks, visited: Option<&'a Job<'a>>) -> Self {
        Self { tasks, visited, has_left: Cell::new(false) }
    }

    /// `None` when there are no more, or when another query needs this thread and the rest are left to others.
    pub fn take(&self) -> Option<usize> {
        if self.tasks.closed.load(Relaxed) || self.has_left.get() {
            return None;
        }
        if self.visited.is_some_and(Job::has_more_than_its_share) {
            self.has_left.set(true);
            return None;
        }
        Some(self.tasks.next.fetch_add(1, Relaxed)).filter(|task| *task < self.tasks.count)
    }

    /// Hands out no more tasks, to any thread.
    pub fn close(&self) {
        self.tasks.closed.store(true, Relaxed);
    }
}
