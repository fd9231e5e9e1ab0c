//! Merges stacked filters, keeping the lower condition first because it may shield the upper one from an error
//! (`b <> 0`, then `a / b > 1`). Non-deterministic filters stay apart: `rand()` must see the same rows.

use firesteel_plan::*;

pub const COMBINE_FILTERS: Rule<Plan> =
    Rule::top_down("CombineFilters", Patterns::FILTER, |plan, context| super::step_filter(plan, context, step))
        .summary("Merges adjacent filters, with the lower condition first.");

pub(super) fn step(operator: &Plan, upper: &[Expr], context: &RuleContext) -> Option<Plan> {
    let (PlanKind::Filter(lower), [input]) = operator.parts() else { return None };
    (lower.is_deterministic() && super::is_deterministic(upper))
        .then(|| super::sink(input, [lower.conjuncts(), upper].concat(), context))
}
