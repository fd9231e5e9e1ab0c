//! There is no need to pad a side with NULLs if a condition above then rejects those rows.

use firesteel_plan::{JoinType::*, PlanKind as K, *};
use firesteel_types::Result;

use crate::algebra::columns::id_of;
use crate::algebra::predicates::{add_null_rejected, add_strict_columns};

pub const ELIMINATE_OUTER_JOIN: Rule<Plan> =
    Rule::whole("EliminateOuterJoin", Patterns::OUTER_JOIN, |plan, _| eliminate(plan, &AttributeSet::default()))
        .summary("Makes an outer join inner, or a full one one-sided, when a condition above rejects its NULLs.");

/// `rejected` are the columns whose NULL rows make no difference above.
fn eliminate(plan: &Plan, rejected: &AttributeSet) -> Result<Option<Plan>> {
    if !plan.contains(Patterns::OUTER_JOIN) {
        return Ok(None);
    }
    let mut below = AttributeSet::default();
    match plan.parts() {
        (K::Filter(condition), _) if condition.is_deterministic() => {
            below.clone_from(rejected);
            add_null_rejected(condition, &mut below);
        }
        (K::Project(list), _) if list.iter().all(Expr::is_deterministic) => {
            let tested = list.iter().filter(|item| id_of(item).is_some_and(|id| rejected.contains(&id)));
            tested.for_each(|item| add_strict_columns(item.unaliased(), &mut below));
        }
        (K::Join { .. }, [left, right]) => return with_stack(|| join(plan, left, right, rejected)),
        _ => {}
    }
    plan.map_children(&mut |input| eliminate(input, &below))
}

fn join(plan: &Plan, left: &Plan, right: &Plan, rejected: &AttributeSet) -> Result<Option<Plan>> {
    let K::Join { join_type, condition, hints } = plan.kind() else { return Ok(None) };
    let is_needed = |side: &Plan| side.output().iter().any(|column| rejected.contains(&column.id));
    let stricter = match (join_type, is_needed(left), is_needed(right)) {
        (LeftOuter, _, true) | (RightOuter, true, _) | (FullOuter, true, true) => Inner,
        (FullOuter, true, false) => LeftOuter,
        (FullOuter, false, true) => RightOuter,
        _ => join_type.clone(),
    };
    let mut matched = rejected.clone();
    condition.iter().for_each(|condition| add_null_rejected(condition, &mut matched));
    let (for_left, for_right) = match stricter {
        Inner | LeftSemi => (&matched, &matched),
        RightOuter => (&matched, rejected),
        FullOuter => (rejected, rejected),
        _ => (rejected, &matched),
    };
    let (new_left, new_right) = (eliminate(left, for_left)?, eliminate(right, for_right)?);
    if stricter == *join_type && new_left.is_none() && new_right.is_none() {
        return Ok(None);
    }
    let sides = vec![new_left.unwrap_or_else(|| left.clone()), new_right.unwrap_or_else(|| right.clone())];
    Ok(Some(Plan::new(K::Join { join_type: stricter, condition: condition.clone(), hints: *hints }, sides)))
}
