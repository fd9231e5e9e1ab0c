//! The first `n` rows of a union, or of a left outer join, come from the first `n` of each input, or of the left.

use firesteel_plan::{PlanKind as K, *};
use firesteel_types::Result;

use crate::algebra::row_counts::has_at_most;

pub const LIMIT_PUSH_DOWN: Rule<Plan> = Rule::top_down("LimitPushDown", Patterns::LIMIT, push)
    .summary("Moves limits beneath projections, and copies them beneath unions, outer joins and recursions.")
    .required();

fn push(plan: &Plan, _: &RuleContext) -> Result<Option<Plan>> {
    let (&K::Limit { limit: Some(limit), offset }, [below]) = plan.parts() else { return Ok(None) };
    let rows = limit.saturating_add(offset);
    let limited =
        |input: &Plan| Ok((!gives_at_most(input, rows)).then(|| input.wrap(K::Limit { limit: Some(rows), offset: 0 })));
    let pushed = match below.parts() {
        (K::Project(list), [input]) if list.iter().all(Expr::is_deterministic) => {
            return Ok(Some(plan.with_children(vec![input.clone()]).project(list.clone())));
        }
        (K::UnionLoop { id, max_depth, limit, output }, _) if limit.is_none_or(|limit| limit > rows) => {
            let (id, max_depth, output) = (*id, *max_depth, output.clone());
            Some(below.with_kind(K::UnionLoop { id, max_depth, limit: Some(rows), output }))
        }
        (K::Union, _) => below.map_children(&mut |input| limited(input))?,
        (K::Join { join_type: JoinType::LeftOuter, .. }, [left, right]) => {
            limited(left)?.map(|left| below.with_children(vec![left, right.clone()]))
        }
        (K::Join { join_type: JoinType::RightOuter, .. }, [left, right]) => {
            limited(right)?.map(|right| below.with_children(vec![left.clone(), right]))
        }
        _ => None,
    };
    Ok(pushed.map(|below| plan.with_children(vec![below])))
}

/// A limit that was copied earlier may have sunk beneath any number of projections.
fn gives_at_most(mut plan: &Plan, rows: u64) -> bool {
    while let (K::Project(_), [input]) = plan.parts() {
        plan = input;
    }
    has_at_most(plan, rows)
}
