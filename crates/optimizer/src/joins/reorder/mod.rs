//! Chooses the order of a run of joins by estimated cost.

mod graph;
mod region;
mod search;

use firesteel_plan::*;
use firesteel_types::Result;
use graph::Graph;
use region::Region;

use crate::algebra::predicates::filtered;
use crate::statistics::Estimator;

pub const COST_BASED_JOIN_REORDER: Rule<Plan> =
    Rule::whole("CostBasedJoinReorder", Patterns::JOIN, |plan, _| reorder(plan, &Estimator::of(plan)))
        .summary("Orders inner, semi, anti and left joins by dynamic programming over their estimated costs.");

fn reorder(plan: &Plan, estimator: &Estimator) -> Result<Option<Plan>> {
    if !plan.contains(Patterns::JOIN) {
        return Ok(None);
    }
    let Some(mut region) = Region::of(plan) else { return plan.map_children(&mut |input| reorder(input, estimator)) };
    for item in &mut region.items {
        item.plan = with_stack(|| reorder(&item.plan, estimator))?.unwrap_or_else(|| item.plan.clone());
    }
    let graph = Graph::new(&region, estimator);
    let Some(joined) = search::cheapest(&graph) else { return Ok(None) };
    let joined = filtered(&joined, region.last.clone());
    let list: Vec<_> = plan.output().iter().map(|column| region.renamed.apply_to_item(&column.expr())).collect();
    let same_columns = list.iter().map(Expr::as_attribute).eq(joined.output().iter().map(Some));
    Ok(Some(if same_columns { joined } else { joined.project(list) }).filter(|new| new != plan))
}
