//! Rules about joins.

mod eliminate_outer_join;
mod outer_join_to_anti_join;
mod reorder;
mod split_null_aware_join;

pub use eliminate_outer_join::ELIMINATE_OUTER_JOIN;
pub use outer_join_to_anti_join::OUTER_JOIN_TO_ANTI_JOIN;
pub use reorder::COST_BASED_JOIN_REORDER;
pub use split_null_aware_join::SPLIT_NULL_AWARE_JOIN;
