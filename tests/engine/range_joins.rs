//! Joins on inequalities search an index, and give the rows that trying every pair gives.

use firesteel::Session;

use crate::support::{BackEnd, failure, metrics, run};

/// Intervals of mixed lengths, among which some are NULL, some are empty and one holds every point.
const TABLES: &str = "
    CREATE TABLE spans AS
    SELECT id, id % 3 AS k, lo, if(id % 23 = 0, NULL, if(id = 60, 5000, lo + pmod(hash(id, 1), 40) - 3)) AS hi
    FROM (SELECT id, if(id % 19 = 0, NULL, if(id = 60, -5000, pmod(hash(id), 600))) AS lo FROM range(240));
    CREATE TABLE points AS
    SELECT id, if(id % 29 = 0, NULL, id % 4) AS k, if(id % 17 = 0, NULL, pmod(hash(id, 2), 700) - 50) AS x FROM range(260)";

/// A digest of a query's rows, and whether it searched a range index.
fn outcome(session: &Session, query: &str) -> (String, bool) {
    let frame = session.sql(&format!("SELECT count(*), sum(hash(*)) FROM ({query})")).expect(query);
    let digest = frame.rows().expect(query).to_text()[0].join(", ");
    (digest, frame.query_execution().unwrap().metrics().unwrap().counter("range indexes") > 0)
}

/// Checks `query` with `condition` in place of its `?`, against the same with the condition hidden in a call.
#[track_caller]
fn check(session: &Session, query: &str, condition: &str) {
    let (expected, is_indexed) = outcome(session, &query.replace('?', &format!("hash({condition}) = hash(true)")));
    let query = query.replace('?', condition);
    assert!(!is_indexed && !expected.starts_with("0,"), "{query}");
    assert_eq!(outcome(session, &query), (expected, true), "{query}");
}

fn sessions() -> [Session; 2] {
    BackEnd::BOTH.map(|back_end| {
        let session = back_end.session();
        run(&session, TABLES);
        session
    })
}

#[test]
fn every_kind_of_join_searches_whichever_side_is_built() {
    let methods = [
        ("BROADCAST(s)", ""),
        ("BROADCAST(p)", ""),
        ("BROADCAST(s)", "p.k = s.k AND"),
        ("SHUFFLE_HASH(p)", "string(p.k) <=> string(s.k) AND"),
        ("MERGE(s)", "p.k = s.k AND"),
    ];
    for session in sessions() {
        for (hint, equality) in methods {
            for kind in ["INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"] {
                let query = format!("SELECT /*+ {hint} */ * FROM points p {kind} JOIN spans s ON {equality} ?");
                check(&session, &query, "x BETWEEN lo AND hi");
            }
        }
        let exists = "SELECT id FROM points WHERE id < 9 OR EXISTS (SELECT 1 FROM spans WHERE id <> 60 AND ?)";
        check(&session, exists, "x > lo AND x < hi");
    }
}

#[test]
fn ends_may_be_of_any_ordered_type_and_may_be_missing() {
    let conditions = [
        "x < lo",
        "hi <= x",
        "lo < x + 9 AND x - 9 <= hi AND p.id < s.id",
        "string(x) BETWEEN string(lo) AND string(hi)",
        "concat('a shared long prefix ', x) BETWEEN concat('a shared long prefix ', lo) AND concat('a shared long prefix ', hi)",
        "decimal(x) * 1e20BD BETWEEN decimal(lo) * 1e20BD AND decimal(hi) * 1e20BD",
        "if(x = 7, double('NaN'), x * -0.5D) BETWEEN hi * -0.5D AND if(lo < 9, double('NaN'), lo * -0.5D)",
        "date_from_unix_date(int(x)) BETWEEN date_from_unix_date(int(lo)) AND date_from_unix_date(int(lo)) + 5",
        "timestamp(x) BETWEEN timestamp(lo) - INTERVAL 1 MINUTE AND timestamp(lo) + INTERVAL 5 SECONDS",
        "x BETWEEN lo AND coalesce(hi, lo + (SELECT max(k) FROM spans))",
    ];
    for session in sessions() {
        for condition in conditions {
            for built in ["s", "p"] {
                let query = format!("SELECT /*+ BROADCAST({built}) */ * FROM points p FULL JOIN spans s ON ?");
                check(&session, &query, condition);
            }
        }
    }
}

#[test]
fn an_end_that_fails_raises_its_error_only_if_the_condition_reaches_it() {
    let ends = [
        ("lo + if(s.id = 5, 9223372036854775807, 3)", "ARITHMETIC_OVERFLOW"),
        ("lo + unix_millis(timestamp_millis(if(s.id = 5, 9223372036854775807, 3)))", "DATETIME_OVERFLOW"),
    ];
    for session in sessions() {
        for ((end, error), built) in ends.into_iter().flat_map(|end| [(end, "s"), (end, "p")]) {
            let query = format!("SELECT /*+ BROADCAST({built}) */ * FROM points p FULL JOIN spans s ON ?");
            check(&session, &query, &format!("s.id + p.id * 0 <> 5 AND x BETWEEN lo AND {end}"));
            let unguarded = query.replace('?', &format!("x BETWEEN lo AND {end}"));
            assert_eq!(failure(&session, &unguarded), error, "{unguarded}");
        }
    }
}

#[test]
fn a_scalar_subquery_still_refuses_a_second_match() {
    for session in sessions() {
        let value = |length: u32| {
            format!(
                "SELECT sum((SELECT r.id FROM range(0, 900, 10) r WHERE p.id BETWEEN r.id AND r.id + {length})) FROM points p"
            )
        };
        assert_eq!(run(&session, &value(9)), "32500");
        assert_eq!(failure(&session, &value(10)), "SCALAR_SUBQUERY_TOO_MANY_ROWS");
    }
}

#[test]
fn short_runs_are_not_indexed() {
    let [session, _] = sessions();
    let sql = "SELECT count(*) FROM points p JOIN spans s ON p.id % 50 = s.id % 50 AND x BETWEEN lo AND hi";
    assert_eq!(metrics(&session, sql).counter("range indexes"), 0);
}

/// Trying every pair would take 4 × 10¹⁰ tests.
#[test]
fn one_interval_that_holds_all_the_others_costs_one_candidate() {
    let sql = "SELECT /*+ BROADCAST(s) */ count(*) FROM range(200000) p
               JOIN (SELECT id AS lo, if(id = 0, 200000, id) AS hi FROM range(200000)) s ON p.id BETWEEN lo AND hi";
    for session in BackEnd::BOTH.map(BackEnd::session) {
        assert_eq!(run(&session, sql), "399999");
    }
}

#[test]
fn each_pass_of_a_spilled_join_has_its_own_index() {
    for session in BackEnd::BOTH.map(BackEnd::session) {
        run(&session, "SET spark.driver.memory=1500k");
        for (hint, equality) in
            [("BROADCAST", ""), ("BROADCAST", "p.id % 50 = lo % 50 AND"), ("MERGE", "p.id % 50 = lo % 50 AND")]
        {
            let sql = format!(
                "SELECT /*+ {hint}(s) */ count(*), sum(lo) FROM range(2000) p
                 JOIN (SELECT id AS lo, id + 49 AS hi FROM range(-100, 40000)) s ON {equality} p.id BETWEEN lo AND hi"
            );
            assert_eq!(run(&session, &sql), if equality.is_empty() { "100000, 97500000" } else { "2000, 1999000" });
            let metrics = metrics(&session, &sql);
            assert!(metrics.counter("join passes") > 1 && metrics.counter("range indexes") > 1, "{sql}");
        }
    }
}
