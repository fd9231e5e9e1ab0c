//! Puts an exchange or a sort over each child whose rows are not partitioned or ordered as its parent needs.

use firesteel_plan::{Expr, Patterns, Rule, RuleContext, TreeNode};

use crate::distribution::{ShuffleSpec, ascending, is_sorted, required_distribution, shuffle_specs, window_spec};
use crate::{BuildSide, Join, JoinAlgorithm, Operator, Partitioning, SparkPlan};

pub const ENSURE_REQUIREMENTS: Rule<SparkPlan> =
    Rule::bottom_up("EnsureRequirements", Patterns::ALL, |plan, context| Ok(ensure(plan, context)))
        .summary("Adds the exchanges and sorts that joins, aggregates, windows and sorts need.")
        .required();

fn ensure(plan: &SparkPlan, context: &RuleContext) -> Option<SparkPlan> {
    let children = match plan.parts() {
        (Operator::Join(join), [left, right]) => join_sides(join, [left.clone(), right.clone()], context).into(),
        (operator, [input]) => vec![only_child(operator, input, context)?],
        _ => return None,
    };
    let changed = children.iter().zip(plan.children()).any(|(new, old)| new.address() != old.address());
    changed.then(|| plan.with_children(children))
}

fn only_child(operator: &Operator, input: &SparkPlan, context: &RuleContext) -> Option<SparkPlan> {
    let distribution = required_distribution(operator)?;
    let input = match distribution.is_met_by(input) {
        true => input.clone(),
        false => input.exchange(distribution.partitioning(context.conf.shuffle_partitions), context),
    };
    let Operator::Window(functions) = operator else { return Some(input) };
    let (keys, order) = window_spec(functions);
    Some(sorted(input, [&ascending(keys), order].concat()))
}

fn sorted(plan: SparkPlan, order: Vec<Expr>) -> SparkPlan {
    if is_sorted(&plan, &order) { plan } else { plan.wrap(Operator::Sort { order, global: false }) }
}

/// The sides of a join, with what its algorithm needs.
pub(crate) fn join_sides(join: &Join, mut sides: [SparkPlan; 2], context: &RuleContext) -> [SparkPlan; 2] {
    if join.algorithm.is_broadcast() {
        let built = &mut sides[join.build_side.index()];
        if !matches!(built.operator(), Operator::Exchange { partitioning: Partitioning::Broadcast(_), .. }) {
            *built = built.exchange(Partitioning::Broadcast(join.keys_of(join.build_side)), context);
        }
        return sides;
    }
    let keys = [BuildSide::Left, BuildSide::Right].map(|side| join.keys_of(side));
    let specs = [0, 1].map(|side| shuffle_specs(&sides[side], &keys[side]));
    // Failing a partitioning that they share, one side keeps its own and only the other moves.
    let shared = specs[0].iter().find(|spec| specs[1].contains(spec));
    let spec = shared.or_else(|| specs.iter().flatten().max_by_key(|spec| spec.partitions)).cloned();
    let spec = spec
        .unwrap_or(ShuffleSpec { keys: (0..join.keys.len()).collect(), partitions: context.conf.shuffle_partitions });
    for ((side, keys), specs) in sides.iter_mut().zip(keys).zip(specs) {
        if !specs.contains(&spec) {
            let hashed = spec.keys.iter().map(|key| keys[*key].clone()).collect();
            *side = side.exchange(Partitioning::Hash(hashed, spec.partitions), context);
        }
        if join.algorithm == JoinAlgorithm::SortMerge {
            *side = sorted(side.clone(), ascending(&keys));
        }
    }
    sides
}
