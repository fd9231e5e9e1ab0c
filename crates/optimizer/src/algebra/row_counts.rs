//! What is certain about how many rows a plan gives.

use firesteel_plan::{PlanKind as K, *};

/// How far down a plan one question may look, which keeps planning linear.
const MAX_LEVELS: usize = 8;

pub fn is_empty(plan: &Plan) -> bool {
    matches!(plan.kind(), K::LocalRelation { rows, .. } if rows.is_empty())
}

/// Whether `plan` never gives more than `limit` rows.
pub fn has_at_most(mut plan: &Plan, limit: u64) -> bool {
    for _ in 0..MAX_LEVELS {
        plan = match plan.parts() {
            (K::LocalRelation { rows, .. }, _) => return rows.len() as u64 <= limit,
            (K::Aggregate { keys, .. }, _) if keys.is_empty() => return limit >= 1,
            (K::Limit { limit: Some(own), .. }, _) if *own <= limit => return true,
            (K::Project(_) | K::Filter(_) | K::Sort { .. } | K::Limit { .. } | K::Aggregate { .. }, [input]) => input,
            _ => return false,
        }
    }
    false
}
