//! `DISTINCT` is grouping by every column.

use firesteel_plan::*;
use firesteel_types::Result;

use crate::algebra::aggregation::distinct_rows;

pub const REPLACE_DISTINCT_WITH_AGGREGATE: Rule<Plan> =
    Rule::bottom_up("ReplaceDistinctWithAggregate", Patterns::DISTINCT, replace)
        .summary("Turns `DISTINCT` into grouping by every column.")
        .required();

fn replace(plan: &Plan, _: &RuleContext) -> Result<Option<Plan>> {
    let (PlanKind::Distinct, [input]) = plan.parts() else { return Ok(None) };
    Ok(Some(distinct_rows(input)))
}
