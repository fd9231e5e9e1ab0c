//! Revises a join when the exchange that it builds from turns out far from its estimate.
//!
//! The finished exchange stays in the plan under its id, so no work is repeated.

use firesteel_plan::{ExprId, Patterns, RuleContext, TreeNode};

use crate::cost::{JoinSize, can_broadcast};
use crate::preparations::collapse_codegen_stages::{collapse, expand};
use crate::preparations::ensure_requirements::join_sides;
use crate::{BuildSide, Candidate, Join, JoinAlgorithm, Operator, Partitioning, SparkPlan};

/// An estimate is contradicted when it is wrong by this factor.
const MISESTIMATE: f64 = 2.0;
/// The other side's size is still only an estimate, so a change must promise this factor.
const MIN_GAIN: u64 = 2;
/// Lowering the plan again costs about this many nanoseconds.
const MIN_SAVING: u64 = 100_000;

/// A better plan, now that the exchange `finished` is known to hold `rows` rows.
pub fn adapt(plan: &SparkPlan, finished: ExprId, rows: u64, context: &RuleContext) -> Option<SparkPlan> {
    if !matches!(plan.operator(), Operator::AdaptiveSparkPlan { .. }) {
        return None;
    }
    let (address, revised) =
        plan.nodes().find_map(|node| Some((node.address(), revise(node, finished, rows as f64, plan, context)?)))?;
    let plan = expand(&plan.replace(Patterns::ALL, &mut |node| (node.address() == address).then(|| revised.clone())));
    Some(collapse(&plan, context).unwrap_or(plan))
}

fn revise(plan: &SparkPlan, finished: ExprId, rows: f64, root: &SparkPlan, context: &RuleContext) -> Option<SparkPlan> {
    let (Operator::Join(join), [left, right]) = plan.parts() else { return None };
    let mut sides = [left.unmarked().clone(), right.unmarked().clone()];
    let (built, streamed) = (join.build_side.index(), join.build_side.opposite().index());
    let estimate = sides[built].estimated_rows().max(1.0);
    if sides[built].exchange_id() != Some(finished) || (estimate / MISESTIMATE..=estimate * MISESTIMATE).contains(&rows)
    {
        return None;
    }
    let measured = |partitioning| {
        let operator = Operator::Exchange { id: finished, partitioning };
        SparkPlan::new(operator, sides[built].children().to_vec(), sides[built].output(), rows)
    };
    let kept = [Partitioning::Broadcast(join.keys_of(join.build_side)), Partitioning::Unchanged].map(measured);
    sides[built] = kept[0].clone();
    let revised = cheaper(join, &sides, context)?;
    if revised.build_side != join.build_side {
        sides[built] = kept[1].clone();
    }
    if let (Operator::Exchange { id, .. }, [input]) = sides[streamed].parts()
        && join.algorithm == JoinAlgorithm::ShuffledHash
        && !is_named(root, *id)
    {
        sides[streamed] = input.clone();
    }
    let sides = join_sides(&revised, sides, context);
    Some(plan.with_operator(Operator::Join(revised)).with_children(sides.into()))
}

/// The join as a broadcast that clearly beats the planned method, given the sides' sizes as now known.
fn cheaper(join: &Join, sides: &[SparkPlan; 2], context: &RuleContext) -> Option<Join> {
    // A hint or a setting chose the only candidate, or the join has been revised already.
    if join.candidates.len() < 2 || join.candidates.iter().all(|it| it.algorithm == JoinAlgorithm::ShuffledHash) {
        return None;
    }
    let algorithm = if join.algorithm.is_broadcast() { join.algorithm } else { JoinAlgorithm::BroadcastHash };
    let rows = sides.each_ref().map(SparkPlan::estimated_rows);
    let size = JoinSize { join_type: &join.join_type, has_condition: join.condition.is_some(), rows, colocated: false };
    let allowed = |side: &BuildSide| {
        join.candidates.iter().any(|candidate| candidate.build_side == *side)
            && can_broadcast(&sides[side.index()], rows[side.index()], &context.conf)
    };
    let costed = |build_side| Candidate { algorithm, build_side, cost: size.cost(algorithm, build_side) };
    let best = [BuildSide::Right, BuildSide::Left].into_iter().filter(allowed).map(costed).min_by_key(|it| it.cost)?;
    let planned = size.cost(join.algorithm, join.build_side);
    let pays = best.cost <= planned / MIN_GAIN && planned - best.cost >= MIN_SAVING;
    pays.then(|| Join { algorithm, build_side: best.build_side, candidates: [best].into(), ..join.clone() })
}

/// Whether another operator reads the exchange by its id.
fn is_named(root: &SparkPlan, exchange: ExprId) -> bool {
    root.nodes().any(|node| match node.operator() {
        Operator::ReusedExchange(id) => *id == exchange,
        Operator::Scan(scan) => scan.dynamic_filters.iter().any(|filter| filter.exchange == exchange),
        _ => false,
    })
}
