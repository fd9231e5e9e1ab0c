//! A constant key splits no group. The last key stays, because grouping no rows gives no row, and no grouping gives one.

use firesteel_plan::*;
use firesteel_types::Result;

pub const REMOVE_LITERAL_FROM_GROUP_EXPRESSIONS: Rule<Plan> =
    Rule::bottom_up("RemoveLiteralFromGroupExpressions", Patterns::AGGREGATE, remove)
        .summary("Drops constant grouping keys.");

fn remove(plan: &Plan, _: &RuleContext) -> Result<Option<Plan>> {
    let (PlanKind::Aggregate { keys, results }, [input]) = plan.parts() else { return Ok(None) };
    let mut kept: Vec<_> = keys.iter().filter(|key| !key.unaliased().is_foldable()).cloned().collect();
    if kept.is_empty() {
        kept.extend(keys.first().cloned());
    }
    Ok((kept.len() < keys.len()).then(|| input.aggregate(kept, results.clone())))
}
