//! What an aggregate's keys and results may hold.

use firesteel_plan::{Expr, ExprKind, Patterns, TreeNode, with_stack};
use firesteel_types::Result;

use crate::errors::about;
use crate::expressions::{SemanticMap, has_aggregate};

pub fn check(keys: &[Expr], results: &[Expr]) -> Result<()> {
    if let Some(key) = keys.iter().find(|key| has_aggregate(key)) {
        return Err(about(key, "GROUP_BY_AGGREGATE", "aggregates, so it cannot be a grouping key"));
    }
    let grouped = Grouped { keys: keys.iter().map(|key| (key, ())).collect(), is_global: keys.is_empty() };
    results.iter().try_for_each(|result| grouped.check(result))
}

struct Grouped {
    keys: SemanticMap<()>,
    is_global: bool,
}

impl Grouped {
    /// A result has one value for a group only if it reads columns through keys and aggregate calls alone.
    fn check(&self, expr: &Expr) -> Result<()> {
        match expr.kind() {
            ExprKind::Aggregate { .. } => check_call(expr),
            _ if !expr.contains(Patterns::ATTRIBUTE.or(Patterns::AGGREGATE_EXPRESSION).or(Patterns::SUBQUERY)) => {
                Ok(())
            }
            _ if self.keys.get(expr).is_some() => Ok(()),
            ExprKind::Attribute(_) if self.is_global => {
                Err(about(expr, "MISSING_GROUP_BY", "is not aggregated, and the query has no GROUP BY"))
            }
            ExprKind::Attribute(_) => Err(about(
                expr,
                "MISSING_AGGREGATION",
                "is neither a grouping key nor aggregated. Add it to GROUP BY, or wrap it in any_value()",
            )),
            ExprKind::Subquery(subquery) => {
                if subquery.plan.outer_references().iter().any(|column| self.keys.get(&column.expr()).is_none()) {
                    let condition = "SCALAR_SUBQUERY_IS_IN_GROUP_BY_OR_AGGREGATE_FUNCTION";
                    return Err(about(expr, condition, "reads a column that is neither a grouping key nor aggregated"));
                }
                expr.children().iter().try_for_each(|value| self.check(value))
            }
            _ => with_stack(|| expr.children().iter().try_for_each(|child| self.check(child))),
        }
    }
}

fn check_call(call: &Expr) -> Result<()> {
    let (ExprKind::Aggregate { filtered, .. }, children) = call.parts() else { return Ok(()) };
    let (arguments, filter) = children.split_at(children.len().saturating_sub((*filtered).into()));
    if filter.iter().any(has_aggregate) {
        return Err(about(call, "INVALID_AGGREGATE_FILTER.CONTAINS_AGGREGATE", "has an aggregate in its FILTER"));
    }
    if arguments.iter().any(has_aggregate) {
        return Err(about(call, "NESTED_AGGREGATE_FUNCTION", "has one aggregate inside another. Use a subquery"));
    }
    if !arguments.iter().all(Expr::is_deterministic) {
        let condition = "AGGREGATE_FUNCTION_WITH_NONDETERMINISTIC_EXPRESSION";
        return Err(about(call, condition, "has an argument that is not deterministic"));
    }
    Ok(())
}
