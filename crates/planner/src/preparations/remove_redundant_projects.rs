//! Removes a projection that gives its input's columns as they are. One that only reorders them goes too, beneath an
//! operator that finds its columns by id and has an output of its own.

use firesteel_plan::{Patterns, Rule, TreeNode};
use firesteel_types::Result;

use crate::{Operator, SparkPlan};

pub const REMOVE_REDUNDANT_PROJECTS: Rule<SparkPlan> =
    Rule::bottom_up("RemoveRedundantProjects", Patterns::ALL, |plan, _| remove(plan))
        .summary("Removes projections that neither compute nor drop a column.");

fn remove(plan: &SparkPlan) -> Result<Option<SparkPlan>> {
    if let Some(input) = only_reordered(plan).filter(|input| input.output() == plan.output()) {
        return Ok(Some(input.clone()));
    }
    match plan.operator() {
        Operator::Project(_)
        | Operator::HashAggregate(_)
        | Operator::Expand(_)
        | Operator::TakeOrderedAndProject { .. } => plan.map_children(&mut |child| Ok(only_reordered(child).cloned())),
        _ => Ok(None),
    }
}

/// The input of a projection that computes nothing and is as wide as that input.
fn only_reordered(plan: &SparkPlan) -> Option<&SparkPlan> {
    let (Operator::Project(list), [input]) = plan.parts() else { return None };
    (list.len() == input.output().len() && list.iter().all(|item| item.as_attribute().is_some())).then_some(input)
}
