//! Catalyst's optimizer: rewrite rules, decorrelation, statistics and join order.
#![forbid(unsafe_code)]

pub mod statistics;

use firesteel_plan::{Plan, RuleBatch, RuleContext};
use firesteel_types::Result;

/// The optimizer's batches, in order.
pub const BATCHES: &[RuleBatch<Plan>] = &[];

/// Rewrites an analyzed plan to a cheaper one that the planner can take.
pub fn optimize(plan: &Plan, _context: &RuleContext) -> Result<Plan> {
    Ok(plan.clone())
}
