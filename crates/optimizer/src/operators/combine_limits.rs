//! A slice of a slice is one slice, and a limit that no input can reach is none.

use firesteel_plan::{PlanKind as K, *};
use firesteel_types::Result;

use crate::algebra::row_counts::has_at_most;

pub const COMBINE_LIMITS: Rule<Plan> = Rule::bottom_up("CombineLimits", Patterns::LIMIT, combine)
    .summary("Merges adjacent limits and offsets, and removes those that change nothing.");

fn combine(plan: &Plan, _: &RuleContext) -> Result<Option<Plan>> {
    let (&K::Limit { limit, offset }, [input]) = plan.parts() else { return Ok(None) };
    if offset == 0 && limit.is_none_or(|limit| has_at_most(input, limit)) {
        return Ok(Some(input.clone()));
    }
    let &K::Limit { limit: lower_limit, offset: lower_offset } = input.kind() else { return Ok(None) };
    let limit = limit.into_iter().chain(lower_limit.map(|rows| rows.saturating_sub(offset))).min();
    Ok(Some(input.with_kind(K::Limit { limit, offset: offset.saturating_add(lower_offset) })))
}
