//! Turns `window(time, …)` into a column, with a row for each window.

use firesteel_plan::function::ScalarRole;
use firesteel_plan::{Expr, ExprKind, Patterns, Plan, PlanKind, TreeNode};
use firesteel_types::{Error, Result, bail};

use super::AnalyzerRule;
use super::resolve_generate::generate;
use crate::columns::select_all;
use crate::scope::Scope;

pub const TIME_WINDOWING: AnalyzerRule = AnalyzerRule::whole("TimeWindowing", Patterns::FUNCTION, resolve)
    .summary("Replaces a call of `window` with the column of a `Generate` below.")
    .required();

fn is_window(expr: &Expr) -> bool {
    matches!(expr.kind(), ExprKind::Function(function) if function.role == ScalarRole::TimeWindow)
}

fn resolve(plan: &Plan, scope: &Scope) -> Result<Option<Plan>> {
    let (PlanKind::Project(_) | PlanKind::Aggregate { .. }, [input]) = plan.parts() else { return Ok(None) };
    let expressions = plan.expressions();
    let mut calls = expressions.iter().flat_map(|expr| expr.walk(Patterns::FUNCTION)).filter(|expr| is_window(expr));
    let Some(call) = calls.next() else { return Ok(None) };
    if calls.any(|other| other != call) {
        bail!("_LEGACY_ERROR_TEMP_1039", "One select list can have only one kind of `window`.");
    }
    if call.contains(Patterns::LAMBDA_VARIABLE.or(Patterns::AGGREGATE_EXPRESSION).or(Patterns::WINDOW_EXPRESSION)) {
        return Err(Error::unsupported("`window` of an aggregate, a window function or a lambda's variable"));
    }
    let generator = scope.call("explode", call.children())?;
    let below = generate(input, &generator, false, None, &["window".into()], scope)?;
    let column = select_all(&below.output()[input.output().len()..]).into_iter().next();
    plan.with_children(vec![below]).map_expressions(&mut |expr| {
        Ok(Some(expr.replace(Patterns::FUNCTION, &mut |node| column.clone().filter(|_| is_window(node)))))
    })
}
