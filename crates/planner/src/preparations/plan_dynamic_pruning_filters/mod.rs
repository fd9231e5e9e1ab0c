//! Lets the keys of a finished exchange filter scans, so that rows which a join would drop are never read further.
//!
//! At each equi-join, the exchanges that bound one side's key may filter the scans that feed the other side's. That
//! goes from the build side to the streamed one, and also back: the small table that filters a fact table then also
//! filters an aggregate which is joined to the result. A filter makes its scan wait for its exchange, so one that
//! would close a cycle is left out.

mod lineage;
mod selection;

use firesteel_plan::{JoinType, Patterns, Rule, RuleContext, TreeNode};
use firesteel_types::Result;

use self::lineage::NodeColumn;
use crate::{BuildSide, Join, Operator, Scan, SparkPlan};

pub const PLAN_DYNAMIC_PRUNING_FILTERS: Rule<SparkPlan> =
    Rule::whole("PlanDynamicPruningFilters", Patterns::ALL, prune)
        .summary("Filters scans by the keys of finished join sides, which skips partitions, blocks and rows.");

/// Keeps planning quick for a query of very many joins on one key.
const MAX_CANDIDATES: usize = 1000;

/// A scan's column that need only keep the values of an exchange's column.
#[derive(Clone, Copy)]
struct Candidate<'a> {
    source: NodeColumn<'a>,
    target: NodeColumn<'a>,
}

fn prune(plan: &SparkPlan, context: &RuleContext) -> Result<Option<SparkPlan>> {
    let filtered =
        |node: &SparkPlan| matches!(node.operator(), Operator::Scan(scan) if !scan.dynamic_filters.is_empty());
    if !context.conf.dynamic_pruning || plan.nodes().any(filtered) {
        return Ok(None);
    }
    let mut candidates = Vec::new();
    for node in plan.nodes() {
        if let (Operator::Join(join), [left, right]) = node.parts()
            && candidates.len() < MAX_CANDIDATES
        {
            add_candidates(join, [left, right], &mut candidates);
        }
    }
    candidates.truncate(MAX_CANDIDATES);
    let mut filters = selection::select(plan, candidates);
    if filters.is_empty() {
        return Ok(None);
    }
    plan.transform_up(Patterns::ALL, &mut |node| {
        let Operator::Scan(scan) = node.operator() else { return Ok(None) };
        let with = |dynamic_filters| node.with_operator(Operator::Scan(Scan { dynamic_filters, ..scan.clone() }));
        Ok(filters.remove(&node.address()).map(with))
    })
}

fn add_candidates<'a>(join: &Join, sides: [&'a SparkPlan; 2], candidates: &mut Vec<Candidate<'a>>) {
    for pruned in [join.build_side.opposite(), join.build_side].into_iter().filter(|side| drops_unmatched(join, *side))
    {
        for key in join.keys.iter().filter(|key| !key.null_safe) {
            let column = |side: BuildSide| NodeColumn::of(sides[side.index()], key.side(side));
            let (Some(bound), Some(filtered)) = (column(pruned.opposite()), column(pruned)) else { continue };
            let sources = lineage::sources(bound);
            let targets = if sources.is_empty() { Vec::new() } else { lineage::targets(filtered) };
            candidates
                .extend(itertools::iproduct!(sources, targets).map(|(source, target)| Candidate { source, target }));
        }
    }
}

/// Whether a row of `side` that has no match has no effect on the join's result.
fn drops_unmatched(join: &Join, side: BuildSide) -> bool {
    match side {
        BuildSide::Left => matches!(join.join_type, JoinType::Inner | JoinType::LeftSemi | JoinType::RightOuter),
        BuildSide::Right => !join.null_aware && !matches!(join.join_type, JoinType::RightOuter | JoinType::FullOuter),
    }
}
