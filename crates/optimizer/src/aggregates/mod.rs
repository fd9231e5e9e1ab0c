//! Rules about aggregates.

mod decimal_aggregates;
mod group_copies_apart;
mod push_aggregate_through_join;
mod remove_determined_grouping_keys;
mod remove_redundant_aggregates;
mod rewrite_distinct_aggregates;
mod roll_up_from_finest_level;

pub use decimal_aggregates::DECIMAL_AGGREGATES;
pub use group_copies_apart::GROUP_COPIES_APART;
pub use push_aggregate_through_join::PUSH_AGGREGATE_THROUGH_JOIN;
pub use remove_determined_grouping_keys::REMOVE_DETERMINED_GROUPING_KEYS;
pub use remove_redundant_aggregates::REMOVE_REDUNDANT_AGGREGATES;
pub use rewrite_distinct_aggregates::REWRITE_DISTINCT_AGGREGATES;
pub use roll_up_from_finest_level::ROLL_UP_FROM_FINEST_LEVEL;

/// For fewer input rows than this, another operator costs more to set up than it can save.
const MIN_ROWS_TO_RESTRUCTURE: f64 = 10_000.0;
