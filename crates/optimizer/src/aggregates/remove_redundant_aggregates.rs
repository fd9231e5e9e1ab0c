//! Grouping does nothing if each group has one row, or if it only removes repeats that the operator above ignores.

use firesteel_plan::{JoinType::*, PlanKind as K, *};
use firesteel_types::Result;

use crate::algebra::aggregation::{AggregateCall, calls, replace_calls};
use crate::algebra::columns::{has_one_form, id_of};
use crate::algebra::uniqueness::is_unique;

pub const REMOVE_REDUNDANT_AGGREGATES: Rule<Plan> =
    Rule::bottom_up("RemoveRedundantAggregates", Patterns::AGGREGATE, remove).summary(
        "Removes grouping by columns that are already unique, and `DISTINCT` where repeats make no difference.",
    );

fn remove(plan: &Plan, context: &RuleContext) -> Result<Option<Plan>> {
    Ok(match plan.parts() {
        (K::Join { join_type: LeftSemi | LeftAnti | Existence(_), .. }, [left, right]) => {
            with_repeats(right).map(|right| plan.with_children(vec![left.clone(), right]))
        }
        (K::Aggregate { results, .. }, [input]) => without_grouping(plan, context).or_else(|| {
            let ignores_repeats = calls(results).next().is_none();
            Some(plan.with_children(vec![with_repeats(input).filter(|_| ignores_repeats)?]))
        }),
        _ => None,
    })
}

/// An aggregate whose groups each have one row, as a projection.
pub(super) fn without_grouping(plan: &Plan, context: &RuleContext) -> Option<Plan> {
    let (K::Aggregate { keys, results }, [input]) = plan.parts() else { return None };
    let simple = !keys.is_empty() && keys.iter().all(has_one_form) && results.iter().all(Expr::is_deterministic);
    (simple
        && calls(results).all(AggregateCall::is_decomposable)
        && is_unique(input, &keys.iter().filter_map(id_of).collect()))
    .then(|| input.project(replace_calls(results, &mut |call| call.over_one_row(context))))
}

/// A `DISTINCT`'s rows, some perhaps repeated.
fn with_repeats(plan: &Plan) -> Option<Plan> {
    let (K::Aggregate { keys, results }, [input]) = plan.parts() else { return None };
    let only_keys = results.iter().all(|result| result.unaliased().as_attribute().is_some() && has_one_form(result));
    // Over a join it stays, since it may yet move beneath the join and spare it most of its rows.
    (!keys.is_empty() && only_keys && !input.contains(Patterns::JOIN)).then(|| input.project(results.clone()))
}
