//! An alias only qualifies names, and after analysis columns are ids.

use firesteel_plan::*;
use firesteel_types::Result;

pub const ELIMINATE_SUB_QUERIES: Rule<Plan> =
    Rule::bottom_up("EliminateSubQueries", Patterns::SUBQUERY_ALIAS, eliminate)
        .summary("Removes the aliases of tables and subqueries.")
        .required();

fn eliminate(plan: &Plan, _: &RuleContext) -> Result<Option<Plan>> {
    let (PlanKind::SubqueryAlias(_), [input]) = plan.parts() else { return Ok(None) };
    Ok(Some(input.clone()))
}
