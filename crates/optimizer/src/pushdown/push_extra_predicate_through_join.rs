//! `(a.x = 1 AND b.y = 2) OR (a.x = 3 AND b.y = 4)` must stay in the join, but it implies `a.x = 1 OR a.x = 3`.
//! Likewise a fallible conjunct must stay, but a form of it that raises no error can drop rows early.

use firesteel_plan::{JoinType::*, *};
use firesteel_types::Result;

use super::sink;
use crate::algebra::predicates::{conjuncts_of, implied, without_errors};

pub const PUSH_EXTRA_PREDICATE_THROUGH_JOIN: Rule<Plan> =
    Rule::bottom_up("PushExtraPredicateThroughJoin", Patterns::JOIN, push).summary(
        "Filters each side of a join by what its condition, such as an `OR` across both, implies for that side.",
    );

fn push(plan: &Plan, context: &RuleContext) -> Result<Option<Plan>> {
    let (PlanKind::Join { join_type, condition, .. }, [left, right]) = plan.parts() else { return Ok(None) };
    let extra = |side: &Plan, open: bool| -> Vec<_> {
        let conjuncts = conjuncts_of(condition).iter().filter(|_| open).take_while(|test| test.is_deterministic());
        conjuncts.filter_map(|conjunct| implied_for(side, conjunct)).collect()
    };
    let to_left = extra(left, matches!(join_type, Inner | LeftSemi | RightOuter));
    let to_right = extra(right, !matches!(join_type, RightOuter | FullOuter));
    if to_left.is_empty() && to_right.is_empty() {
        return Ok(None);
    }
    Ok(Some(plan.with_children(vec![sink(left, to_left, context), sink(right, to_right, context)])))
}

fn implied_for(side: &Plan, conjunct: &Expr) -> Option<Expr> {
    if conjunct.can_fail() && side.provides(conjunct) {
        // A row on which it would fail is kept, so that the join still raises the error.
        let lenient = without_errors(conjunct)?;
        return Some(Expr::new(ExprKind::Coalesce, vec![lenient, Expr::boolean(true)]));
    }
    (*conjunct.kind() == ExprKind::Or).then(|| implied(conjunct, &|part| side.provides(part)))?
}
