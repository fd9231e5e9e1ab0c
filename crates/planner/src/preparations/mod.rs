//! The rules that make a physical plan ready to run.

pub mod apply_columnar_rules_and_insert_transitions;
pub mod coalesce_buckets_in_join;
pub mod collapse_codegen_stages;
pub mod disable_unnecessary_bucketed_scan;
pub mod ensure_requirements;
pub mod insert_adaptive_spark_plan;
pub mod plan_dynamic_pruning_filters;
pub mod plan_subqueries;
pub mod remove_redundant_projects;
pub mod remove_redundant_sorts;
pub mod reuse_exchange;
pub mod reuse_subquery;

use firesteel_plan::{Rule, RuleBatch, RuleContext, RuleExecutor, Strategy};
use firesteel_types::Result;

use crate::SparkPlan;

/// The preparations, in Spark's order, except that dynamic pruning waits for the exchanges whose keys it uses.
pub const PREPARATIONS: &[RuleBatch<SparkPlan>] = &[REQUIREMENTS, STAGES];

const REQUIREMENTS: RuleBatch<SparkPlan> = RuleBatch {
    name: "Requirements",
    strategy: Strategy::Once,
    rules: &[
        insert_adaptive_spark_plan::INSERT_ADAPTIVE_SPARK_PLAN,
        coalesce_buckets_in_join::COALESCE_BUCKETS_IN_JOIN,
        plan_subqueries::PLAN_SUBQUERIES,
        remove_redundant_projects::REMOVE_REDUNDANT_PROJECTS,
        ensure_requirements::ENSURE_REQUIREMENTS,
        remove_redundant_sorts::REMOVE_REDUNDANT_SORTS,
        disable_unnecessary_bucketed_scan::DISABLE_UNNECESSARY_BUCKETED_SCAN,
        plan_dynamic_pruning_filters::PLAN_DYNAMIC_PRUNING_FILTERS,
    ],
};

const STAGES: RuleBatch<SparkPlan> = RuleBatch {
    name: "Stages",
    strategy: Strategy::Once,
    rules: &[
        apply_columnar_rules_and_insert_transitions::APPLY_COLUMNAR_RULES_AND_INSERT_TRANSITIONS,
        collapse_codegen_stages::COLLAPSE_CODEGEN_STAGES,
        reuse_exchange::REUSE_EXCHANGE,
        reuse_subquery::REUSE_SUBQUERY,
    ],
};

/// Runs the preparations. A session's own `columnar_rules` run just before the transitions are inserted.
pub fn prepare(plan: &SparkPlan, context: &RuleContext, columnar_rules: &[Rule<SparkPlan>]) -> Result<SparkPlan> {
    let executor = RuleExecutor::new(context);
    let mut plan = executor.execute_batch(&REQUIREMENTS, plan.clone())?;
    for rule in columnar_rules {
        plan = executor.apply(rule, &plan)?.unwrap_or(plan);
    }
    executor.execute_batch(&STAGES, plan)
}
