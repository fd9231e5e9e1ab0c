//! Computes equal exchanges once. The first in the plan stays, and the others read its rows.

use firesteel_plan::{ExprId, Patterns, Rule, TreeNode};
use firesteel_types::Result;
use rustc_hash::FxHashMap;

use crate::equivalence::first_equals;
use crate::{AggregateMode, Operator, SparkPlan};

pub const REUSE_EXCHANGE: Rule<SparkPlan> = Rule::whole("ReuseExchange", Patterns::ALL, |plan, _| reuse(plan))
    .summary("Computes exchanges that would hold the same rows only once.");

fn reuse(plan: &SparkPlan) -> Result<Option<SparkPlan>> {
    let exchanges = plan.nodes().filter(|node| holds_rows(node)).filter_map(|node| Some((node.exchange_id()?, node)));
    let kept = first_equals(plan, exchanges.collect());
    if kept.is_empty() {
        return Ok(None);
    }
    plan.transform_down(Patterns::ALL, &mut |node| Ok(redirect(node, &kept)))
}

/// The exchange between a partial aggregate and its final one is part of one sink, and has no rows to share.
fn holds_rows(exchange: &SparkPlan) -> bool {
    let input = exchange.children().first().map(|input| input.unmarked().operator());
    !matches!(input, Some(Operator::HashAggregate(aggregate)) if aggregate.mode == AggregateMode::Partial)
}

fn redirect(node: &SparkPlan, kept: &FxHashMap<ExprId, ExprId>) -> Option<SparkPlan> {
    match node.operator() {
        Operator::Exchange { id, .. } | Operator::ReusedExchange(id) => {
            Some(SparkPlan::new(Operator::ReusedExchange(*kept.get(id)?), vec![], node.output(), node.estimated_rows()))
        }
        Operator::Scan(scan) if scan.dynamic_filters.iter().any(|filter| kept.contains_key(&filter.exchange)) => {
            let mut scan = scan.clone();
            for filter in &mut scan.dynamic_filters {
                filter.exchange = *kept.get(&filter.exchange).unwrap_or(&filter.exchange);
            }
            Some(node.with_operator(Operator::Scan(scan)))
        }
        _ => None,
    }
}
