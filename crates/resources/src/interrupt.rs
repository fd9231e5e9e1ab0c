//! Stopping a statement from outside. Long work that is not handed the interrupt asks for the one that its thread watches.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use firesteel_types::{Result, bail};

use crate::{OUT_OF_MEMORY, guarded};

/// The condition of an interrupted statement.
pub const CANCELLED: &str = "SPARK_JOB_CANCELLED";

/// The most rows to work on between two checks. Reaching this many at random takes some tens of milliseconds.
pub const UNCHECKED_ROWS: usize = 1 << 20;

#[derive(Clone, Debug, Default)]
pub struct Interrupt {
    /// The flags of the session, of the run's handle and of its stream's reader.
    pub cancelled: [Option<Arc<AtomicBool>>; 3],
    /// The flag of a stage, which is raised when its query turns out not to need it.
    pub abandoned: Option<Arc<AtomicBool>>,
    pub deadline: Option<Instant>,
    /// The most bytes that one buffer outside the memory budget may hold.
    pub buffer_limit: Option<usize>,
}

thread_local! {
    static WATCHED: RefCell<Option<Interrupt>> = const { RefCell::new(None) };
}

impl Interrupt {
    pub fn check(&self) -> Result<()> {
        if self.cancelled.iter().flatten().chain(&self.abandoned).any(|cancelled| cancelled.load(Relaxed)) {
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

/// As [`check`], within work on so many `rows` that it could be noticed.
#[inline]
pub fn check_if_many(rows: usize) -> Result<()> {
    if rows > UNCHECKED_ROWS { check() } else { Ok(()) }
}

/// As [`check`], before a buffer outside the memory budget grows to `bytes`. A few rows of huge values can fill one.
#[cold]
pub fn check_buffer(bytes: usize) -> Result<()> {
    match WATCHED.with_borrow(|watched| watched.as_ref()?.buffer_limit) {
        Some(limit) if bytes > limit => bail!(
            OUT_OF_MEMORY,
            "The values that are computed together need more than {limit} bytes. Raise spark.driver.memory."
        ),
        _ => check(),
    }
}

/// The rows `0..rows` in blocks, with a check before each but the first.
pub fn blocks(rows: usize) -> impl DoubleEndedIterator<Item = Result<Range<usize>>> {
    (0..rows).step_by(UNCHECKED_ROWS).map(move |start| {
        let block = start..rows.min(start + UNCHECKED_ROWS);
        if start == 0 { Ok(block) } else { check().map(|()| block) }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_on_many_rows_stops_part_way() {
        let past = Interrupt { deadline: Some(Instant::now()), ..Interrupt::default() };
        let cut = || blocks(UNCHECKED_ROWS + 1).collect::<Result<Vec<_>>>();
        assert_eq!(cut().unwrap(), [0..UNCHECKED_ROWS, UNCHECKED_ROWS..UNCHECKED_ROWS + 1]);
        assert_eq!(past.watching(cut).unwrap_err().condition(), CANCELLED);
    }
}
