//! For each rule, a snapshot of what it does, and a query for each guard that makes it decline.

use crate::support::{declines, fires};

macro_rules! rule {
    ($module:ident, $rules:literal, fires: $query:expr, $($guard:ident: $declined:expr,)*) => {
        mod $module {
            use super::*;

            #[test]
            fn changes_the_plan() {
                insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
                    insta::assert_snapshot!(stringify!($module), fires($rules, AsRef::as_ref(&$query)));
                });
            }

            $(#[test]
            fn $guard() {
                declines($rules, AsRef::as_ref(&$declined));
            })*
        }
    };
}

mod aggregates;
mod analyzer;
mod expressions;
mod manual;
mod nested;
mod operators;
mod preparations;
mod pushdown;
mod verifier;

/// Adds tables large enough for the cost-based rules: `f(id, k, g)`, whose `k` is a key of `d(dk, kind, name)`.
fn with_facts(script: &str) -> String {
    format!(
        "CREATE TABLE f AS SELECT id, id % 10 AS k, id % 3 AS g FROM range(50000);
         CREATE TABLE d AS SELECT id AS dk, id % 2 AS kind, concat('n', id) AS name FROM range(10);
         {script}"
    )
}

/// Adds `p(k)` in four buckets and `q(k)` in eight, and forbids broadcasts.
fn with_buckets(script: &str) -> String {
    format!(
        "CREATE TABLE p (k INT) CLUSTERED BY (k) INTO 4 BUCKETS;
         CREATE TABLE q (k INT) CLUSTERED BY (k) INTO 8 BUCKETS;
         INSERT INTO p SELECT id FROM range(40);
         INSERT INTO q SELECT id FROM range(40);
         SET spark.sql.autoBroadcastJoinThreshold=-1;
         {script}"
    )
}
