//! A filter above a join may move to a side that is never padded with NULLs. A part of the join's own condition may
//! move to a side whose unmatched rows are dropped. A fallible conjunct moves only if all before it went the same way.

use firesteel_plan::{JoinType::*, *};
use firesteel_types::Result;

use super::sink;
use crate::algebra::predicates::{condition_of, conjuncts_of, filtered};

pub const PUSH_PREDICATE_THROUGH_JOIN: Rule<Plan> = Rule::top_down("PushPredicateThroughJoin", Patterns::JOIN, push)
    .summary("Moves filters into a join's condition, and conjuncts that read one side down to that side.");

fn push(plan: &Plan, context: &RuleContext) -> Result<Option<Plan>> {
    match plan.kind() {
        PlanKind::Join { .. } => Ok(step(plan, &[], context)),
        _ => super::step_filter(plan, context, step),
    }
}

/// Where the conjuncts seen so far go.
#[derive(Default)]
struct Destinations {
    sides: [Vec<Expr>; 2],
    on: Vec<Expr>,
    above: Vec<Expr>,
}

impl Destinations {
    /// Sends `conjunct` to a side that is `open` to it, if there is one.
    fn push(&mut self, conjunct: &Expr, sides: [&Plan; 2], open: [bool; 2]) -> bool {
        let first = |side: usize| self.on.is_empty() && self.above.is_empty() && self.sides[1 - side].is_empty();
        let takes =
            |side: &usize| open[*side] && (!conjunct.can_fail() || first(*side)) && sides[*side].provides(conjunct);
        (0..2).find(takes).map(|side| self.sides[side].push(conjunct.clone())).is_some()
    }
}

pub(super) fn step(operator: &Plan, conjuncts: &[Expr], context: &RuleContext) -> Option<Plan> {
    let (PlanKind::Join { join_type, condition, hints }, [left, right]) = operator.parts() else { return None };
    if condition.as_ref().is_some_and(|condition| !condition.is_deterministic()) {
        return None;
    }
    let (open_to_condition, open_to_filter) = match join_type {
        Inner => ([true, true], [true, true]),
        LeftSemi => ([true, true], [true, false]),
        LeftOuter | LeftAnti | LeftSingle | Existence(_) => ([false, true], [true, false]),
        RightOuter => ([true, false], [false, true]),
        FullOuter => return None,
    };
    let mut to = Destinations::default();
    for conjunct in conjuncts_of(condition) {
        if !to.push(conjunct, [left, right], open_to_condition) {
            to.on.push(conjunct.clone());
        }
    }
    let unmoved = to.on.len() == conjuncts_of(condition).len();
    let (movable, blocked) = conjuncts.split_at(conjuncts.iter().take_while(|test| test.is_deterministic()).count());
    for conjunct in movable {
        if !to.push(conjunct, [left, right], open_to_filter) {
            if *join_type == Inner { &mut to.on } else { &mut to.above }.push(conjunct.clone());
        }
    }
    if unmoved && to.above.len() == movable.len() {
        return None;
    }
    let Destinations { sides: [to_left, to_right], on, above } = to;
    let join = PlanKind::Join { join_type: join_type.clone(), condition: condition_of(on), hints: *hints };
    let join = Plan::new(join, vec![sink(left, to_left, context), sink(right, to_right, context)]);
    Some(filtered(&join, [&above, blocked].concat()))
}
