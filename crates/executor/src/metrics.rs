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
    /// In the order in which they finished, or finished their first round of a recursion.
    pub stages: Vec<StageMetrics>,
    pub compile_time: Duration,
    /// The scans' own counters, and `adaptive switches`, `reused exchanges`, `subqueries`, `dynamic filters`,
    /// `range indexes`, `cancelled pipelines`, `compiled pipelines`, `interpreted pipelines` and `code cache hits`.
    pub counters: BTreeMap<&'static str, u64>,
    /// The code of each pipeline, if that was asked for.
    pub(crate) listings: Vec<String>,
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
    /// The part of that in which no other thread was working on the query.
    pub serial_time: Duration,
}

/// What one run of one stage did.
#[derive(Default)]
pub(crate) struct StageReport {
    pub stage: Option<StageMetrics>,
    pub compile_time: Duration,
    pub listings: Vec<String>,
    pub counts: Vec<(&'static str, u64)>,
}

impl StageReport {
    pub fn add(&mut self, name: &'static str, count: u64) {
        self.counts.push((name, count));
    }
}

impl Metrics {
    pub(crate) fn new(final_plan: SparkPlan) -> Self {
        Self {
            final_plan,
            rows: FxHashMap::default(),
            stages: Vec::new(),
            compile_time: Duration::ZERO,
            counters: BTreeMap::new(),
            listings: Vec::new(),
        }
    }

    /// Gives the stage's position among [`Self::stages`]. If it has one from an `earlier` round, the two are added up.
    pub(crate) fn absorb(&mut self, report: StageReport, earlier: Option<usize>) -> Option<usize> {
        report.counts.into_iter().for_each(|(name, count)| self.add(name, count));
        self.compile_time += report.compile_time;
        let Some(position) = earlier else {
            self.listings.extend(report.listings);
            self.stages.push(report.stage?);
            return Some(self.stages.len() - 1);
        };
        let sum = &mut self.stages[position];
        let round = report.stage?;
        sum.rows += round.rows;
        sum.compile_time += round.compile_time;
        sum.run_time += round.run_time;
        sum.serial_time += round.serial_time;
        earlier
    }

    /// Zero if it never happened.
    pub fn counter(&self, name: &str) -> u64 {
        self.counters.get(name).copied().unwrap_or(0)
    }

    pub(crate) fn add(&mut self, name: &'static str, count: u64) {
        *self.counters.entry(name).or_default() += count;
    }
}
