//! Estimates of how many rows, and how many distinct values, a plan gives.

use firesteel_plan::{Attribute, Plan, PlanKind, TreeNode};

/// Estimates for the nodes of one query, each worked out once.
///
/// Ask about a `WithCte` or anything above it before asking about a `CteRef` beneath it.
#[derive(Default)]
pub struct Estimator {}

impl Estimator {
    pub fn rows(&self, plan: &Plan) -> f64 {
        match plan.kind() {
            PlanKind::Relation { table, .. } => table.row_count() as f64,
            _ => plan.children().iter().map(|child| self.rows(child)).fold(1.0, f64::max),
        }
    }

    /// The number of different values in one of the plan's columns.
    pub fn distinct(&self, plan: &Plan, _column: &Attribute) -> f64 {
        self.rows(plan)
    }
}
