//! Rules that move filters toward the scans.
//!
//! Each takes a filter past one kind of operator. What it moves then carries on past whatever the others allow, so
//! that a deep plan takes one pass.

mod combine_filters;
mod infer_filters_from_constraints;
mod push_down_predicate;
mod push_extra_predicate_through_join;
mod sample_push_down;
mod through_generate;
mod through_join;
mod through_project;

pub use combine_filters::COMBINE_FILTERS;
use firesteel_plan::{PlanKind as K, *};
use firesteel_types::Result;
pub use infer_filters_from_constraints::INFER_FILTERS_FROM_CONSTRAINTS;
pub use push_down_predicate::PUSH_DOWN_PREDICATE;
pub use push_extra_predicate_through_join::PUSH_EXTRA_PREDICATE_THROUGH_JOIN;
pub use sample_push_down::SAMPLE_PUSH_DOWN;
pub use through_generate::PUSH_PREDICATE_THROUGH_GENERATE;
pub use through_join::PUSH_PREDICATE_THROUGH_JOIN;
pub use through_project::PUSH_PREDICATE_THROUGH_PROJECT;

use crate::algebra::predicates::filtered;

/// Gives the rows of an operator that pass some conjuncts, if it can move any of those beneath the operator.
type Step = fn(&Plan, &[Expr], &RuleContext) -> Option<Plan>;

/// The rows of `plan` that pass `conjuncts`, each of which is tested as early as it can be.
pub fn sink(plan: &Plan, conjuncts: Vec<Expr>, context: &RuleContext) -> Plan {
    let (rule, step): (_, Step) = match plan.kind() {
        _ if conjuncts.is_empty() => return plan.clone(),
        K::Filter(_) => (COMBINE_FILTERS, combine_filters::step),
        K::Project(_) => (PUSH_PREDICATE_THROUGH_PROJECT, through_project::step),
        K::Join { .. } => (PUSH_PREDICATE_THROUGH_JOIN, through_join::step),
        K::Generate { .. } => (PUSH_PREDICATE_THROUGH_GENERATE, through_generate::step),
        K::Sample { .. } => (SAMPLE_PUSH_DOWN, sample_push_down::step),
        _ => (PUSH_DOWN_PREDICATE, push_down_predicate::step),
    };
    let moved = if rule.is_excluded(&context.conf) { None } else { with_stack(|| step(plan, &conjuncts, context)) };
    moved.unwrap_or_else(|| filtered(plan, conjuncts))
}

fn step_filter(plan: &Plan, context: &RuleContext, step: Step) -> Result<Option<Plan>> {
    let (K::Filter(condition), [input]) = plan.parts() else { return Ok(None) };
    Ok(step(input, condition.conjuncts(), context))
}

/// The conjuncts that move, as `below` restates them, and those that stay; `None` if none moves.
///
/// Nothing overtakes a non-deterministic conjunct. A fallible one overtakes nothing, and moves only if it would meet
/// the `same_values` below.
fn divide(
    conjuncts: &[Expr],
    same_values: bool,
    below: &mut dyn FnMut(&Expr) -> Option<Expr>,
) -> Option<(Vec<Expr>, Vec<Expr>)> {
    let (mut moved, mut kept, mut blocked) = (Vec::new(), Vec::new(), false);
    for conjunct in conjuncts {
        blocked |= !conjunct.is_deterministic();
        let may_move = |restated: &Expr| restated.is_speculable() || (same_values && kept.is_empty());
        match if blocked { None } else { below(conjunct).filter(may_move) } {
            Some(restated) => moved.push(restated),
            None => kept.push(conjunct.clone()),
        }
    }
    (!moved.is_empty()).then_some((moved, kept))
}

/// Moves what [`divide`] allows beneath an operator with one input.
fn move_below(
    operator: &Plan,
    conjuncts: &[Expr],
    same_values: bool,
    context: &RuleContext,
    below: &mut dyn FnMut(&Expr) -> Option<Expr>,
) -> Option<Plan> {
    let [input] = operator.children() else { return None };
    let (moved, kept) = divide(conjuncts, same_values, below)?;
    Some(filtered(&operator.with_children(vec![sink(input, moved, context)]), kept))
}

fn is_deterministic(list: &[Expr]) -> bool {
    list.iter().all(Expr::is_deterministic)
}
