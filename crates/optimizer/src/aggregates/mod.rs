//! Rules about aggregates.

mod decimal_aggregates;
mod rewrite_distinct_aggregates;

pub use decimal_aggregates::DECIMAL_AGGREGATES;
pub use rewrite_distinct_aggregates::REWRITE_DISTINCT_AGGREGATES;
