//! Each row is drawn independently, so filtering first gives an equally good sample. With a seed it would give a
//! different one, and with a fallible conjunct an error from a row that was not drawn.

use firesteel_plan::*;

pub const SAMPLE_PUSH_DOWN: Rule<Plan> =
    Rule::top_down("SamplePushDown", Patterns::SAMPLE, |plan, context| super::step_filter(plan, context, step))
        .summary("Moves filters beneath a `TABLESAMPLE` that has no seed.");

pub(super) fn step(operator: &Plan, conjuncts: &[Expr], context: &RuleContext) -> Option<Plan> {
    let PlanKind::Sample { seed: None, .. } = operator.kind() else { return None };
    super::move_below(operator, conjuncts, false, context, &mut |test| Some(test.clone()))
}
