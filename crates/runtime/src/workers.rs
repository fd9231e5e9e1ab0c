//! The threads that one query may use. The calling thread is always one of them.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use firesteel_types::{Error, Result};
use parking_lot::Mutex;

use crate::interrupt::{self, Interrupt};

/// Work on fewer rows than this ends before another thread could wake up.
const PARALLEL_ROWS: usize = 16 * 1024;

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

/// A pool with at least `threads` threads, shared by the process; `None` if none can be started.
fn pool(threads: usize) -> Option<Arc<rayon::ThreadPool>> {
    static POOL: LazyLock<Mutex<Option<Arc<rayon::ThreadPool>>>> = LazyLock::new(Mutex::default);
    let mut pool = POOL.lock();
    if pool.as_ref().is_none_or(|pool| pool.current_num_threads() < threads) {
        let builder = rayon::ThreadPoolBuilder::new().num_threads(threads).thread_name(|n| format!("firesteel-{n}"));
        *pool = Some(Arc::new(builder.build().ok()?));
    }
    pool.clone()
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

    /// Calls `work` once on each thread, with a queue that hands out the tasks `0..tasks` in order.
    /// The queue dries up as soon as one thread fails.
    pub fn run<R: Send>(&self, tasks: usize, work: impl Fn(&Queue) -> Result<R> + Sync) -> Result<Vec<R>> {
        let queue = Queue { next: AtomicUsize::new(0), tasks, closed: AtomicBool::new(false) };
        let attempt = || guarded(|| work(&queue)).inspect_err(|_| queue.close());
        let helpers = self.threads.min(tasks).saturating_sub(1);
        let Some(pool) = (helpers > 0).then(|| pool(self.threads - 1)).flatten() else {
            return Ok(vec![attempt()?]);
        };
        let (results, interrupt) = (Mutex::new(Vec::new()), Interrupt::watched());
        let own = pool.in_place_scope(|scope| {
            for _ in 0..helpers {
                scope.spawn(|_| {
                    if queue.next.load(Relaxed) < tasks {
                        let result = interrupt.watching(attempt);
                        results.lock().push(result);
                    }
                });
            }
            attempt()
        });
        std::iter::once(own).chain(results.into_inner()).collect()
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

/// Numbered tasks that threads take in order.
pub struct Queue {
    next: AtomicUsize,
    tasks: usize,
    closed: AtomicBool,
}

impl Queue {
    pub fn take(&self) -> Option<usize> {
        (!self.closed.load(Relaxed)).then(|| self.next.fetch_add(1, Relaxed)).filter(|task| *task < self.tasks)
    }

    /// Hands out no more tasks.
    pub fn close(&self) {
        self.closed.store(true, Relaxed);
    }
}
