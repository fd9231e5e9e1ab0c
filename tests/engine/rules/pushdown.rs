//! The rules that move work towards the scans.

use super::*;

rule!(combine_filters, "CombineFilters",
    fires: "SELECT * FROM t |> WHERE b <> 0 |> WHERE a / b > 0",
    random: "FROM t |> WHERE rand(1) < 0.5 |> WHERE a > 1",
);

rule!(push_predicate_through_project, "PushPredicateThroughProject",
    fires: "SELECT * FROM (SELECT a AS c FROM t) WHERE c > 1",
    random: "SELECT * FROM (SELECT rand(1) AS r FROM t) WHERE r > 0.5",
);

rule!(push_predicate_through_join, "PushPredicateThroughJoin",
    fires: "SELECT * FROM t, u WHERE a = x AND b > 0 AND y > 0",
    padded_side: "SELECT * FROM t LEFT JOIN u ON a = x WHERE y IS NULL",
    kept_side: "SELECT * FROM t LEFT JOIN u ON a = x AND b > 0",
    fallible: "SELECT * FROM t JOIN u ON a = x AND b = y AND 10 / b > 0",
);

rule!(push_predicate_through_generate, "PushPredicateThroughGenerate",
    fires: "SELECT * FROM t LATERAL VIEW explode(array(a, b)) AS e WHERE a > 1",
    generated_column: "SELECT * FROM t LATERAL VIEW explode(array(a, b)) AS e WHERE e > 1",
    fallible: "SELECT * FROM t LATERAL VIEW explode(array(a)) AS e WHERE a / b > 1",
);

rule!(push_down_predicate, "PushDownPredicate",
    fires: "SELECT * FROM (SELECT a, sum(b) FROM t GROUP BY a) WHERE a > 1",
    aggregate_result: "SELECT * FROM (SELECT a, sum(b) AS n FROM t GROUP BY a) WHERE n > 1",
    no_keys: "SELECT * FROM (SELECT count(*) FROM t) WHERE 1 > 2",
);

rule!(sample_push_down, "SamplePushDown",
    fires: "SELECT * FROM t TABLESAMPLE (100 PERCENT) WHERE a > 1",
    seeded: "SELECT * FROM t TABLESAMPLE (50 PERCENT) REPEATABLE (1) WHERE a > 1",
    fallible: "SELECT * FROM t TABLESAMPLE (100 PERCENT) WHERE a / b > 1",
);

rule!(push_extra_predicate_through_join, "PushExtraPredicateThroughJoin",
    fires: "SELECT * FROM t JOIN u ON a = 1 AND x = 2 OR a = 3 AND x = 4",
    one_branch_free: "SELECT * FROM t JOIN u ON a = 1 OR x = 4",
);

rule!(infer_filters_from_constraints, "InferFiltersFromConstraints",
    fires: "SELECT * FROM (SELECT * FROM t WHERE a > 1) JOIN u ON a = x",
    full_join: "SELECT * FROM (SELECT * FROM t WHERE a > 1) FULL JOIN u ON a = x",
);

rule!(push_predicates_through_cte, "PushPredicatesThroughCTE",
    fires: "WITH c AS (SELECT a, sum(b) AS n FROM t GROUP BY a) SELECT * FROM c WHERE a = 1 UNION ALL SELECT * FROM c WHERE a = 2",
    unfiltered_reader: "WITH c AS (SELECT a, sum(b) AS n FROM t GROUP BY a) SELECT * FROM c WHERE a = 1 UNION ALL SELECT * FROM c",
);

rule!(set_operation_push_down, "SetOperationPushDown",
    fires: "SELECT c + 1 FROM (SELECT a AS c FROM t UNION ALL SELECT x FROM u)",
    random: "SELECT c + rand(1) FROM (SELECT a AS c FROM t UNION ALL SELECT x FROM u)",
);

rule!(limit_push_down, "LimitPushDown",
    fires: "SELECT a FROM t UNION ALL SELECT x FROM u LIMIT 2",
    inner_join: "FROM t JOIN u ON a = x |> LIMIT 2",
);

rule!(top_k_push_down, "TopKPushDown",
    fires: with_facts("FROM f LEFT JOIN d ON k = dk |> ORDER BY id |> LIMIT 2"),
    order_of_right_side: with_facts("FROM f LEFT JOIN d ON k = dk |> ORDER BY name, id |> LIMIT 2"),
);
