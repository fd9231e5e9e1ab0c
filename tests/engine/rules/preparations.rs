//! The preparations of a physical plan.

use super::*;

rule!(insert_adaptive_spark_plan, "InsertAdaptiveSparkPlan",
    fires: "SELECT a FROM t JOIN u ON a = x",
    no_join: "SELECT a FROM t",
    switched_off: "SET spark.sql.adaptive.enabled=false; SELECT a FROM t JOIN u ON a = x",
);

rule!(coalesce_buckets_in_join, "CoalesceBucketsInJoin",
    fires: with_buckets("SET spark.sql.bucketing.coalesceBucketsInJoin.enabled=true; SELECT * FROM p JOIN q USING (k)"),
    switched_off: with_buckets("SELECT * FROM p JOIN q USING (k)"),
);

rule!(plan_dynamic_pruning_filters, "PlanDynamicPruningFilters",
    fires: with_facts("SELECT count(*) FROM f JOIN d ON k = dk WHERE name = 'n1'"),
    rows_are_kept: with_facts("SELECT count(name) FROM f LEFT JOIN d ON k = dk AND name = 'n1'"),
);

rule!(plan_subqueries, "PlanSubqueries",
    fires: "SELECT a FROM t WHERE a < (SELECT max(x) FROM u)",
);

rule!(remove_redundant_projects, "RemoveRedundantProjects",
    fires: "SET spark.sql.optimizer.excludedRules=ColumnPruning,NarrowBufferedInputs; SELECT x, y FROM u",
    computes: "SELECT x + 1 FROM u",
);

rule!(ensure_requirements, "EnsureRequirements",
    fires: "SET spark.sql.autoBroadcastJoinThreshold=-1; SELECT a FROM t JOIN u ON a = x",
    scan: "SELECT a FROM t",
);

rule!(remove_redundant_sorts, "RemoveRedundantSorts",
    fires: "SET spark.sql.autoBroadcastJoinThreshold=-1; SELECT a FROM t JOIN u ON a = x SORT BY a",
    another_order: "SET spark.sql.autoBroadcastJoinThreshold=-1; SELECT b FROM t JOIN u ON a = x SORT BY b",
);

rule!(disable_unnecessary_bucketed_scan, "DisableUnnecessaryBucketedScan",
    fires: with_buckets("SELECT * FROM p"),
    relied_on: with_buckets("SELECT * FROM p JOIN p r USING (k)"),
);

rule!(apply_columnar_rules_and_insert_transitions, "ApplyColumnarRulesAndInsertTransitions",
    fires: "SELECT a + 1 FROM t",
);

rule!(collapse_codegen_stages, "CollapseCodegenStages",
    fires: "SET spark.sql.codegen.wholeStage=true; SELECT a + 1 FROM t",
    switched_off: "SELECT a + 1 FROM t",
);

rule!(reuse_exchange, "ReuseExchange",
    fires: "SELECT /*+ BROADCAST(u, v) */ a FROM t JOIN u ON a = u.x JOIN u v ON b = v.x",
    other_columns: "SELECT /*+ BROADCAST(u, v) */ a FROM t JOIN u ON a = u.x JOIN u v ON b = v.y",
);

rule!(reuse_subquery, "ReuseSubquery",
    fires: "SELECT (SELECT x FROM u WHERE x = 1) + a FROM t WHERE a > (SELECT x FROM u WHERE x = 1)",
    other_rows: "SELECT (SELECT x FROM u WHERE x = 1) + a FROM t WHERE a > (SELECT x FROM u WHERE x = 2)",
);
