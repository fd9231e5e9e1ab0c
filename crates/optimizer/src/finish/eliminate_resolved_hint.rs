//! A hint belongs to the nearest join above it. One with no such join means nothing.

use firesteel_plan::*;
use firesteel_types::Result;

pub const ELIMINATE_RESOLVED_HINT: Rule<Plan> = Rule::top_down("EliminateResolvedHint", Patterns::HINT, eliminate)
    .summary("Moves each join hint into the join that it is for.")
    .required();

fn eliminate(plan: &Plan, _: &RuleContext) -> Result<Option<Plan>> {
    let mut node = plan;
    while let (PlanKind::ResolvedHint(_), [input]) = node.parts() {
        node = input;
    }
    if let (PlanKind::Join { join_type, condition, hints: [None, None] }, [left, right]) = node.parts() {
        let hints = [hint_of(left), hint_of(right)];
        if hints != [None; 2] {
            let (join_type, condition) = (join_type.clone(), condition.clone());
            return Ok(Some(node.with_kind(PlanKind::Join { join_type, condition, hints })));
        }
    }
    Ok((!node.ptr_eq(plan)).then(|| node.clone()))
}

fn hint_of(mut side: &Plan) -> Option<JoinHint> {
    loop {
        match side.parts() {
            (PlanKind::ResolvedHint(hint), _) => return Some(*hint),
            (_, [input]) if input.contains(Patterns::HINT) => side = input,
            _ => return None,
        }
    }
}
