//! `UNION ALL` is associative, and beneath a `Distinct` so is `UNION`.

use firesteel_plan::*;
use firesteel_types::Result;

pub const COMBINE_UNIONS: Rule<Plan> =
    Rule::top_down("CombineUnions", Patterns::UNION, combine).summary("Flattens nested unions into one.");

fn combine(plan: &Plan, _: &RuleContext) -> Result<Option<Plan>> {
    Ok(match plan.parts() {
        (PlanKind::Union, _) => flatten(plan, false),
        (PlanKind::Distinct, [input]) if *input.kind() == PlanKind::Union => {
            flatten(input, true).map(|union| union.wrap(PlanKind::Distinct))
        }
        _ => None,
    })
}

fn flatten(union: &Plan, distinct: bool) -> Option<Plan> {
    let (mut pending, mut inputs) = (vec![union], Vec::new());
    while let Some(node) = pending.pop() {
        match node.parts() {
            (PlanKind::Union, nested) => pending.extend(nested.iter().rev()),
            (PlanKind::Distinct, [input]) if distinct => pending.push(input),
            _ => inputs.push(node.clone()),
        }
    }
    (inputs.len() > union.children().len()).then(|| union.with_children(inputs))
}
