//! Generated queries must give the same rows however they are run. `QUERIES=n` and `SEED=n` make a longer or another run.

mod generator;
mod vocabulary;

use std::cell::Cell;
use std::path::Path;
use std::time::Duration;

use firesteel::{Run, Session, StructField};
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestError, TestRunner};

use self::generator::{Generator, TABLES};
use crate::support::{BackEnd, EXCLUDED_RULES, assert_as_annotated, optional_optimizer_rules, run};

const QUERIES_PER_SCHEMA: u64 = 40;
const RUN_AGAIN: &str = "the second run of a compiled query";
const ARROW: &str = "over Arrow batches";
const PARQUET: &str = "over Parquet files";
const CACHED_PARQUET: &str = "cached from Parquet files";

/// The ways of running, and one more: to split the rows by a condition and put them together again.
const TURNS: usize = 2 * (WAYS - FIRST_OTHER_WAY + 1);
const WAYS: usize = 11;
/// Each query is run in the reference's way, in one of the compiled ways before this one, and in one other.
const FIRST_OTHER_WAY: usize = 3;

/// A way of running may skip the row that raises one of these, or may lack the time or the memory.
const ALLOWED: [&str; 10] = [
    "ARITHMETIC_OVERFLOW",
    "CAST_OVERFLOW",
    "DIVIDE_BY_ZERO",
    "REMAINDER_BY_ZERO",
    "NUMERIC_VALUE_OUT_OF_RANGE",
    "DATETIME_OVERFLOW",
    "BINARY_ARITHMETIC_OVERFLOW",
    "INVALID_ARRAY_INDEX",
    "SPARK_JOB_CANCELLED",
    "UNABLE_TO_ACQUIRE_MEMORY",
];

/// The sorted rows, or `None` for an allowed error. Either zero may stand for a group, or be the least.
fn rows((name, session): &(&str, Session), sql: &str) -> Result<Option<Vec<String>>, TestCaseError> {
    let cell = |cell: &String| if cell == "-0.0" { "0.0".to_owned() } else { cell.clone() };
    let mut rows = Vec::new();
    let mut take = |run: Run, fields: &[StructField]| {
        rows.clear();
        run.timeout(Duration::from_millis(if cfg!(debug_assertions) { 1000 } else { 200 })).for_each(|part| {
            assert_as_annotated(fields, part, sql);
            rows.extend(part.to_text().iter().map(|row| row.iter().map(cell).collect::<Vec<_>>().join("|")));
            Ok(())
        })
    };
    let outcome = match *name {
        RUN_AGAIN => {
            session.compile(sql).and_then(|query| take(query.run(), &[]).and_then(|()| take(query.run(), &[])))
        }
        _ => session.sql(sql).and_then(|frame| take(frame.run(), &frame.fields()?)),
    };
    rows.sort();
    match outcome {
        Ok(()) => Ok(Some(rows)),
        Err(error) if ALLOWED.iter().any(|allowed| error.condition().starts_with(allowed)) => Ok(None),
        Err(error) => Err(TestCaseError::fail(format!("{error}\nin {sql}"))),
    }
}

/// Makes a table of `source` a view of `session`, over Arrow batches that are cut at odd places.
fn lend_as_arrow(source: &Session, session: &Session, table: &str) {
    let frame = source.table(table);
    let batches = frame.collect().unwrap().into_iter().flat_map(|batch| {
        let cut = batch.num_rows() / 3;
        [batch.slice(0, cut), batch.slice(cut, batch.num_rows() - cut)]
    });
    session.register_batches(table, frame.schema().unwrap(), batches).unwrap();
}

/// The first is the reference. Parquet files are written in `folder`.
fn ways(tables: &str, ansi: bool, kilobytes: u64, folder: &Path) -> [(&'static str, Session); WAYS] {
    let settings = format!("SET spark.sql.ansi.enabled={ansi}; SET spark.sql.mapKeyDedupPolicy=LAST_WIN;");
    let source = BackEnd::Mixed.session();
    run(&source, tables);
    let mut files = String::new();
    for table in (0..TABLES).map(|table| format!("t{table}")) {
        let path = folder.join(&table).display().to_string();
        source.table(&table).write().parquet(&path).unwrap();
        files += &format!("CREATE TEMP VIEW {table} USING parquet OPTIONS (path '{path}');");
    }
    let rules = format!("SET {EXCLUDED_RULES}={};", optional_optimizer_rules().collect::<Vec<_>>().join(","));
    let cache: String = (0..TABLES).map(|table| format!("CACHE TABLE t{table};")).collect();
    let budget = format!("SET spark.driver.memory={kilobytes}k");
    let ways = [
        ("interpreted on one thread", BackEnd::Interpreted, "SET spark.master=local"),
        ("compiled", BackEnd::Compiled, ""),
        ("cached and compiled", BackEnd::Compiled, &cache),
        ("unoptimized", BackEnd::Interpreted, &rules),
        ("cached", BackEnd::Interpreted, &cache),
        ("spilling", BackEnd::Mixed, &budget),
        (
            "shuffled on four threads",
            BackEnd::Mixed,
            "SET spark.master=local[4]; SET spark.sql.autoBroadcastJoinThreshold=-1",
        ),
        (RUN_AGAIN, BackEnd::Mixed, ""),
        (ARROW, BackEnd::Mixed, ""),
        (PARQUET, BackEnd::Mixed, ""),
        (CACHED_PARQUET, BackEnd::Compiled, &cache),
    ];
    let way = |(name, back_end, script): (_, BackEnd, &str)| {
        let session = back_end.session();
        match name {
            ARROW => (0..TABLES).for_each(|table| lend_as_arrow(&source, &session, &format!("t{table}"))),
            PARQUET | CACHED_PARQUET => _ = run(&session, &files),
            _ => _ = run(&session, tables),
        }
        run(&session, &format!("{settings} {script}"));
        (name, session)
    };
    ways.map(way)
}

/// Gives the number of answers that were compared with the reference's. Each query is run in the two ways that `turn` picks.
fn check(ways: &[(&str, Session)], turn: usize, sql: &str, condition: &str) -> Result<u64, TestCaseError> {
    let Some(expected) = rows(&ways[0], sql)? else { return Ok(0) };
    let parts = ["({p})", "NOT ({p})", "({p}) IS NULL"]
        .map(|test| format!("SELECT * FROM ({sql}) WHERE {}", test.replace("{p}", condition)));
    let partitioned = parts.join(" UNION ALL ");
    let other = ways.get(FIRST_OTHER_WAY + turn / 2).map_or((&ways[4], &partitioned[..]), |way| (way, sql));
    let mut compared = 0;
    for (way @ (name, _), sql) in [(&ways[1 + turn % 2], sql), other] {
        let Some(found) = rows(way, sql)? else { continue };
        compared += 1;
        if found != expected {
            let first = found.iter().zip(&expected).find(|(a, b)| a != b);
            let counts = (found.len(), expected.len());
            return Err(TestCaseError::fail(format!("{name}: rows {counts:?}, first difference {first:?}\nin {sql}")));
        }
    }
    Ok(compared)
}

#[test]
fn every_way_of_running_agrees() {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse::<u64>().unwrap());
    let (first, queries, compared) = (setting("SEED", 0), setting("QUERIES", 240), Cell::new(0));
    for seed in first..first + queries.div_ceil(QUERIES_PER_SCHEMA) {
        let (cases, rng_seed) = (QUERIES_PER_SCHEMA as u32, RngSeed::Fixed(seed));
        let mut runner = TestRunner::new(ProptestConfig {
            cases,
            rng_seed,
            failure_persistence: None,
            max_shrink_iters: 2000,
            max_shrink_time: 60_000,
            ..Default::default()
        });
        let choices = || prop::collection::vec(any::<u8>(), 0..300);
        let tables = Generator::new(&[(); 200].map(|()| runner.rng().next_u32() as u8)).tables();
        let ansi = seed % 2 == 0;
        let folder = tempfile::tempdir().unwrap();
        let ways = ways(&tables, ansi, 96 + seed % 7 * 40 - seed % 3 * 36, folder.path());
        let outcome = runner.run(&(choices(), (0..TURNS).no_shrink()), |(choices, turn)| {
            let (sql, condition) = Generator::new(&choices).query();
            check(&ways, turn, &sql, &condition).map(|answers| compared.set(compared.get() + answers))
        });
        if let Err(TestError::Fail(reason, _) | TestError::Abort(reason)) = outcome {
            panic!("SEED={seed}, ANSI {ansi}: {reason}\nover {tables}");
        }
    }
    println!("{queries} queries gave {} answers to compare, of at most two each", compared.get());
    assert!(compared.get() > queries);
}
