//! Rules about joins.

mod eliminate_outer_join;
mod reorder;

pub use eliminate_outer_join::ELIMINATE_OUTER_JOIN;
pub use reorder::COST_BASED_JOIN_REORDER;
