//! Removes aliases from inside expressions, where they only served to name a struct's fields or a grouping key.

use firesteel_plan::{Expr, ExprKind, Patterns, Plan, PlanKind, TreeNode};
use firesteel_types::Result;

use super::AnalyzerRule;
use crate::scope::Scope;

pub const CLEANUP_ALIASES: AnalyzerRule = AnalyzerRule::bottom_up("CleanupAliases", Patterns::ALIAS, cleanup)
    .summary("Removes the aliases that do not name a column.")
    .required();

fn cleanup(plan: &Plan, _: &Scope) -> Result<Option<Plan>> {
    let mut unnamed = match plan.kind() {
        PlanKind::Project(_) | PlanKind::Window(_) => 0,
        PlanKind::Aggregate { keys, .. } => keys.len(),
        _ => usize::MAX,
    };
    plan.map_expressions(&mut |expr| match unnamed.checked_sub(1) {
        Some(rest) => {
            unnamed = rest;
            trim(expr)
        }
        None => expr.map_children(&mut trim),
    })
}

fn trim(expr: &Expr) -> Result<Option<Expr>> {
    expr.transform_up(Patterns::ALIAS, &mut |node| {
        Ok(matches!(node.kind(), ExprKind::Alias { .. }).then(|| node.unaliased().clone()))
    })
}
