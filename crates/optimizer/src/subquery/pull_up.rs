//! The cheap way to decorrelate: lift the correlated conjuncts out of the subquery, to be its join's condition.

use firesteel_plan::{JoinType::*, PlanKind as K, *};
use itertools::Itertools;

use super::correlation::{OrderedLimit, is_correlated, limit_below_project};
use crate::algebra::columns::{Extracted, append, id_of};
use crate::algebra::predicates::{as_equality, condition_of, conjuncts_of, filtered};
use crate::algebra::windows::partitioned_by;
use crate::expressions::simplify_booleans;

/// An uncorrelated plan, whose rows that pass the conjuncts are the subquery's. It may have more columns.
pub struct Lifted {
    pub plan: Plan,
    pub conjuncts: Vec<Expr>,
}

/// `None` if something other than a conjunct is correlated, or if a conjunct cannot pass an operator.
pub fn pull_up(plan: &Plan, context: &RuleContext) -> Option<Lifted> {
    if !is_correlated(plan) {
        return Some(Lifted { plan: plan.clone(), conjuncts: Vec::new() });
    }
    if let Some(commuted) = limit_below_project(plan) {
        return with_stack(|| pull_up(&commuted, context));
    }
    let below = |input: &Plan| with_stack(|| pull_up(input, context));
    match plan.parts() {
        (K::Filter(condition), [input]) => {
            let Lifted { plan, mut conjuncts } = below(input)?;
            let kept = lift(simplify_booleans(condition).ok()?.conjuncts(), &mut conjuncts)?;
            Some(Lifted { plan: filtered(&plan, kept), conjuncts })
        }
        (K::Join { join_type: Inner, condition, hints }, [left, right]) => {
            let (left, right) = (below(left)?, below(right)?);
            let mut conjuncts = [left.conjuncts, right.conjuncts].concat();
            let condition = condition_of(lift(conjuncts_of(condition), &mut conjuncts)?);
            let join = K::Join { join_type: Inner, condition, hints: *hints };
            Some(Lifted { plan: Plan::new(join, vec![left.plan, right.plan]), conjuncts })
        }
        _ if plan.own_patterns().intersects(Patterns::OUTER_REFERENCE) => None,
        (K::Join { join_type, .. }, [left, right]) if !matches!(join_type, RightOuter | FullOuter) => {
            let left = below(left).filter(|_| !is_correlated(right))?;
            Some(Lifted { plan: plan.with_children(vec![left.plan.clone(), right.clone()]), ..left })
        }
        (K::Sort { .. } | K::Generate { .. }, [input]) => {
            let input = below(input)?;
            Some(Lifted { plan: plan.with_children(vec![input.plan.clone()]), ..input })
        }
        (K::Project(list), [input]) => {
            let Lifted { plan, conjuncts } = below(input)?;
            let read = conjuncts.iter().flat_map(Expr::attributes).map(Attribute::expr);
            Some(Lifted { plan: plan.project(extended(list, read)), conjuncts })
        }
        (K::Aggregate { keys, results }, [input]) if !keys.is_empty() => {
            let (Lifted { plan, conjuncts }, groups) = below(input)?.in_groups(context)?;
            let (keys, results) = (extended(keys, groups.iter().cloned()), extended(results, groups.into_iter()));
            Some(Lifted { plan: plan.aggregate(keys, results), conjuncts })
        }
        (K::Window(list), [input]) => {
            let (Lifted { plan, conjuncts }, groups) = below(input)?.in_groups(context)?;
            let list = list.iter().map(|item| partitioned_by(item, &groups)).collect();
            Some(Lifted { plan: plan.wrap(K::Window(list)), conjuncts })
        }
        _ => {
            let limit = OrderedLimit::of(plan).filter(|limit| !limit.order.iter().any(is_correlated))?;
            let (Lifted { plan, conjuncts }, groups) = below(limit.input)?.in_groups(context)?;
            Some(Lifted { plan: limit.per_group(&plan, groups, limit.order.to_vec(), context), conjuncts })
        }
    }
}

/// Moves the correlated conjuncts to `lifted`, and gives the others.
fn lift(conjuncts: &[Expr], lifted: &mut Vec<Expr>) -> Option<Vec<Expr>> {
    let (correlated, kept): (Vec<_>, Vec<_>) = conjuncts.iter().cloned().partition(is_correlated);
    correlated.iter().all(Expr::is_deterministic).then(|| {
        lifted.extend(correlated);
        kept
    })
}

/// `list`, and then the columns that it lacks.
fn extended(list: &[Expr], columns: impl Iterator<Item = Expr>) -> Vec<Expr> {
    let missing = columns.unique().filter(|column| list.iter().all(|item| id_of(item) != id_of(column)));
    list.iter().cloned().chain(missing).collect()
}

impl Lifted {
    /// Restates it so that each outer row sees at most one whole group of rows, and gives the groups' keys.
    pub fn in_groups(self, context: &RuleContext) -> Option<(Self, Vec<Expr>)> {
        let (mut extracted, mut keys, mut conjuncts) = (Extracted::default(), Vec::new(), Vec::new());
        for conjunct in &self.conjuncts {
            if !conjunct.contains(Patterns::ATTRIBUTE) {
                conjuncts.push(conjunct.clone());
                continue;
            }
            let (a, b, _) = as_equality(conjunct)?;
            let (inner, outer) = if is_correlated(a) { (b, a) } else { (a, b) };
            if is_correlated(inner) || outer.contains(Patterns::ATTRIBUTE) {
                return None;
            }
            let key = extracted.column(inner, "_correlation", context).expr();
            conjuncts.push(conjunct.with_children(vec![outer.clone(), key.clone()]));
            keys.push(key);
        }
        Some((Self { plan: append(&self.plan, extracted.items), conjuncts }, keys.into_iter().unique().collect()))
    }
}
