//! `QUALIFY` is to windows what `HAVING` is to aggregates.

use firesteel_plan::{Expr, ExprKind, Patterns, Plan, PlanKind, TreeNode};
use firesteel_types::{DataType, Result, bail};

use super::AnalyzerRule;
use super::extract_window_expressions::has_window;
use crate::columns::select_all;
use crate::expressions::{column_of, has_aggregate};
use crate::scope::Scope;
use crate::select_block::{Prefer, SelectBlock};

pub const RESOLVE_QUALIFY: AnalyzerRule = AnalyzerRule::whole("ResolveQualify", Patterns::UNRESOLVED_PLAN, resolve)
    .summary("Filters on window functions, after the select list.")
    .required();

fn resolve(plan: &Plan, scope: &Scope) -> Result<Option<Plan>> {
    let (PlanKind::UnresolvedQualify(condition), [input]) = plan.parts() else { return Ok(None) };
    let mut block = SelectBlock::under(input, scope);
    if block.resolve_choosing(condition, Prefer::Input).is_ok_and(|resolved| has_aggregate(&resolved)) {
        bail!("QUALIFY_AGGREGATE_NOT_ALLOWED", "QUALIFY cannot call an aggregate. Use HAVING.");
    }
    let condition = block.resolve(condition, Prefer::Input)?.cast(&DataType::Boolean, &scope.conf);
    if !has_window(&condition) && !block.has_window() {
        bail!("QUALIFY_REQUIRES_WINDOW_FUNCTION", "QUALIFY needs a window function, in it or in the select list.");
    }
    let mut input = block.providing([&condition]);
    let mut windows = Vec::new();
    let condition = condition.replace(Patterns::WINDOW_EXPRESSION, &mut |node: &Expr| {
        let ExprKind::Window(_) = node.kind() else { return None };
        windows.push(scope.named(node));
        windows.last().map(column_of)
    });
    if !windows.is_empty() {
        input = input.project([select_all(input.output()), windows].concat());
    }
    Ok(Some(block.restore(input.filter(condition))))
}
