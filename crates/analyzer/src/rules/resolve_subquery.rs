//! Analyzes the queries inside an operator's expressions.

use firesteel_plan::{Patterns, Plan};
use firesteel_types::Result;

use super::AnalyzerRule;
use super::resolve_references::{input_of, reads_only_its_input};
use crate::scope::Scope;

pub const RESOLVE_SUBQUERY: AnalyzerRule = AnalyzerRule::whole("ResolveSubquery", Patterns::SUBQUERY, resolve)
    .summary("Analyzes each subquery, which may read the columns of the operator that holds it.")
    .required();

fn resolve(plan: &Plan, scope: &Scope) -> Result<Option<Plan>> {
    if plan.is_resolved() || !reads_only_its_input(plan) {
        return Ok(None);
    }
    let input = input_of(plan);
    plan.map_expressions(&mut |expr| scope.resolve_subqueries(expr, &input))
}
