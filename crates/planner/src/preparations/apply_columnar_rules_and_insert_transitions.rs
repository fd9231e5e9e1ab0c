//! Marks where a scan's columns become rows. Nothing is copied there: it is the head of the pipeline's loop.

use firesteel_plan::{Patterns, Rule, TreeNode};

use crate::{Operator, SparkPlan};

pub const APPLY_COLUMNAR_RULES_AND_INSERT_TRANSITIONS: Rule<SparkPlan> =
    Rule::whole("ApplyColumnarRulesAndInsertTransitions", Patterns::ALL, |plan, _| Ok(insert(plan)))
        .summary("Puts `ColumnarToRow` over each scan, after a session's own physical rules have run.")
        .required();

fn insert(plan: &SparkPlan) -> Option<SparkPlan> {
    match plan.operator() {
        Operator::ColumnarToRow => None,
        Operator::Scan(_) => Some(plan.wrap(Operator::ColumnarToRow)),
        _ => plan.map_children(&mut |child| Ok(insert(child))).ok()?,
    }
}
