//! Removes a sort whose input is already in its order. An `ORDER BY` also needs the partitions to be in that order.

use firesteel_plan::{Patterns, Rule};

use crate::distribution::{is_sorted, required_distribution};
use crate::{Operator, SparkPlan};

pub const REMOVE_REDUNDANT_SORTS: Rule<SparkPlan> =
    Rule::bottom_up("RemoveRedundantSorts", Patterns::ALL, |plan, _| Ok(remove(plan)))
        .summary("Removes sorts of rows that are already in order.");

fn remove(plan: &SparkPlan) -> Option<SparkPlan> {
    let (sort @ Operator::Sort { order, .. }, [input]) = plan.parts() else { return None };
    let redundant = is_sorted(input, order) && required_distribution(sort).is_none_or(|needed| needed.is_met_by(input));
    redundant.then(|| input.clone())
}
