//! Names a select item after its text, once that is resolved.

use firesteel_plan::{Expr, ExprKind, Patterns, Plan, PlanKind, TreeNode};
use firesteel_types::Result;

use super::AnalyzerRule;
use crate::errors::about;
use crate::expressions::is_named;
use crate::scope::Scope;

pub const RESOLVE_ALIASES: AnalyzerRule =
    AnalyzerRule::whole("ResolveAliases", Patterns::PROJECT.or(Patterns::AGGREGATE), resolve)
        .summary("Names each select item that was given no name.")
        .required();

fn resolve(plan: &Plan, scope: &Scope) -> Result<Option<Plan>> {
    let mut keys = match plan.kind() {
        PlanKind::Project(_) => 0..0,
        PlanKind::Aggregate { keys, .. } => 0..keys.len(),
        _ => return Ok(None),
    };
    plan.map_expressions(&mut |item| if keys.next().is_some() { Ok(None) } else { name(item, scope) })
}

fn name(item: &Expr, scope: &Scope) -> Result<Option<Expr>> {
    let (names, value) = match item.parts() {
        (ExprKind::UnresolvedAlias(names), [value]) => (&names[..], value),
        _ if is_named(item) => return Ok(None),
        _ => (&[][..], item),
    };
    match names {
        _ if !value.is_resolved() || matches!(value.kind(), ExprKind::Generator(_)) => Ok(None),
        _ if value.contains(Patterns::GENERATOR) && names.len() > 1 => Ok(Some(scope.named(value))),
        [] => Ok(Some(scope.named(value))),
        [name] => Ok(Some(scope.alias(value, name.clone()))),
        _ => Err(about(value, "MULTI_ALIAS_WITHOUT_GENERATOR", "gives one column, so it takes one name")),
    }
}
