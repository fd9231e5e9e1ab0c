//! Marks a plan as one that may be revised while it runs. Only a join has choices to revise.

use firesteel_plan::{Patterns, Rule, RuleContext};

use crate::{Operator, SparkPlan};

pub const INSERT_ADAPTIVE_SPARK_PLAN: Rule<SparkPlan> =
    Rule::whole("InsertAdaptiveSparkPlan", Patterns::ALL, |plan, context| Ok(insert(plan, context)))
        .summary("Lets a plan with joins be revised when a finished exchange contradicts its estimate.");

fn insert(plan: &SparkPlan, context: &RuleContext) -> Option<SparkPlan> {
    let wanted = context.conf.adaptive
        && !matches!(plan.operator(), Operator::AdaptiveSparkPlan { .. })
        && plan.nodes().any(|node| matches!(node.operator(), Operator::Join(_)));
    wanted.then(|| plan.wrap(Operator::AdaptiveSparkPlan { is_final: false }))
}
