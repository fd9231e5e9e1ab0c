//! A select list that aggregates, with no `GROUP BY`, gives one row. An aggregate over a window does not count.

use firesteel_plan::{Patterns, Plan, PlanKind};
use firesteel_types::Result;

use super::AnalyzerRule;
use crate::expressions::has_aggregate;
use crate::scope::Scope;

pub const GLOBAL_AGGREGATES: AnalyzerRule =
    AnalyzerRule::whole("GlobalAggregates", Patterns::AGGREGATE_EXPRESSION, apply)
        .summary("Turns a select list that calls an aggregate function into an aggregate with no keys.")
        .required();

fn apply(plan: &Plan, _: &Scope) -> Result<Option<Plan>> {
    let PlanKind::Project(list) = plan.kind() else { return Ok(None) };
    let aggregates = list.iter().any(has_aggregate);
    Ok(aggregates.then(|| plan.with_kind(PlanKind::Aggregate { keys: Vec::new(), results: list.clone() })))
}
