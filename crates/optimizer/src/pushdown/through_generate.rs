//! A condition on a generator's input holds for all of the rows generated from it, or for none. A fallible one
//! stays, because a row that generates nothing never reaches it.

use firesteel_plan::*;

pub const PUSH_PREDICATE_THROUGH_GENERATE: Rule<Plan> =
    Rule::top_down("PushPredicateThroughGenerate", Patterns::FILTER, |plan, context| {
        super::step_filter(plan, context, step)
    })
    .summary("Moves filters that read no generated column beneath the generator.");

pub(super) fn step(operator: &Plan, conjuncts: &[Expr], context: &RuleContext) -> Option<Plan> {
    let (PlanKind::Generate { generator, .. }, [input]) = operator.parts() else { return None };
    if !generator.is_deterministic() {
        return None;
    }
    super::move_below(operator, conjuncts, false, context, &mut |test| input.provides(test).then(|| test.clone()))
}
