//! What a run did.

use std::collections::BTreeMap;
use std::time::Duration;

use firesteel_planner::SparkPlan;
use rustc_hash::FxHashMap;

#[derive(Clone, Debug)]
pub struct Metrics {
    /// The plan after any adaptation.
    pub final_plan: SparkPlan,
    /// The rows that each node gave, by [`SparkPlan::address`], if they were counted.
    pub rows: FxHashMap<usize, u64>,
    /// In the order in which they finished.
    pub stages: Vec<StageMetrics>,
    pub compile_time: Duration,
    /// The scans' own counters, and `adaptive switches`, `reused exchanges`, `subqueries`, `dynamic filters`,
    /// `cancelled pipelines`, `compiled pipelines`, `interpreted pipelines` and `code cache hits`.
    pub counters: BTreeMap<&'static str, u64>,
}

/// The pipelines into one sink.
#[derive(Clone, Debug)]
pub struct StageMetrics {
    /// The kind of sink.
    pub sink: &'static str,
    pub pipelines: usize,
    /// The rows that the sink gave.
    pub rows: u64,
    pub compile_time: Duration,
    /// It leaves out the stages that this one reads, and includes indexing their join tables.
    pub run_time: Duration,
}

impl Metrics {
    pub(crate) fn new(final_plan: SparkPlan) -> Self {
        let (rows, stages, compile_time, counters) = Default::default();
        Self { final_plan, rows, stages, compile_time, counters }
    }

    /// Zero if it never happened.
    pub fn counter(&self, name: &str) -> u64 {
        self.counters.get(name).copied().unwrap_or(0)
    }

    pub(crate) fn add(&mut self, name: &'static str, count: u64) {
        *self.counters.entry(name).or_default() += count;
    }
}
