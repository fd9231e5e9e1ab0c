//! A left outer join keeps every left row, so its first rows by an order of the left side come from that side's first.

use firesteel_plan::{PlanKind as K, *};
use firesteel_types::Result;

use crate::algebra::columns::Substitution;
use crate::algebra::row_counts::has_at_most;

/// The most nodes that a sort key may grow to on its way through projections.
const MAX_KEY_SIZE: usize = 50;

pub const TOP_K_PUSH_DOWN: Rule<Plan> = Rule::top_down("TopKPushDown", Patterns::SORT, |plan, _| push(plan))
    .summary("Copies a sort and its limit beneath a left outer join that only adds columns to the rows being sorted.");

fn push(plan: &Plan) -> Result<Option<Plan>> {
    let (&K::Limit { limit: Some(limit), offset }, [sort]) = plan.parts() else { return Ok(None) };
    let (K::Sort { order, global: true }, [input]) = sort.parts() else { return Ok(None) };
    let pushed = limit_left_side(input, order, limit.saturating_add(offset));
    Ok(pushed.map(|input| plan.with_children(vec![sort.with_children(vec![input])])))
}

fn limit_left_side(plan: &Plan, order: &[Expr], rows: u64) -> Option<Plan> {
    match plan.parts() {
        (K::Project(list), [input])
            if plan.contains(Patterns::OUTER_JOIN) && list.iter().all(Expr::is_deterministic) =>
        {
            let aliases = Substitution::of_aliases(list);
            let order: Vec<_> = order.iter().map(|key| aliases.apply(key)).collect();
            let is_small = order.iter().all(|key| key.size() <= MAX_KEY_SIZE);
            Some(plan.with_children(vec![with_stack(|| is_small.then(|| limit_left_side(input, &order, rows)))??]))
        }
        (K::Join { join_type: JoinType::LeftOuter, .. }, [left, right]) => {
            if has_at_most(left, rows) || !order.iter().all(|key| key.is_deterministic() && left.provides(key)) {
                return None;
            }
            let sorted = left.wrap(K::Sort { order: order.to_vec(), global: true });
            Some(plan.with_children(vec![sorted.wrap(K::Limit { limit: Some(rows), offset: 0 }), right.clone()]))
        }
        _ => None,
    }
}
