//! A query reads only the fields that it uses, and gives the same answer, wherever its table is.

use std::fs::File;
use std::path::Path;

use firesteel::arrow::array::RecordBatch;
use firesteel::cluster::Fragments;
use firesteel::{ExplainMode, Session};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::data_type::Int32Type;
use parquet::file::metadata::ParquetMetaDataReader;
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder, WriterVersion};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use crate::support::{BackEnd, EXCLUDED_RULES, failure, metrics, run};

/// It has NULLs and empty lists at every level, and more rows than the Parquet reader decodes at once.
const ROWS: &str = "
    SELECT int(id) AS id,
      if(id % 7 = 0, NULL, named_struct(
        'a', int(id), 'b', if(id % 5 = 0, NULL, concat('b', id % 4)), 'on', id % 3 = 0,
        'n', if(id % 11 = 0, NULL, named_struct('x', id / 2, 'y', array(int(id % 9), NULL))))) AS s,
      if(id % 13 = 0, NULL, transform(slice(array(1, 2, 3), 1, int(id % 4)), i -> if((id + i) % 6 = 0, NULL, named_struct(
        'p', int(id % 10 + i), 'q', concat('a rather long name ', id % 5),
        'r', if(id % 9 = 0, NULL, array_repeat(named_struct('u', i, 'v', string(id)), int(id % 3))))))) AS l,
      CASE id % 5 WHEN 0 THEN NULL WHEN 1 THEN map()
        ELSE map('k', named_struct('c', id % 8, 'd', 'dee'), concat('k', id % 3), NULL) END AS m
    FROM range(9000)";

const S: &str = "s:struct<a:int,b:string,on:boolean,n:struct<x:double,y:array<int>>>";
const L: &str = "l:array<struct<p:int,q:string,r:array<struct<u:int,v:string>>>>";

/// Each query over `t`, and what its first scan reads. `$S` and `$L` are all of those columns.
const QUERIES: &[(&str, &str)] = &[
    ("SELECT s.a, s.n.x FROM t WHERE s.on AND s.b = 'b1'", "s:struct<a:int,b:string,on:boolean,n:struct<x:double>>"),
    ("SELECT s.b, count(*), max(s.n.y[0]) FROM t GROUP BY s.b", "s:struct<b:string,n:struct<y:array<int>>>"),
    (
        "SELECT count_if(s IS NULL), count_if(s.n IS NULL), sum(size(l)) FROM t",
        "s:struct<n:struct<>>,l:array<struct<>>",
    ),
    ("SELECT s, l FROM t WHERE s.a > 8900", "$S,$L"),
    ("SELECT s.b, count(*) FROM t WHERE id < 50 GROUP BY s", "id:int,$S"),
    ("SELECT x.b FROM (SELECT DISTINCT s AS x FROM t WHERE id < 50)", "id:int,$S"),
    (
        "SELECT l.p, try_element_at(l, -1).r.v FROM t WHERE id > 8100",
        "id:int,l:array<struct<p:int,r:array<struct<v:string>>>>",
    ),
    (
        "SELECT e.q, sum(f.u) FROM t LATERAL VIEW explode(l) AS e LATERAL VIEW OUTER explode(e.r) AS f GROUP BY 1",
        "l:array<struct<q:string,r:array<struct<u:int>>>>",
    ),
    ("SELECT p, count(*) FROM (SELECT inline_outer(l) FROM t) GROUP BY p", "l:array<struct<p:int>>"),
    ("SELECT at, count(*) FROM t LATERAL VIEW posexplode(l) AS at, e GROUP BY at", "l:array<struct<>>"),
    ("SELECT k, sum(v.c) FROM t LATERAL VIEW explode(m) AS k, v GROUP BY k", "m:map<string,struct<c:bigint>>"),
    ("SELECT m['k'].d, map_keys(m), count(*) FROM t GROUP BY ALL", "m:map<string,struct<d:string>>"),
    ("SELECT sum(size(m)) FROM t", "m:map<string,void>"),
    (
        "SELECT map_values(map_filter(m, (k, v) -> v.c > 3)).d FROM t WHERE id < 50",
        "id:int,m:map<string,struct<c:bigint,d:string>>",
    ),
    (
        "SELECT transform_values(m, (k, v) -> v.c), map_entries(m).value.c FROM t WHERE id < 50",
        "id:int,m:map<string,struct<c:bigint>>",
    ),
    (
        "SELECT sum(aggregate(filter(l, e -> exists(e.r, f -> f.u > 1)), 0, (n, e) -> n + nvl(e.p, 0))) FROM t",
        "l:array<struct<p:int,r:array<struct<u:int>>>>",
    ),
    (
        "SELECT transform(l, (e, i) -> named_struct('e', e, 'i', i)).e.q FROM t WHERE id < 50",
        "id:int,l:array<struct<q:string>>",
    ),
    (
        "SELECT array_sort(l, (a, b) -> nvl(b.p, 0) - nvl(a.p, 0)).q FROM t WHERE id < 50",
        "id:int,l:array<struct<p:int,q:string>>",
    ),
    ("SELECT aggregate(l, get(l, 0), (best, e) -> if(e.p > best.p, e, best)).q FROM t WHERE id < 50", "id:int,$L"),
    ("SELECT sort_array(l).q, array_distinct(l).p FROM t WHERE id < 50", "id:int,$L"),
    ("SELECT l.p, hash(l), s.a, to_json(s) FROM t WHERE id < 50", "id:int,$S,$L"),
    (
        "SELECT coalesce(get(l, 1), if(id > 9, get(l, 0), named_struct('p', 0, 'q', '', 'r', NULL))).q FROM t WHERE id < 50",
        "id:int,l:array<struct<q:string>>",
    ),
    (
        "SELECT a.l.p, b.l.q, b.s.b FROM t a LEFT JOIN t b ON a.s.a = b.s.a * 300 WHERE a.id < 700",
        "id:int,s:struct<a:int>,l:array<struct<p:int>>",
    ),
    (
        "SELECT /*+ MERGE(a) */ a.l.p, b.l.q FROM t a FULL JOIN t b ON a.id = b.id + 8990 WHERE a.id > 8980",
        "id:int,l:array<struct<p:int>>",
    ),
    (
        "SELECT s.b, l.p, (lag(l) OVER (ORDER BY id)).p FROM t WHERE id < 50",
        "id:int,s:struct<b:string>,l:array<struct<p:int>>",
    ),
    (
        "SELECT s.b, l.q FROM (SELECT * FROM t ORDER BY s.a DESC LIMIT 20)",
        "s:struct<a:int,b:string>,l:array<struct<q:string>>",
    ),
    (
        "SELECT max(x.b), max(y.q) FROM (SELECT s x, l y FROM t UNION ALL SELECT NULL, NULL UNION ALL SELECT s, l FROM t)",
        "s:struct<b:string>,l:array<struct<q:string>>",
    ),
    ("SELECT l.p FROM (SELECT l FROM t WHERE id < 90 EXCEPT SELECT l FROM t WHERE id < 30)", "id:int,$L"),
    ("SELECT (SELECT l FROM t WHERE id = 3).q, (SELECT s FROM t WHERE id = 3).b", "id:int,$L"),
    ("SELECT l.p FROM t a WHERE EXISTS (SELECT 1 FROM t b WHERE b.s = a.s AND b.id < 30)", "$S,l:array<struct<p:int>>"),
    (
        "SELECT s.b, max(l.p), count(DISTINCT l.q), count(DISTINCT s.on) FROM t GROUP BY ROLLUP (s.b)",
        "s:struct<b:string,on:boolean>,l:array<struct<p:int,q:string>>",
    ),
    (
        "WITH c AS (SELECT id, l FROM t WHERE rand() < 2 AND id < 50) SELECT a.l.p, b.l.q FROM c a JOIN c b USING (id)",
        "id:int,l:array<struct<p:int,q:string>>",
    ),
];

/// It cannot be cut into fragments.
const RECURSIVE: &str = "
    WITH RECURSIVE r (n, l) AS (SELECT 0, l FROM t WHERE id = 7 UNION ALL SELECT n + get(l, 0).p, l FROM r WHERE n < 20)
    SELECT n, l.q FROM r";

fn batches() -> Vec<RecordBatch> {
    BackEnd::Interpreted.session().sql(ROWS).and_then(|frame| frame.rows()?.to_arrow()).unwrap()
}

fn sorted(rows: firesteel::Result<firesteel::Rows>, sql: &str) -> Vec<Vec<String>> {
    let mut rows = rows.unwrap_or_else(|error| panic!("{error}\nin {sql}")).to_text();
    rows.sort();
    rows
}

fn answer(session: &Session, sql: &str) -> Vec<Vec<String>> {
    sorted(session.sql(sql).and_then(|frame| frame.rows()), sql)
}

type Answer = Vec<Vec<String>>;

/// Each query, and its answer when nothing is pruned.
fn answers() -> &'static [(&'static str, Answer)] {
    static ANSWERS: std::sync::OnceLock<Vec<(&str, Answer)>> = std::sync::OnceLock::new();
    ANSWERS.get_or_init(|| {
        let session = BackEnd::Interpreted.session();
        session.set(EXCLUDED_RULES, "SchemaPruning,NestedColumnAliasing,SimplifyExtractValueOps").unwrap();
        run(&session, &format!("CREATE TABLE t AS {ROWS}"));
        let queries = QUERIES.iter().map(|(sql, _)| *sql).chain([RECURSIVE]);
        queries.map(|sql| (sql, answer(&session, sql))).collect()
    })
}

fn check_answers(back_ends: &[BackEnd], make_table: impl Fn(&Session)) {
    for back_end in back_ends {
        let session = back_end.session();
        make_table(&session);
        for (sql, expected) in answers() {
            assert!(answer(&session, sql) == *expected, "{back_end:?} differs on {sql}");
        }
    }
}

fn write(path: &Path, batches: &[RecordBatch], properties: WriterPropertiesBuilder) {
    let mut writer =
        ArrowWriter::try_new(File::create(path).unwrap(), batches[0].schema(), Some(properties.build())).unwrap();
    batches.iter().for_each(|batch| writer.write(batch).unwrap());
    writer.close().unwrap();
}

fn view(session: &Session, path: &Path, columns: &str) {
    run(
        session,
        &format!("CREATE OR REPLACE TEMPORARY VIEW t {columns} USING parquet OPTIONS (path '{}')", path.display()),
    );
}

/// A session in which `t` is a Parquet file of [`ROWS`], in row groups of a thousand.
fn over_parquet() -> (tempfile::TempDir, Session) {
    let (folder, session) = (tempfile::tempdir().unwrap(), BackEnd::Interpreted.session());
    write(&folder.path().join("t"), &batches(), WriterProperties::builder().set_max_row_group_row_count(Some(1000)));
    view(&session, folder.path(), "");
    (folder, session)
}

#[test]
fn a_memory_table_gives_the_same_answers() {
    check_answers(&BackEnd::BOTH, |session| drop(run(session, &format!("CREATE TABLE t AS {ROWS}"))));
}

#[test]
fn a_cached_table_gives_the_same_answers() {
    let (folder, _) = over_parquet();
    check_answers(&BackEnd::BOTH, |session| {
        view(session, folder.path(), "");
        run(session, "CACHE TABLE t");
    });
}

#[test]
fn a_cache_keeps_long_strings_after_their_file_has_gone() {
    let (folder, session) = (tempfile::tempdir().unwrap(), BackEnd::Compiled.session());
    let rows = session.sql("SELECT lpad(id, 40, '.') AS text, array(rpad(id, 40, '.')) AS texts FROM range(70000)");
    let batches = rows.and_then(|frame| frame.rows()?.to_arrow()).unwrap();
    write(&folder.path().join("t"), &batches, WriterProperties::builder().set_compression(Compression::SNAPPY));
    view(&session, folder.path(), "");
    run(&session, "CACHE TABLE t");
    drop(folder);
    let sql = "SELECT sum(bigint(ltrim('.', text))), count_if(ltrim('.', text) = rtrim('.', texts[0])) FROM t";
    assert_eq!(run(&session, sql), "2449965000, 70000");
}

#[test]
fn arrow_batches_give_the_same_answers() {
    let batches = batches();
    check_answers(&BackEnd::BOTH, |session| {
        session.register_batches("t", batches[0].schema(), batches.clone()).unwrap()
    });
}

#[test]
fn the_input_of_a_compiled_query_gives_the_same_answers() {
    let (batches, session) = (batches(), BackEnd::Interpreted.session());
    session.declare_input("t", batches[0].schema()).unwrap();
    for (sql, expected) in answers() {
        let query = session.compile(sql).unwrap();
        assert!(sorted(query.run().input("t", batches.clone()).rows(), sql) == *expected, "{sql}");
    }
}

#[test]
fn parquet_gives_the_same_answers_in_any_encoding() {
    let small = || WriterProperties::builder().set_write_batch_size(100).set_data_page_row_count_limit(700);
    let second = || small().set_writer_version(WriterVersion::PARQUET_2_0);
    let batches = batches();
    for (properties, back_end) in [
        (small().set_compression(Compression::SNAPPY).set_max_row_group_row_count(Some(2500)), BackEnd::Compiled),
        (small().set_dictionary_enabled(false), BackEnd::Interpreted),
        (small().set_dictionary_page_size_limit(500), BackEnd::Interpreted),
        // Delta encodings, which Arrow's reader decodes: for some leaves, and for all.
        (second().set_compression(Compression::SNAPPY).set_dictionary_page_size_limit(500), BackEnd::Interpreted),
        (second().set_dictionary_enabled(false), BackEnd::Interpreted),
    ] {
        let folder = tempfile::tempdir().unwrap();
        write(&folder.path().join("t"), &batches, properties);
        check_answers(&[back_end], |session| view(session, folder.path(), ""));
    }
}

#[test]
fn fragments_give_the_same_answers() {
    const TASKS: usize = 2;
    let (_folder, session) = over_parquet();
    session.set("spark.sql.autoBroadcastJoinThreshold", "-1").unwrap();
    for (sql, expected) in &answers()[..QUERIES.len()] {
        let fragments = Fragments::new(&session.sql(sql).unwrap(), TASKS as u16, 0).unwrap();
        // For each fragment, the rows that it gave each task.
        let mut given: Vec<Vec<(usize, firesteel::Rows)>> = Vec::new();
        let outline = fragments.outline();
        for (number, (is_parallel, _, sources)) in outline.iter().enumerate() {
            let mut outputs = Vec::new();
            for task in 0..if *is_parallel { TASKS } else { 1 } {
                let received = |source: &usize| {
                    let is_broadcast = outline[*source].1 == firesteel::cluster::Movement::Broadcast;
                    let own = given[*source].iter().filter(|(target, _)| is_broadcast || *target == task);
                    (*source, own.flat_map(|(_, rows)| rows.to_arrow().unwrap()).collect())
                };
                outputs.extend(fragments.run(number, task, sources.iter().map(received).collect()).unwrap());
            }
            given.push(outputs);
        }
        let mut rows: Vec<_> = given.pop().unwrap().iter().flat_map(|(_, rows)| rows.to_text()).collect();
        rows.sort();
        assert!(rows == *expected, "{sql}");
    }
}

fn plan(session: &Session, sql: &str) -> String {
    session.sql(sql).unwrap().explain(ExplainMode::Simple).unwrap()
}

#[test]
fn read_schema_shows_the_fields_that_are_used() {
    let (_folder, session) = over_parquet();
    for (sql, read) in QUERIES {
        let plan = plan(&session, sql);
        let expected = format!("ReadSchema: struct<{}>", read.replace("$S", S).replace("$L", L));
        assert!(plan.lines().any(|line| line.ends_with(&expected)), "no {expected} for {sql} in\n{plan}");
    }
}

#[test]
fn a_filter_on_a_field_skips_row_groups() {
    let (_folder, session) = over_parquet();
    let sql = "SELECT count(*), max(s.b) FROM t WHERE s.a >= 8000 AND s.b IN ('b1', 'b2')";
    assert_eq!(run(&session, sql), "343, b2");
    assert!(plan(&session, sql).contains("PushedFilters: [GreaterThanOrEqual(s.a,8000), In(s.b, [b1,b2])]"));
    assert_eq!(metrics(&session, sql).counter("row groups skipped"), 8);
}

#[test]
fn a_leaf_that_is_not_used_is_not_read() {
    let (folder, session) = over_parquet();
    let sql = "SELECT sum(s.n.x), count_if(s.n.x IS NULL), sum(aggregate(l, 0, (n, e) -> n + nvl(e.p, 0))), max(m['k'].c) FROM t";
    let expected = run(&session, sql);
    let path = folder.path().join("t");
    let metadata = ParquetMetaDataReader::new().parse_and_finish(&File::open(&path).unwrap()).unwrap();
    let mut bytes = std::fs::read(&path).unwrap();
    for chunk in metadata.row_groups().iter().flat_map(|group| group.columns()) {
        if !["x", "p", "key", "c"].contains(&chunk.column_descr().name()) {
            let (start, length) = chunk.byte_range();
            bytes[start as usize..][..length as usize].fill(0xff);
        }
    }
    std::fs::write(&path, bytes).unwrap();
    view(&session, folder.path(), "");
    assert_eq!(run(&session, sql), expected);
    assert_eq!(failure(&session, "SELECT max(l.q) FROM t"), "FAILED_READ_FILE.NO_HINT");
}

#[test]
fn files_may_lack_fields_or_hold_them_in_other_forms() {
    let (folder, session) = (tempfile::tempdir().unwrap(), BackEnd::Compiled.session());
    for (name, rows) in [
        ("a", "SELECT 1 id, named_struct('a', 1, 'b', 'x') s, array(named_struct('p', 1), NULL) l"),
        (
            "b",
            "SELECT * FROM VALUES (2, named_struct('c', 2, 'B', 'y'), array(named_struct('q', 'z'))), (3, NULL, NULL) t(id, s, l)",
        ),
        ("c", "SELECT 4 id, named_struct('c', 'text', 'a', 4L) s"),
    ] {
        let batches = session.sql(rows).and_then(|frame| frame.rows()?.to_arrow()).unwrap();
        write(&folder.path().join(name), &batches, WriterProperties::builder());
    }
    view(
        &session,
        folder.path(),
        "(id INT, s STRUCT<a: BIGINT, b: STRING, c: INT>, l ARRAY<STRUCT<p: INT, q: STRING>>)",
    );
    assert_eq!(
        run(&session, "SELECT s.a, s.b, s IS NULL, l.q, size(l) FROM t ORDER BY id"),
        "1, x, false, [null,null], 2; NULL, y, false, [\"z\"], 1; NULL, NULL, true, NULL, NULL; 4, NULL, false, NULL, NULL"
    );
    assert_eq!(run(&session, "SELECT id FROM t WHERE s.a IS NULL ORDER BY id"), "2; 3");
    assert_eq!(failure(&session, "SELECT s.c FROM t"), "FAILED_READ_FILE.PARQUET_COLUMN_DATA_TYPE_MISMATCH");
}

#[test]
fn the_older_forms_of_a_list_are_read() {
    let schema = "message m {
        repeated int32 bare;
        optional group two (LIST) { repeated int32 array; }
        required group pairs (LIST) { repeated group pair { required int32 a; optional int32 b; } }
    }";
    let leaves: [(&[i32], &[i16], &[i16]); 4] = [
        (&[1, 2, 3], &[1, 1, 0, 1], &[0, 1, 0, 0]),
        (&[4, 5], &[0, 1, 2, 2], &[0, 0, 0, 1]),
        (&[6, 7, 8], &[1, 1, 1, 0], &[0, 0, 1, 0]),
        (&[9], &[1, 2, 1, 0], &[0, 0, 1, 0]),
    ];
    let (folder, session) = (tempfile::tempdir().unwrap(), BackEnd::Compiled.session());
    let file = File::create(folder.path().join("t")).unwrap();
    let mut writer =
        SerializedFileWriter::new(file, parse_message_type(schema).unwrap().into(), Default::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    for (values, definitions, repetitions) in leaves {
        let mut column = group.next_column().unwrap().unwrap();
        column.typed::<Int32Type>().write_batch(values, Some(definitions), Some(repetitions)).unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    writer.close().unwrap();
    view(&session, folder.path(), "");
    assert_eq!(
        run(&session, "SELECT bare, two, pairs.a, pairs.b FROM t"),
        "[1,2], NULL, [6], [null]; [], [], [7,8], [9,null]; [3], [4,5], [], []"
    );
}
