//! Aggregates one side of the joins first, by the columns that the joins and the keys read, where that leaves the joins
//! far fewer rows. A partial state that matches twice is merged twice, just as its rows would have been.

use firesteel_plan::function::AggregateState;
use firesteel_plan::{JoinType::*, PlanKind as K, *};
use firesteel_types::{Class, Result};
use itertools::Itertools;

use super::MIN_ROWS_TO_RESTRUCTURE;
use super::remove_redundant_aggregates::without_grouping;
use crate::algebra::aggregation::{AggregateCall, calls, group_by, replace_calls};
use crate::algebra::columns::{Extracted, Substitution, append, has_one_form, id_of};
use crate::algebra::predicates::{add_strict_columns, is_null};
use crate::algebra::states::partial_state;
use crate::statistics::Estimator;

/// Rough nanoseconds for a row: to pass a join, to find its group in an array or by hashing, for each hashed key and
/// each string among them, to update a call, and to start a group.
const JOIN_COST: f64 = 3.0;
const ARRAY_COST: f64 = 1.5;
const HASH_COST: f64 = 5.0;
const KEY_COST: f64 = 1.5;
const STRING_COST: f64 = 3.0;
const CALL_COST: f64 = 0.7;
const GROUP_COST: f64 = 25.0;
/// The most slots in an array of groups.
const MAX_ARRAY_SLOTS: f64 = 1e6;
/// Estimates are rough, so the new plan must cost no more than this share of the old.
const WORTHWHILE: f64 = 0.8;
const MAX_JOINS_PASSED: usize = 8;

pub const PUSH_AGGREGATE_THROUGH_JOIN: Rule<Plan> =
    Rule::whole("PushAggregateThroughJoin", Patterns::AGGREGATE, push_all)
        .summary("Aggregates beneath joins, where that is estimated to leave them far fewer rows.");

fn push_all(root: &Plan, context: &RuleContext) -> Result<Option<Plan>> {
    let estimator = Estimator::of(root);
    root.transform_up(Patterns::JOIN, &mut |plan| Ok(push(plan, &estimator, context)))
}

fn push(plan: &Plan, estimator: &Estimator, context: &RuleContext) -> Option<Plan> {
    let (K::Aggregate { keys, results }, [input]) = plan.parts() else { return None };
    let (list, top) = if let (K::Project(list), [top]) = input.parts() { (&list[..], top) } else { (&[][..], input) };
    let simple = !keys.is_empty() && plan.is_deterministic() && calls(results).all(AggregateCall::is_decomposable);
    if !simple || !matches!(top.kind(), K::Join { .. }) || estimator.rows(top) < MIN_ROWS_TO_RESTRUCTURE {
        return None;
    }
    let aliases = Substitution::of_aliases(list);
    let is_computed_key =
        |item: &&Expr| item.as_attribute().is_none() && keys.iter().any(|key| id_of(key) == id_of(item));
    let aggregate = Aggregate {
        keys,
        computed_keys: list.iter().filter(is_computed_key).cloned().collect(),
        results: replace_calls(results, &mut |call| aliases.apply(&call.expr())),
        cost: grouping_cost(input, keys, calls(results).count(), estimator),
        estimator,
        context,
    };
    let (mut path, mut side, mut cheapest) = (Vec::new(), top, None::<(f64, Plan)>);
    while let Some(at) = aggregate.side_to_follow(side).filter(|_| path.len() < MAX_JOINS_PASSED) {
        path.push((side, at));
        side = &side.children()[at];
        let candidates = cheapest.into_iter().chain(aggregate.over(side, &path));
        cheapest = candidates.max_by(|a, b| a.0.total_cmp(&b.0));
    }
    cheapest.map(|(_, plan)| plan)
}

fn grouping_cost(input: &Plan, keys: &[Expr], calls: usize, estimator: &Estimator) -> f64 {
    let values = keys.iter().map(|key| (key.data_type().class(), estimator.value(input, key))).collect_vec();
    let slots = values.iter().map(|(_, value)| value.range.map_or(value.domain, |(low, high)| high - low + 1.0));
    let strings = values.iter().filter(|(class, _)| *class != Class::Int).count() as f64;
    let lookup = match strings == 0.0 && slots.product::<f64>() <= MAX_ARRAY_SLOTS {
        true => ARRAY_COST,
        false => HASH_COST + KEY_COST * keys.len() as f64 + STRING_COST * strings,
    };
    estimator.rows(input) * (lookup + CALL_COST * calls as f64) + estimator.groups(input, keys) * GROUP_COST
}

/// The joins from the top down, each with the side that the next is on.
type Path<'a> = [(&'a Plan, usize)];

/// The aggregate, restated over the top join.
struct Aggregate<'a> {
    keys: &'a [Expr],
    computed_keys: Vec<Expr>,
    results: Vec<Expr>,
    cost: f64,
    estimator: &'a Estimator,
    context: &'a RuleContext,
}

impl Aggregate<'_> {
    /// The side whose values are aggregated, or else the larger.
    fn side_to_follow(&self, join: &Plan) -> Option<usize> {
        let (K::Join { join_type, .. }, [left, right]) = join.parts() else { return None };
        let is_read = |side: &Plan| {
            let mut values = calls(&self.results).flat_map(|call| call.arguments).flat_map(Expr::attributes);
            values.any(|column| side.output_set().contains(&column.id))
        };
        let rank = |side: &Plan| (is_read(side), self.estimator.rows(side));
        match join_type {
            Inner | LeftOuter => Some(usize::from(rank(right) > rank(left))),
            LeftSemi | LeftAnti | Existence(_) => Some(0),
            _ => None,
        }
    }

    /// What is saved by aggregating `side` first, and the plan that does, if that is worthwhile.
    fn over(&self, side: &Plan, path: &Path) -> Option<(f64, Plan)> {
        let conditions = path.iter().flat_map(|(join, _)| join.expressions());
        let read = conditions.chain(self.keys).chain(&self.computed_keys).flat_map(Expr::attributes);
        let read: AttributeSet = read.map(|column| column.id).collect();
        let keys = side.output().iter().filter(|column| read.contains(&column.id)).map(Attribute::expr).collect_vec();
        let share = self.estimator.groups(side, &keys) / self.estimator.rows(side);
        if keys.is_empty() || share > WORTHWHILE || !keys.iter().all(has_one_form) {
            return None;
        }
        let padded =
            path.iter().any(|(join, at)| *at == 1 && matches!(join.kind(), K::Join { join_type: LeftOuter, .. }));
        let mut splitter = Splitter { side, padded, partials: Extracted::default(), context: self.context };
        let mut merges =
            calls(&self.results).map(|call| splitter.merging(call)).collect::<Option<Vec<_>>>()?.into_iter();
        let results = replace_calls(&self.results, &mut |call| merges.next().unwrap_or_else(|| call.expr()));
        let partial_cost = grouping_cost(side, &keys, splitter.partials.items.len(), self.estimator);
        let joined = path.iter().rev().fold(group_by(side, keys, splitter.partials.items), |below, (join, at)| {
            let mut sides = join.children().to_vec();
            sides[*at] = below;
            join.with_children(sides)
        });
        let plan = append(&joined, self.computed_keys.clone()).aggregate(self.keys.to_vec(), results);
        let ungrouped = without_grouping(&plan, self.context);
        let joins = path.iter().map(|(join, _)| self.estimator.rows(join) * JOIN_COST).sum::<f64>();
        let merge_cost = if ungrouped.is_some() { 0.0 } else { self.remaining_cost(path, share) };
        let (before, after) = (joins + self.cost, partial_cost + joins * share + merge_cost);
        (after <= before * WORTHWHILE).then(|| (before - after, ungrouped.unwrap_or(plan)))
    }

    /// The aggregate's cost for a share of its rows, which still make all of its groups.
    fn remaining_cost(&self, path: &Path, share: f64) -> f64 {
        let groups =
            path.first().map_or(0.0, |(top, _)| self.estimator.groups(top, self.keys) * GROUP_COST).min(self.cost);
        groups + (self.cost - groups) * share
    }
}

/// Divides calls between an aggregate of `side` and one above the joins.
struct Splitter<'a> {
    side: &'a Plan,
    /// The joins may add rows in which the side's columns are NULL.
    padded: bool,
    partials: Extracted,
    context: &'a RuleContext,
}

impl Splitter<'_> {
    fn is_of_other_sides(&self, expr: &Expr) -> bool {
        expr.attributes().all(|column| !self.side.output_set().contains(&column.id))
    }

    /// The side has rows that the joins drop, so what is computed for them must not fail.
    fn is_of_this_side(&self, expr: &Expr) -> bool {
        expr.is_speculable() && self.side.provides(expr)
    }

    fn merging(&mut self, call: AggregateCall) -> Option<Expr> {
        let (above, below) = match call.filter {
            Some(filter) if self.is_of_other_sides(filter) => (Some(filter), None),
            Some(filter) if !self.is_of_this_side(filter) => return None,
            filter => (None, filter),
        };
        let partials = call.states().map(|(state, input)| self.partial(state, &input, below));
        Some(call.merging(&partials.collect::<Option<Vec<_>>>()?, above))
    }

    /// A `CASE` on the other sides' columns takes one branch for a whole group, so it can choose among partial states.
    fn partial(&mut self, state: &AggregateState, input: &Expr, filter: Option<&Expr>) -> Option<Expr> {
        if is_null(input) {
            return Some(Expr::null(state.data_type.clone()));
        }
        if self.is_of_this_side(input) {
            let mut strict = AttributeSet::default();
            add_strict_columns(input, &mut strict);
            let column = partial_state(state, input, filter, &mut self.partials, self.context).to_attribute()?;
            let column = column.with_nullable(column.nullable || self.padded).expr();
            return (!self.padded || !strict.is_empty()).then_some(column);
        }
        let (ExprKind::CaseWhen, operands) = input.parts() else { return None };
        let restated = operands.iter().enumerate().map(|(at, operand)| match at % 2 == 0 && at + 1 < operands.len() {
            true => self.is_of_other_sides(operand).then(|| operand.clone()),
            false => with_stack(|| self.partial(state, operand, filter)),
        });
        Some(input.with_children(restated.collect::<Option<_>>()?))
    }
}
