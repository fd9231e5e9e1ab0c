//! A condition on a projection's columns is a condition on the expressions that compute them. Those must be
//! deterministic, or the filter would test one draw of `rand()` and the projection give another.

use firesteel_plan::*;

use crate::algebra::columns::Substitution;

/// A conjunct may grow to this many nodes. Without a limit, it could double at each projection.
const MAX_GROWN_SIZE: usize = 200;

pub const PUSH_PREDICATE_THROUGH_PROJECT: Rule<Plan> =
    Rule::top_down("PushPredicateThroughProject", Patterns::FILTER, |plan, context| {
        super::step_filter(plan, context, step)
    })
    .summary("Moves filters beneath deterministic projections.");

pub(super) fn step(operator: &Plan, conjuncts: &[Expr], context: &RuleContext) -> Option<Plan> {
    let PlanKind::Project(list) = operator.kind() else { return None };
    if !super::is_deterministic(list) {
        return None;
    }
    let aliases = Substitution::of_aliases(list);
    super::move_below(operator, conjuncts, true, context, &mut |conjunct| {
        Some(aliases.apply(conjunct)).filter(|restated| restated.size() <= conjunct.size().max(MAX_GROWN_SIZE))
    })
}
