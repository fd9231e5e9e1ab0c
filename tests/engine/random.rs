//! Random functions with no seed.

use firesteel::functions::{col, expr};

use crate::support::{BackEnd, run};

const DRAWS: &str = "SELECT id, rand() AS r, uuid() AS u, shuffle(array(1, 2, 3)) AS s FROM range(150000)";

#[test]
fn a_frame_draws_the_same_values_at_every_action_on_any_threads_and_back_end() {
    let session = BackEnd::Compiled.session();
    let frame = session.sql(DRAWS).unwrap();
    let summary = |frame: &firesteel::DataFrame| frame.agg([expr("sum(hash(id, r, u, s))")]).rows().unwrap().to_text();
    let first = summary(&frame);
    for setting in ["spark.master=local[1]", "spark.master=local[5]", "spark.sql.codegen.wholeStage=false"] {
        run(&session, &format!("SET {setting}"));
        assert_eq!(summary(&frame), first, "{setting}");
    }
    let low = frame.filter(col("r").lt(0.25)).count().unwrap();
    assert_eq!(low + frame.filter(col("r").ge(0.25)).count().unwrap(), 150000);
    assert!((36500..38500).contains(&low), "{low}");
    assert_ne!(summary(&session.sql(DRAWS).unwrap()), first);
}

#[test]
fn no_two_morsels_branches_or_rounds_draw_alike() {
    for session in BackEnd::BOTH.map(BackEnd::session) {
        let distinct =
            |rows: &str| run(&session, &format!("SELECT count(*), count(DISTINCT u), count(DISTINCT r) FROM ({rows})"));
        assert_eq!(distinct(DRAWS), "150000, 150000, 150000");
        assert_eq!(
            distinct("SELECT uuid() u, rand() r FROM (SELECT * FROM range(9) UNION ALL SELECT * FROM range(9))"),
            "18, 18, 18"
        );
        let rounds = "WITH RECURSIVE t(n, u, r) AS (SELECT 1, '', 0D UNION ALL SELECT n + 1, uuid(), rand() FROM t WHERE n < 9) SELECT * FROM t";
        assert_eq!(distinct(rounds), "9, 9, 9");
    }
}

#[test]
fn successive_draws_and_separate_calls_are_uncorrelated() {
    let session = BackEnd::Compiled.session();
    let draws =
        "SELECT a, b, lag(a) OVER (ORDER BY id) AS before FROM (SELECT id, rand() a, randn() b FROM range(40000))";
    let sql =
        format!("SELECT abs(corr(a, b)) < 0.04, abs(corr(a, before)) < 0.04, abs(stddev(b) - 1) < 0.04 FROM ({draws})");
    assert_eq!(run(&session, &sql), "true, true, true");
}

#[test]
fn each_run_of_a_compiled_query_draws_anew() {
    let query = BackEnd::Compiled.session().compile("SELECT uuid()").unwrap();
    assert_ne!(query.run().rows().unwrap().to_text(), query.run().rows().unwrap().to_text());
}
