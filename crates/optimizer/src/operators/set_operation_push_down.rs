//! A projection of a union is the union of the projections, where each can merge with what its input computes.

use firesteel_plan::{PlanKind as K, *};
use firesteel_types::Result;
use itertools::Itertools;

use crate::algebra::columns::{Substitution, id_of};

/// The most expression nodes that the copies may have in all.
const MAX_COPIED_SIZE: usize = 1000;

pub const SET_OPERATION_PUSH_DOWN: Rule<Plan> = Rule::top_down("SetOperationPushDown", Patterns::UNION, push)
    .summary("Moves deterministic projections into each input of a union.");

fn push(plan: &Plan, context: &RuleContext) -> Result<Option<Plan>> {
    let (K::Project(list), [union]) = plan.parts() else { return Ok(None) };
    let (K::Union, [first, others @ ..]) = union.parts() else { return Ok(None) };
    let size = list.iter().map(Expr::size).sum::<usize>().saturating_mul(others.len());
    // A union's columns are told apart by the ids of its first input's.
    if size > MAX_COPIED_SIZE || !list.iter().all(Expr::is_deterministic) || !list.iter().map(id_of).all_unique() {
        return Ok(None);
    }
    let copy = |input: &Plan| {
        let columns = Substitution::by_position(union.output(), input.output());
        let items = list.iter().zip(plan.output()).map(|(item, column)| match columns.apply(item.unaliased()) {
            value if value.as_attribute().is_some() => value,
            value => value.alias(column.name.clone(), context.ids.next()),
        });
        input.project(items.collect())
    };
    Ok(Some(union.with_children([first.project(list.clone())].into_iter().chain(others.iter().map(copy)).collect())))
}
