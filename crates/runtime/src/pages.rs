//! The rows that a sink holds, and the budget that they are charged to.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use firesteel_types::{Result, bail};

use crate::{Batch, Facts, Vector, Workers};

/// The bytes that one query's sinks may hold.
#[derive(Debug)]
pub struct MemoryBudget {
    limit: usize,
    used: AtomicUsize,
}

/// A share of a budget, returned when dropped.
#[derive(Debug)]
pub struct Reservation {
    budget: Arc<MemoryBudget>,
    bytes: usize,
}

impl MemoryBudget {
    pub fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self { limit, used: AtomicUsize::new(0) })
    }

    pub fn reservation(self: &Arc<Self>) -> Reservation {
        Reservation { budget: self.clone(), bytes: 0 }
    }
}

impl Reservation {
    pub fn grow(&mut self, bytes: usize) -> Result<()> {
        self.bytes += bytes;
        let limit = self.budget.limit;
        if self.budget.used.fetch_add(bytes, Relaxed) + bytes > limit {
            bail!("UNABLE_TO_ACQUIRE_MEMORY", "The query needs more than the {limit} bytes of spark.driver.memory.");
        }
        Ok(())
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.budget.used.fetch_sub(self.bytes, Relaxed);
    }
}

/// Batches in order, which all have the same facts. A page is a batch of any size.
#[derive(Clone, Debug, Default)]
pub struct Pages {
    pub facts: Vec<Facts>,
    pub batches: Vec<Batch>,
}

impl Pages {
    pub fn rows(&self) -> usize {
        self.batches.iter().map(|batch| batch.rows).sum()
    }

    /// One column of all the rows.
    pub fn column(&self, position: usize) -> Vector {
        Vector::concat(self.facts[position].width, self.batches.iter().map(|batch| &batch.columns[position]))
    }

    /// All the rows as one batch.
    pub fn concat(&self, workers: &Workers) -> Result<Batch> {
        let rows = self.rows();
        if rows >= u32::MAX as usize {
            bail!("UNABLE_TO_ACQUIRE_MEMORY", "A sort or a join's build side is limited to {} rows.", u32::MAX - 1);
        }
        let columns = workers.for_rows(rows).map(self.facts.len(), |position| Ok(self.column(position)))?;
        Ok(Batch::new(columns, rows))
    }
}
