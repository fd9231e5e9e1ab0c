//! The rows that a sink holds, and the budget that they are charged to.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use firesteel_types::{Result, bail};

use crate::{Batch, Facts, Vector, Workers};

/// The condition of a query that needs more than its budget.
pub const OUT_OF_MEMORY: &str = "UNABLE_TO_ACQUIRE_MEMORY";

const MIN_BUFFER_LIMIT: usize = 128 << 20;

/// The bytes that one query's sinks may hold.
#[derive(Debug)]
pub struct MemoryBudget {
    limit: usize,
    used: AtomicUsize,
    spilled: AtomicUsize,
}

/// A share of a budget, returned when dropped.
#[derive(Debug)]
pub struct Reservation {
    budget: Arc<MemoryBudget>,
    bytes: usize,
}

impl MemoryBudget {
    pub fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self { limit, used: AtomicUsize::new(0), spilled: AtomicUsize::new(0) })
    }

    /// As `spark.driver.memory` gives it: 0 is a share of the machine's memory, and less is no limit.
    pub fn of_setting(bytes: i64) -> Arc<Self> {
        Self::new(Self::limit_of(bytes))
    }

    /// How far one buffer may grow outside the budget of that setting. Each thread may have a few.
    pub fn buffer_limit(bytes: i64, threads: usize) -> usize {
        (Self::limit_of(bytes) / (2 * threads.max(2))).max(MIN_BUFFER_LIMIT)
    }

    fn limit_of(bytes: i64) -> usize {
        static DEFAULT: LazyLock<usize> = LazyLock::new(|| {
            let mut system = sysinfo::System::new();
            system.refresh_memory_specifics(sysinfo::MemoryRefreshKind::nothing().with_ram());
            let total = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory);
            if total == 0 { usize::MAX } else { total as usize / 5 * 3 }
        });
        if bytes == 0 { *DEFAULT } else { usize::try_from(bytes).unwrap_or(usize::MAX) }
    }

    pub fn limit(&self) -> usize {
        self.limit
    }

    pub fn used(&self) -> usize {
        self.used.load(Relaxed)
    }

    pub fn note_spill(&self, bytes: usize) {
        self.spilled.fetch_add(bytes, Relaxed);
    }

    /// The bytes that have gone to disk.
    pub fn spilled(&self) -> usize {
        self.spilled.load(Relaxed)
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
            bail!(OUT_OF_MEMORY, "The query needs more than the {limit} bytes of spark.driver.memory.");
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
    pub fn column(&self, position: usize) -> Result<Vector> {
        let parts = self.batches.iter().map(|batch| &batch.columns[position]);
        let facts = &self.facts[position];
        if self.batches.is_empty() { Ok(facts.empty()) } else { Vector::concat(facts.width, parts) }
    }

    /// All the rows as one batch.
    pub fn concat(&self, workers: &Workers) -> Result<Batch> {
        let rows = self.rows();
        if rows >= u32::MAX as usize {
            bail!(OUT_OF_MEMORY, "A sort or a join's build side is limited to {} rows.", u32::MAX - 1);
        }
        let columns = workers.for_rows(rows).map(self.facts.len(), |position| self.column(position))?;
        Ok(Batch::new(columns, rows))
    }
}
