//! Stopping a run from another thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Stops runs from another thread. Give it to them with [`Run::cancel_with`](crate::Run::cancel_with).
///
/// ```
/// let session = firesteel::Session::new();
/// let handle = firesteel::CancelHandle::new();
/// handle.cancel();
/// let error = session.sql("SELECT sum(id) FROM range(1000000000)")?.run().cancel_with(&handle).rows().unwrap_err();
/// assert_eq!(error.condition(), "SPARK_JOB_CANCELLED");
/// # Ok::<(), firesteel::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct CancelHandle(Arc<AtomicBool>);

impl CancelHandle {
    /// A handle that is not cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes every run that has this handle, now or later, fail with `SPARK_JOB_CANCELLED`.
    pub fn cancel(&self) {
        self.0.store(true, Relaxed);
    }

    /// Whether [`CancelHandle::cancel`] was called on this handle or a clone.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Relaxed)
    }

    pub(crate) fn flag(&self) -> Arc<AtomicBool> {
        self.0.clone()
    }
}
