//! Copies the windows of a `WINDOW` clause to where its own query names them.

use firesteel_plan::{Expr, ExprKind, Name, Patterns, Plan, PlanKind, TreeNode};
use firesteel_types::Result;

use super::AnalyzerRule;
use crate::scope::Scope;

pub const WINDOWS_SUBSTITUTION: AnalyzerRule =
    AnalyzerRule::whole("WindowsSubstitution", Patterns::UNRESOLVED_PLAN, substitute)
        .summary("Replaces `OVER name` with the window that a `WINDOW` clause defines.")
        .required();

fn substitute(plan: &Plan, scope: &Scope) -> Result<Option<Plan>> {
    let (PlanKind::WithWindowDefinition(windows), [query]) = plan.parts() else { return Ok(None) };
    Ok(Some(substitute_in(query, windows, scope)?.unwrap_or_else(|| query.clone())))
}

fn substitute_in(plan: &Plan, windows: &[(Name, Expr)], scope: &Scope) -> Result<Option<Plan>> {
    let here = plan.map_expressions(&mut |expr| {
        expr.transform_up(Patterns::WINDOW_EXPRESSION, &mut |node| {
            let (ExprKind::UnresolvedWindow(name), [function]) = node.parts() else { return Ok(None) };
            Ok(windows.iter().find(|(defined, _)| scope.conf.same_name(defined, name)).map(|(_, window)| {
                let children = std::iter::once(function).chain(window.children().iter().skip(1)).cloned().collect();
                Expr::spanned(window.kind().clone(), children, node.span())
            }))
        })
    })?;
    let node = here.as_ref().unwrap_or(plan);
    if matches!(node.kind(), PlanKind::SubqueryAlias(_) | PlanKind::Union) {
        return Ok(here);
    }
    // An inner clause's windows come first.
    if let (PlanKind::WithWindowDefinition(inner), [_]) = node.parts() {
        return Ok(Some(node.with_kind(PlanKind::WithWindowDefinition([inner, windows].concat()))));
    }
    Ok(node.map_children(&mut |child| substitute_in(child, windows, scope))?.or(here))
}
