//! Rules about common table expressions.

mod inline_cte;
mod push_predicates_through_cte;
mod share_repeated_aggregates;

pub use inline_cte::INLINE_CTE;
pub use push_predicates_through_cte::PUSH_PREDICATES_THROUGH_CTE;
pub use share_repeated_aggregates::SHARE_REPEATED_AGGREGATES;
