//! The memory that queries may hold.
//!
//! Operators spill by what the whole process holds, so queries that run at once share one budget. But a stage fails only
//! by what it holds itself, so that no query's answer depends on what runs beside it.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use firesteel_types::{Result, bail};
use rustix::process::{Resource, getrlimit};

/// The condition of a query that needs more than its budget.
pub const OUT_OF_MEMORY: &str = "UNABLE_TO_ACQUIRE_MEMORY";

/// One value may be this large under any setting.
const MIN_BUFFER_LIMIT: usize = 128 << 20;
/// A query plans on this much whatever the others hold, since spilling in tinier parts would gain them little.
const GUARANTEED_BYTES: usize = 64 << 20;
/// Code, stacks and what the allocator reserves count against `ulimit -v` too, so queries get this part of it.
const ADDRESS_SPACE_SHARE: usize = 6;

static USED_BY_PROCESS: AtomicUsize = AtomicUsize::new(0);

#[derive(Debug, Default)]
struct QueryUsage {
    used: AtomicUsize,
    spilled: AtomicUsize,
}

/// The bytes that a query, or one stage of it, may hold.
#[derive(Debug)]
pub struct MemoryBudget {
    /// For all of the process's queries together.
    total: usize,
    query: Arc<QueryUsage>,
    /// What the query had left when this stage began.
    allowance: usize,
    taken: AtomicUsize,
}

/// A share of a budget, returned when dropped.
#[derive(Debug)]
pub struct Reservation {
    budget: Arc<MemoryBudget>,
    bytes: usize,
}

/// As `spark.driver.memory` gives it: 0 is three fifths of the machine's memory, and less is no limit.
fn total_of(setting: i64) -> usize {
    static DEFAULT: LazyLock<usize> = LazyLock::new(|| {
        let mut system = sysinfo::System::new();
        system.refresh_memory_specifics(sysinfo::MemoryRefreshKind::nothing().with_ram());
        let total = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory);
        if total == 0 { usize::MAX } else { total as usize / 5 * 3 }
    });
    let wanted = if setting == 0 { *DEFAULT } else { usize::try_from(setting).unwrap_or(usize::MAX) };
    wanted.min(addressable())
}

fn addressable() -> usize {
    static BYTES: LazyLock<usize> = LazyLock::new(|| {
        getrlimit(Resource::As).current.map_or(usize::MAX, |bytes| bytes as usize / ADDRESS_SPACE_SHARE)
    });
    *BYTES
}

impl MemoryBudget {
    pub fn new(total: usize) -> Arc<Self> {
        Arc::new(Self { total, query: Arc::default(), allowance: total, taken: AtomicUsize::new(0) })
    }

    /// A query's budget under this value of `spark.driver.memory`.
    pub fn of_setting(bytes: i64) -> Arc<Self> {
        Self::new(total_of(bytes))
    }

    /// The budget of a stage of the same query that begins now.
    pub fn for_stage(&self) -> Arc<Self> {
        let allowance = self.total.saturating_sub(self.used());
        Arc::new(Self { total: self.total, query: self.query.clone(), allowance, taken: AtomicUsize::new(0) })
    }

    /// How far one buffer may grow outside the budget of that setting. Each thread may have a few.
    pub fn buffer_limit(bytes: i64, threads: usize) -> usize {
        let share = |total: usize| total / (2 * threads.max(2));
        share(total_of(bytes)).max(MIN_BUFFER_LIMIT.min(share(addressable())))
    }

    /// What the query should keep within, given what the process's other queries hold now.
    pub fn limit(&self) -> usize {
        let others = USED_BY_PROCESS.load(Relaxed).saturating_sub(self.used());
        self.total.saturating_sub(others).max(self.total.min(GUARANTEED_BYTES))
    }

    /// What the query holds.
    pub fn used(&self) -> usize {
        self.query.used.load(Relaxed)
    }

    pub fn note_spill(&self, bytes: usize) {
        self.query.spilled.fetch_add(bytes, Relaxed);
    }

    /// The bytes that the query has sent to disk.
    pub fn spilled(&self) -> usize {
        self.query.spilled.load(Relaxed)
    }

    pub fn reservation(self: &Arc<Self>) -> Reservation {
        Reservation { budget: self.clone(), bytes: 0 }
    }
}

impl Reservation {
    /// For memory that the operator cannot do without.
    pub fn grow(&mut self, bytes: usize) -> Result<()> {
        if self.charge(bytes) > self.budget.allowance {
            let total = self.budget.total;
            let cause = if total == addressable() { "that ulimit -v leaves it" } else { "of spark.driver.memory" };
            bail!(OUT_OF_MEMORY, "The query needs more than the {total} bytes {cause}.");
        }
        Ok(())
    }

    /// Takes the bytes only if there is room. Otherwise the operator should spill.
    pub fn try_grow(&mut self, bytes: usize) -> bool {
        let has_room = self.budget.used().saturating_add(bytes) <= self.budget.limit();
        if has_room {
            self.charge(bytes);
        }
        has_room
    }

    /// Gives what the stage then holds.
    fn charge(&mut self, bytes: usize) -> usize {
        self.bytes += bytes;
        USED_BY_PROCESS.fetch_add(bytes, Relaxed);
        self.budget.query.used.fetch_add(bytes, Relaxed);
        self.budget.taken.fetch_add(bytes, Relaxed) + bytes
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if self.bytes > 0 {
            for counter in [&self.budget.taken, &self.budget.query.used, &USED_BY_PROCESS] {
                counter.fetch_sub(self.bytes, Relaxed);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GIB: usize = 1 << 30;

    #[test]
    fn one_query_makes_another_spill_but_not_fail() {
        let (first, second) = (MemoryBudget::new(4 * GIB), MemoryBudget::new(4 * GIB));
        let mut held = first.reservation();
        let mut wanted = second.reservation();
        held.grow(3 * GIB).unwrap();
        assert!(!wanted.try_grow(2 * GIB));
        drop(held);
        assert!(wanted.try_grow(2 * GIB));
        assert!(first.reservation().grow(3 * GIB).is_ok());
    }

    #[test]
    fn a_stage_may_take_what_its_query_had_left() {
        let query = MemoryBudget::new(1000);
        let mut earlier = query.for_stage().reservation();
        earlier.grow(600).unwrap();
        let mut later = query.for_stage().reservation();
        later.grow(400).unwrap();
        assert_eq!(later.grow(1).unwrap_err().condition(), OUT_OF_MEMORY);
        drop((earlier, later));
        assert_eq!(query.used(), 0);
    }
}
