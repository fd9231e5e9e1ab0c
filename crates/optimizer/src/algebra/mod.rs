//! What several rules need to know about plans, or do to them.

pub mod aggregation;
pub mod columns;
pub mod definitions;
pub mod fresh;
pub mod predicates;
pub mod row_counts;
pub mod states;
pub mod uniqueness;
pub mod windows;
