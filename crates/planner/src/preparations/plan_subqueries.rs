//! Connects each scalar subquery expression to the result of its planned query, which runs first.

use firesteel_plan::{Expr, ExprKind, Patterns, Rule, Subquery};

use crate::SparkPlan;

pub const PLAN_SUBQUERIES: Rule<SparkPlan> = Rule::bottom_up("PlanSubqueries", Patterns::ALL, |plan: &SparkPlan, _| {
    Ok(plan.replace_expressions(Patterns::SUBQUERY, &mut result_of))
})
.summary("Replaces each scalar subquery with the result of a query that runs first.")
.required();

fn result_of(expr: &Expr) -> Option<Expr> {
    let ExprKind::Subquery(Subquery { id: Some(id), .. }) = expr.kind() else { return None };
    Some(Expr::leaf(ExprKind::SubqueryResult(*id, expr.data_type().clone())))
}
