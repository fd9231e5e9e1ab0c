//! What each way to run a join costs, in nanoseconds on one thread.

use firesteel_columns::Width;
use firesteel_plan::JoinType;
use firesteel_types::Conf;

use crate::{BuildSide, JoinAlgorithm, SparkPlan};

const BUILD: f64 = 10.0;
/// A table that only answers whether a key is present holds no rows.
const BUILD_KEYS_ONLY: f64 = 5.0;
const PROBE_IN_CACHE: f64 = 2.0;
const PROBE_IN_MEMORY: f64 = 5.0;
const ROWS_IN_CACHE: f64 = 100_000.0;
/// Reading the build rows again, for those that did or did not match.
const REVISIT: f64 = 2.0;
const BROADCAST: f64 = 1.0;
const SHUFFLE: f64 = 8.0;
const SORT_LEVEL: f64 = 2.0;
const MERGE: f64 = 5.0;
const PAIR: f64 = 1.0;

/// What the cost of a join depends on.
pub(crate) struct JoinSize<'a> {
    pub join_type: &'a JoinType,
    pub has_condition: bool,
    /// Of the left side and the right.
    pub rows: [f64; 2],
    /// The sides are already partitioned alike by their keys.
    pub colocated: bool,
}

impl JoinSize<'_> {
    pub fn cost(&self, algorithm: JoinAlgorithm, side: BuildSide) -> u64 {
        let (built, streamed) = (self.rows[side.index()].max(1.0), self.rows[side.opposite().index()].max(1.0));
        let shuffle = if self.colocated { 0.0 } else { SHUFFLE * (built + streamed) };
        let hash = built * self.build_cost(side) + streamed * probe_cost(built);
        let sort = |rows: f64| rows * (MERGE + SORT_LEVEL * rows.log2());
        let revisit = if keeps_rows_of(self.join_type, side) { REVISIT * built } else { 0.0 };
        let cost = match algorithm {
            JoinAlgorithm::BroadcastHash => BROADCAST * built + hash,
            JoinAlgorithm::ShuffledHash => shuffle + hash,
            JoinAlgorithm::SortMerge => shuffle + hash + sort(built) + sort(streamed),
            JoinAlgorithm::BroadcastNestedLoop => (BROADCAST + BUILD + PAIR * streamed) * built,
        };
        (cost + revisit) as u64
    }

    fn build_cost(&self, side: BuildSide) -> f64 {
        let tests_presence = matches!(self.join_type, JoinType::LeftSemi | JoinType::LeftAnti | JoinType::Existence(_));
        if tests_presence && side == BuildSide::Right && !self.has_condition { BUILD_KEYS_ONLY } else { BUILD }
    }
}

fn probe_cost(built: f64) -> f64 {
    PROBE_IN_MEMORY - (PROBE_IN_MEMORY - PROBE_IN_CACHE) * (ROWS_IN_CACHE / built).min(1.0)
}

/// Whether the join gives rows of `side` apart from any pair, so that building it means marking its matches.
pub(crate) fn keeps_rows_of(join_type: &JoinType, side: BuildSide) -> bool {
    match join_type {
        JoinType::Inner => false,
        JoinType::FullOuter => true,
        JoinType::RightOuter => side == BuildSide::Right,
        _ => side == BuildSide::Left,
    }
}

/// Whether `rows` rows of `plan` are within `spark.sql.autoBroadcastJoinThreshold`.
pub(crate) fn can_broadcast(plan: &SparkPlan, rows: f64, conf: &Conf) -> bool {
    let row_bytes: usize = plan.output().iter().map(|column| Width::of_type(&column.data_type).bytes()).sum();
    rows * row_bytes.max(1) as f64 <= conf.broadcast_threshold as f64
}
