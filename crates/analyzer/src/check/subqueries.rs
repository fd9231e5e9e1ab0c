//! Where subqueries may be, and where they may read the enclosing query's columns.

use firesteel_plan::{Expr, ExprKind, Patterns, Plan, PlanKind, TreeNode};
use firesteel_types::Result;

use crate::errors::about;
use crate::scope::Scope;

pub fn check(plan: &Plan, _: &Scope) -> Result<()> {
    if let (PlanKind::LateralJoin { .. }, [_, right]) = plan.parts() {
        return check_correlation(right);
    }
    for node in plan.expressions().into_iter().flat_map(|expr| expr.walk(Patterns::SUBQUERY)) {
        let ExprKind::Subquery(subquery) = node.kind() else { continue };
        check_correlation(&subquery.plan)?;
    }
    Ok(())
}

/// An aggregate call that reads only the enclosing query's columns belongs to that query.
pub fn is_outer_aggregate(call: &Expr) -> bool {
    call.contains(Patterns::OUTER_REFERENCE) && !call.contains(Patterns::ATTRIBUTE)
}

fn check_correlation(plan: &Plan) -> Result<()> {
    for node in plan.walk(Patterns::OUTER_REFERENCE) {
        for call in node.expressions().into_iter().flat_map(|expr| expr.walk(Patterns::AGGREGATE_EXPRESSION)) {
            if matches!(call.kind(), ExprKind::Aggregate { .. }) && call.contains(Patterns::OUTER_REFERENCE) {
                let condition = match is_outer_aggregate(call) {
                    true => "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.CORRELATED_REFERENCE",
                    false => "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.AGGREGATE_FUNCTION_MIXED_OUTER_LOCAL_REFERENCES",
                };
                return Err(about(call, condition, "aggregates a column of the enclosing query"));
            }
        }
    }
    Ok(())
}
