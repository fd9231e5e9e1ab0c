//! Stopping a statement from outside. Long work that is not handed the interrupt asks for the one that its thread watches.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use firesteel_types::{Result, bail};

use crate::guarded;

/// The condition of an interrupted statement.
pub const CANCELLED: &str = "SPARK_JOB_CANCELLED";

#[derive(Clone, Debug, Default)]
pub struct Interrupt {
    /// The flags of the session, of the run's handle and of its stream's reader.
    pub cancelled: [Option<Arc<AtomicBool>>; 3],
    pub deadline: Option<Instant>,
}

thread_local! {
    static WATCHED: RefCell<Option<Interrupt>> = const { RefCell::new(None) };
}

impl Interrupt {
    pub fn check(&self) -> Result<()> {
        if self.cancelled.iter().flatten().any(|cancelled| cancelled.load(Relaxed)) {
            bail!(CANCELLED, "The query was cancelled.");
        }
        if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            bail!(CANCELLED, "The query ran past its time-out.");
        }
        Ok(())
    }

    /// The one that this thread watches, for its helpers to watch too.
    pub(crate) fn watched() -> Self {
        WATCHED.with_borrow(Clone::clone).unwrap_or_default()
    }

    /// Runs `body` with this as the interrupt that [`check`] looks at, and turns a panic into an error.
    pub fn watching<R>(&self, body: impl FnOnce() -> Result<R>) -> Result<R> {
        let outer = WATCHED.replace(Some(self.clone()));
        let result = guarded(body);
        WATCHED.set(outer);
        result
    }
}

/// Fails if the statement that this thread works on has been interrupted.
pub fn check() -> Result<()> {
    WATCHED.with_borrow(|watched| watched.as_ref().map_or(Ok(()), Interrupt::check))
}
