//! An order is of no use to a later sort, to a join, or to an aggregate whose calls ignore it.

use firesteel_plan::{PlanKind as K, *};
use firesteel_types::Result;

use crate::algebra::aggregation::{AggregateCall, calls};
use crate::algebra::row_counts::has_at_most;

pub const ELIMINATE_SORTS: Rule<Plan> = Rule::top_down("EliminateSorts", Patterns::SORT, eliminate)
    .summary("Removes sorts of one row, and sorts whose order nothing above can see.");

fn eliminate(plan: &Plan, _: &RuleContext) -> Result<Option<Plan>> {
    match plan.parts() {
        (K::Sort { .. }, [input]) if has_at_most(input, 1) => Ok(Some(input.clone())),
        (K::Sort { global: true, .. } | K::Join { .. }, _) => plan.map_children(&mut unsorted),
        (K::Aggregate { results, .. }, _) if calls(results).all(AggregateCall::ignores_order) => {
            plan.map_children(&mut unsorted)
        }
        _ => Ok(None),
    }
}

fn unsorted(plan: &Plan) -> Result<Option<Plan>> {
    match plan.parts() {
        _ if !plan.contains(Patterns::SORT) => Ok(None),
        (K::Sort { .. }, [input]) => Ok(Some(input.clone())),
        (K::Project(_) | K::Filter(_), _) if plan.is_deterministic() => plan.map_children(&mut unsorted),
        _ => Ok(None),
    }
}
