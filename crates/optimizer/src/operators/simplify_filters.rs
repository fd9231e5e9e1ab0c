//! A condition that is always true does nothing, and one that is never true leaves no rows.

use firesteel_plan::{PlanKind as K, *};
use firesteel_types::Result;

use crate::algebra::predicates::{is_false, is_null, is_true};

const PATTERNS: Patterns = Patterns::BOOLEAN_LITERAL.or(Patterns::NULL_LITERAL);

pub const SIMPLIFY_FILTERS: Rule<Plan> = Rule::bottom_up("SimplifyFilters", PATTERNS, simplify)
    .summary("Removes conditions that are always true, and the input of a filter that is never true.");

fn simplify(plan: &Plan, _: &RuleContext) -> Result<Option<Plan>> {
    Ok(match plan.parts() {
        (K::Filter(condition), [input]) if is_true(condition) => Some(input.clone()),
        (K::Filter(condition), _) if condition.conjuncts().iter().any(|test| is_false(test) || is_null(test)) => {
            Some(Plan::empty(plan.output()))
        }
        (K::Join { join_type, condition: Some(condition), hints }, _) if is_true(condition) => {
            Some(plan.with_kind(K::Join { join_type: join_type.clone(), condition: None, hints: *hints }))
        }
        _ => None,
    })
}
