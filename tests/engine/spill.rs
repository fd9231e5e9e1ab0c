//! Operators past the memory budget.

use crate::support::{BackEnd, failure, metrics, run};

const TABLE: &str = "CREATE TABLE t AS SELECT id, hash(id) % 9000 AS k, if(id % 9 = 0, NULL, concat('a long enough prefix ', id % 20011)) AS s FROM range(40000)";

#[test]
fn each_operator_spills_and_gives_the_same_rows() {
    let queries = [
        "SELECT id, s FROM t ORDER BY s DESC, k % 3",
        "SELECT count(*), sum(hash(s, n, m, l)) FROM (SELECT s, count(*) AS n, max(s || id) AS m, sort_array(collect_list(id)) AS l FROM t GROUP BY s)",
        "SELECT sum(hash(id, r)) FROM (SELECT id, max(s) OVER (PARTITION BY k % 50 ORDER BY id ROWS 3 PRECEDING) AS r FROM t)",
        "SELECT count(*), sum(hash(a.id, b.id)) FROM t a JOIN t b ON a.s = b.s",
        "SELECT count(*), sum(hash(a.s, b.s)) FROM t a FULL JOIN t b ON a.id = b.id * 2 AND a.k > 0",
        "SELECT count(*), sum(id) FROM t a WHERE NOT EXISTS (SELECT 1 FROM t b WHERE a.s = b.s AND b.id > a.id)",
    ];
    for session in BackEnd::BOTH.map(BackEnd::session) {
        run(&session, TABLE);
        let expected = queries.map(|sql| run(&session, sql));
        run(&session, "SET spark.driver.memory=1500k");
        for (sql, expected) in queries.iter().zip(expected) {
            let (frame, mut rows) = (session.sql(sql).unwrap(), Vec::new());
            frame
                .run()
                .for_each(|part| {
                    rows.extend(part.to_text().iter().map(|row| row.join(", ")));
                    Ok(())
                })
                .expect(sql);
            assert!(rows.join("; ") == expected, "{sql}");
            assert_ne!(frame.query_execution().unwrap().metrics().unwrap().counter("spilled bytes"), 0, "{sql}");
        }
    }
}

#[test]
fn what_cannot_spill_fails_and_the_session_lives_on() {
    let session = BackEnd::Compiled.session();
    run(&session, &format!("{TABLE}; SET spark.driver.memory=500k"));
    for sql in ["SELECT max(r) FROM (SELECT lag(s) OVER (ORDER BY id) AS r FROM t)", "SELECT id, s || 'x' FROM t"] {
        assert_eq!(failure(&session, sql), "UNABLE_TO_ACQUIRE_MEMORY", "{sql}");
    }
    assert_eq!(metrics(&session, "SELECT count(*) FROM t GROUP BY k % 5").counter("spilled bytes"), 0);
}
