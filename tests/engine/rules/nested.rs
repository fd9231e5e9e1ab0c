//! The rules that read less of structs, arrays and maps.

use super::*;

/// Adds `n(k, s, l)`, where `s` is a struct and `l` an array of them.
fn with_nested(script: &str) -> String {
    format!(
        "CREATE TABLE n (k INT, s STRUCT<a: INT, b: STRUCT<c: INT, d: INT>>, l ARRAY<STRUCT<p: INT, q: INT>>);
         INSERT INTO n VALUES (1, (1, (2, 3)), array((4, 5), NULL)), (2, NULL, NULL), (4, (6, NULL), array());
         {script}"
    )
}

rule!(simplify_extract_value_ops, "SimplifyExtractValueOps",
    fires: "SELECT named_struct('p', a, 'q', b + 1).q, array(a, b)[1] FROM t",
    out_of_range: "SELECT array(a, b)[2] FROM t",
    perhaps_null: "SELECT if(a > 1, named_struct('p', a), NULL).p FROM t",
);

rule!(nested_column_aliasing, "NestedColumnAliasing",
    fires: with_nested("SELECT v.c FROM u LEFT JOIN (SELECT k, s.b AS v FROM n WHERE s.a > 0) ON x = k"),
    field_of_a_key: with_nested("SELECT s.a FROM n GROUP BY s"),
    within_an_array: with_nested("SELECT get(l, 0).p FROM n"),
    random_field: "SELECT v.r = v.r FROM (SELECT named_struct('r', rand()) AS v FROM t)",
);

rule!(schema_pruning, "SchemaPruning",
    fires: with_nested("SELECT e.p, s.b.c FROM n LATERAL VIEW explode(l) AS e"),
    in_the_result: with_nested("SELECT s.a, s, l FROM n"),
    compared: with_nested("SELECT s.a FROM n ORDER BY s, l"),
    unknown_function: with_nested("SELECT to_json(s), array_distinct(l).p FROM n"),
);
