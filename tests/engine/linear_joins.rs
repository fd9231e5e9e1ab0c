//! Semi and anti joins cost what their inputs do, and not what their matching pairs would.
//!
//! The large queries here have some 10¹⁰ such pairs.

use crate::support::{BackEnd, EXCLUDED_RULES, run};

#[test]
fn a_built_row_that_has_matched_is_not_tried_again() {
    let conditions = [
        ("l.id % 2 = r.id % 3", 150000),
        ("string(l.id % 4) = string(r.id % 3)", 112500),
        ("l.id % 2 = r.id % 2 AND l.id <> r.id", 150000),
        ("l.id % 2 = r.id % 2 AND l.id < r.id", 149998),
    ];
    for session in BackEnd::BOTH.map(BackEnd::session) {
        for (condition, matched) in conditions {
            for (kind, expected) in [("SEMI", matched), ("ANTI", 150000 - matched)] {
                let sql = format!(
                    "SELECT /*+ BROADCAST(l) */ count(*) FROM range(150000) l {kind} JOIN range(150000) r ON {condition}"
                );
                assert_eq!(run(&session, &sql), expected.to_string(), "{sql}");
            }
        }
    }
}

#[test]
fn not_in_on_several_nullable_columns_is_hashed() {
    let sql = "SELECT count(*) FROM (SELECT nullif(id, 5) AS a, if(id % 10 = 0, NULL, id) AS b FROM range(100000))
               WHERE (a, b) NOT IN (SELECT if(id % 10 = 1, NULL, id * 2), nullif(id * 2 + 1, 7) FROM range(100000))";
    for session in BackEnd::BOTH.map(BackEnd::session) {
        // A NULL `b` meets a NULL `a`, as do `b = 3, 23, 43...`. `(NULL, 5)` meets `(4, 5)`, and `(6, 6)` meets `(6, NULL)`.
        assert_eq!(run(&session, sql), (100000 - 10000 - 5000 - 2).to_string());
    }
}

#[test]
fn a_split_not_in_gives_the_rows_that_every_pair_gives() {
    let column = |seed: u32| format!("if(pmod(hash(id, {seed}), 150) = 0, NULL, pmod(hash({seed}, id), 700))");
    let table = |name: &str, seed: u32| {
        let [a, b, c, d] = [0, 1, 2, 3].map(|offset| column(seed + offset));
        format!("CREATE TABLE {name} AS SELECT id, {a} AS a, {b} AS b, {c} % 3 AS c, {d} % 2 AS d FROM range(1500);")
    };
    let queries = [
        "FROM l WHERE (a, b) NOT IN (SELECT a, b FROM r)",
        "FROM l WHERE (a, b, c, d) NOT IN (SELECT a, b, c, d FROM r)",
        "FROM l WHERE (string(a), coalesce(b, 0)) NOT IN (SELECT string(a), b FROM r)",
        "FROM l WHERE a NOT IN (SELECT a FROM r WHERE r.id < l.id)",
        "FROM l WHERE id < 5 OR (a, b) NOT IN (SELECT a, b FROM r)",
    ];
    for session in BackEnd::BOTH.map(BackEnd::session) {
        run(&session, &(table("l", 10) + &table("r", 20)));
        for query in queries {
            let sql = format!("SELECT count(*), sum(id) {query}");
            let expected = run(&session, &format!("SET {EXCLUDED_RULES}=SplitNullAwareJoin; {sql}"));
            assert_eq!(run(&session, &format!("RESET {EXCLUDED_RULES}; {sql}")), expected, "{sql}");
            let plan = session.sql(&sql).unwrap().query_execution().unwrap().optimized_plan().unwrap().to_string();
            assert!(plan.contains("Expand") && !expected.starts_with("0,"), "{sql}");
        }
    }
}
