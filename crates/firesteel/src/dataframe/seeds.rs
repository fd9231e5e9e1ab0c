//! A frame is analyzed again for each action and for each frame made from it, so it draws its seeds beforehand.

use std::sync::Arc;

use firesteel_functions::RANDOM_FUNCTIONS;
use firesteel_plan::{Expr, ExprKind, Patterns, Plan, PlanKind, Subquery, TreeNode, UnresolvedFunction, with_stack};
use firesteel_resources::draws::fresh_seed;
use firesteel_types::Result;

const CALLS: Patterns = Patterns::UNRESOLVED_FUNCTION.or(Patterns::SUBQUERY);

/// An unresolved plan with a seed in each call of a random function, unless it has none that lacks one.
pub(super) fn with_seeds(plan: &Plan) -> Result<Option<Plan>> {
    // Another frame's plan has its seeds already.
    if !plan.contains(CALLS) || matches!(plan.kind(), PlanKind::UnresolvedPlanId(_)) {
        return Ok(None);
    }
    let own = plan.map_expressions(&mut |expr| expr.transform_up(CALLS, &mut with_seed))?;
    let children = with_stack(|| plan.children().iter().map(with_seeds).collect::<Result<Vec<_>>>())?;
    if children.iter().all(Option::is_none) {
        return Ok(own);
    }
    let children =
        children.into_iter().zip(plan.children()).map(|(seeded, child)| seeded.unwrap_or_else(|| child.clone()));
    Ok(Some(own.as_ref().unwrap_or(plan).with_children(children.collect())))
}

fn with_seed(node: &Expr) -> Result<Option<Expr>> {
    let is_random = |name: &str| RANDOM_FUNCTIONS.iter().any(|random| random.eq_ignore_ascii_case(name));
    let kind = match node.kind() {
        ExprKind::UnresolvedFunction(call)
            if call.seed.is_none() && call.name.last().is_some_and(|it| is_random(it)) =>
        {
            Some(ExprKind::UnresolvedFunction(Arc::new(UnresolvedFunction {
                seed: Some(fresh_seed()),
                ..(**call).clone()
            })))
        }
        ExprKind::Subquery(subquery) => {
            with_seeds(&subquery.plan)?.map(|plan| ExprKind::Subquery(Subquery { plan, ..*subquery }))
        }
        _ => None,
    };
    Ok(kind.map(|kind| node.with_kind(kind)))
}
