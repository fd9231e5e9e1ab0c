//! Most operators give no rows for none. An aggregate without keys is the exception.

use firesteel_plan::{JoinType::*, PlanKind as K, *};
use firesteel_types::Result;

use crate::algebra::columns::{named_as, rename};
use crate::algebra::row_counts::is_empty;

pub const PROPAGATE_EMPTY_RELATION: Rule<Plan> =
    Rule::bottom_up("PropagateEmptyRelation", Patterns::LOCAL_RELATION.or(Patterns::LIMIT), |plan, _| propagate(plan))
        .summary("Removes the operators that an input with no rows leaves nothing to do.");

fn propagate(plan: &Plan) -> Result<Option<Plan>> {
    let empty = || Plan::empty(plan.output());
    Ok(match plan.parts() {
        (K::Limit { limit: Some(0), .. }, _) => Some(empty()),
        (K::WithCte(_) | K::UnionLoop { .. }, _) => None,
        (_, inputs) if !inputs.iter().any(is_empty) => None,
        (K::Aggregate { keys, .. }, _) if keys.is_empty() => None,
        (K::Union, inputs) => {
            let mut inputs: Vec<_> = inputs.iter().filter(|input| !is_empty(input)).cloned().collect();
            if let Some(first) = inputs.first_mut() {
                *first = rename(first, plan.output());
            }
            Some(if inputs.len() > 1 { plan.with_children(inputs) } else { inputs.pop().unwrap_or_else(empty) })
        }
        (K::Join { join_type, .. }, [left, right]) => Some(match join_type {
            RightOuter | FullOuter if !is_empty(right) => unmatched(plan, right),
            Inner | LeftSemi | RightOuter => empty(),
            _ if is_empty(left) => empty(),
            _ => unmatched(plan, left),
        }),
        _ => Some(empty()),
    })
}

/// The join's rows when no row of `side` has a match.
fn unmatched(join: &Plan, side: &Plan) -> Plan {
    let value = |column: &Attribute| match join.kind() {
        _ if side.output_set().contains(&column.id) => column.expr(),
        K::Join { join_type: Existence(_), .. } => named_as(&Expr::boolean(false), column),
        _ => named_as(&Expr::null(column.data_type.clone()), column),
    };
    side.project(join.output().iter().map(value).collect())
}
