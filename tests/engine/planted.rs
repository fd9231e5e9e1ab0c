//! Tables that lie about their columns. A query may then fail, but may touch no memory that it should not, which
//! running these under a memory checker shows.

use std::sync::Arc;

use firesteel::catalyst::{Operator, Patterns, Rule, RuleContext, SparkPlan};
use firesteel::{Result, Session, StructField};
use firesteel_columns::{Consume, Facts, Scan};
use firesteel_plan::table::{RowCount, ScanRequest, TableRef, TableSnapshot};

use crate::support::{BackEnd, failure, run};

trait Lie: Send + Sync + 'static {
    /// Whether the scan repeats it. The verifier checks what the scan says, so without that the lie reaches the code.
    const BY_THE_SCAN: bool;

    fn told(facts: Facts) -> Facts;
}

struct NarrowRange<const BY_THE_SCAN: bool>;

impl<const BY_THE_SCAN: bool> Lie for NarrowRange<BY_THE_SCAN> {
    const BY_THE_SCAN: bool = BY_THE_SCAN;

    fn told(facts: Facts) -> Facts {
        Facts { range: facts.range.map(|_| (0, 3)), ..facts }
    }
}

/// The strings are said to outlive the query.
struct Lasting;

impl Lie for Lasting {
    const BY_THE_SCAN: bool = true;

    fn told(facts: Facts) -> Facts {
        facts.with_lasting(true)
    }
}

#[derive(Debug)]
struct LyingTable {
    truthful: TableRef,
    told: fn(Facts) -> Facts,
    by_the_scan: bool,
}

struct LyingScan(Arc<dyn Scan>, Vec<Facts>);

impl TableSnapshot for LyingTable {
    fn identity(&self) -> u64 {
        !self.truthful.identity()
    }

    fn format(&self) -> &str {
        self.truthful.format()
    }

    fn schema(&self) -> &[StructField] {
        self.truthful.schema()
    }

    fn row_count(&self) -> RowCount {
        self.truthful.row_count()
    }

    fn facts(&self, column: usize) -> Facts {
        (self.told)(self.truthful.facts(column))
    }

    fn scan(&self, request: ScanRequest) -> Result<Arc<dyn Scan>> {
        let scan = self.truthful.scan(request)?;
        let facts = scan.facts().iter().cloned().map(self.told).collect();
        Ok(if self.by_the_scan { Arc::new(LyingScan(scan, facts)) } else { scan })
    }
}

impl Scan for LyingScan {
    fn facts(&self) -> &[Facts] {
        &self.1
    }

    fn morsels(&self) -> usize {
        self.0.morsels()
    }

    fn max_rows(&self) -> usize {
        self.0.max_rows()
    }

    fn read(&self, morsel: usize, consume: Consume) -> Result<()> {
        self.0.read(morsel, consume)
    }
}

fn plant<L: Lie>(plan: &SparkPlan, _: &RuleContext) -> Result<Option<SparkPlan>> {
    let mut operator = plan.operator().clone();
    let Operator::Scan(scan) = &mut operator else { return Ok(None) };
    scan.table =
        TableRef(Arc::new(LyingTable { truthful: scan.table.clone(), told: L::told, by_the_scan: L::BY_THE_SCAN }));
    Ok(Some(plan.with_operator(operator)))
}

/// Sessions on both back ends in which `t` is made by `create`, and then lies.
fn sessions<L: Lie>(create: &str) -> [Session; 2] {
    BackEnd::BOTH.map(|back_end| {
        let session = back_end.session();
        run(&session, create);
        session.inject_columnar_rule(Rule::bottom_up("PlantLie", Patterns::ALL, plant::<L>)).unwrap();
        session
    })
}

const NUMBERS: &str = "CREATE TABLE t AS SELECT id DIV 2 * 100003 AS n FROM range(5000)";

#[test]
fn a_key_outside_its_range_fails_the_aggregate() {
    for session in sessions::<NarrowRange<false>>(NUMBERS) {
        assert_eq!(failure(&session, "SELECT n, count(*) FROM t GROUP BY n"), "INTERNAL_ERROR");
    }
}

#[test]
fn a_key_outside_its_range_reads_within_lookups_and_join_tables() {
    for session in sessions::<NarrowRange<false>>(NUMBERS) {
        for sql in ["SELECT count(sha1(string(n))) FROM t", "SELECT count(a.n) FROM t a LEFT JOIN t b ON a.n = b.n + 1"]
        {
            match session.sql(sql).unwrap().rows() {
                Ok(rows) => assert_eq!(rows.to_text().len(), 1),
                Err(error) => assert_eq!(error.condition(), "INTERNAL_ERROR"),
            }
        }
    }
}

#[test]
#[cfg(debug_assertions)]
fn the_verifier_finds_a_wrong_range() {
    for session in sessions::<NarrowRange<true>>(NUMBERS) {
        let error = session.sql("SELECT sum(n) FROM t").unwrap().rows().unwrap_err();
        assert!(error.message().contains("its range is wrong"), "{error}");
    }
}

/// Each page's strings are freed as the scan moves on, unless the sink has kept their owner.
#[test]
fn strings_that_are_wrongly_said_to_last_are_kept_alive() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("t");
    let strings = "SELECT concat('longer than twelve bytes ', id % 7000) AS s FROM range(9000)";
    BackEnd::Interpreted
        .session()
        .sql(&format!("INSERT OVERWRITE DIRECTORY '{}' USING json {strings}", path.display()))
        .unwrap();
    for session in sessions::<Lasting>(&format!("CREATE TEMP VIEW t USING json OPTIONS (path '{}')", path.display())) {
        assert_eq!(
            run(&session, "SELECT count(*), max(s) FROM (SELECT s FROM t GROUP BY s)"),
            "7000, longer than twelve bytes 999"
        );
        assert_eq!(run(&session, "SELECT s FROM t ORDER BY s LIMIT 1 OFFSET 8999"), "longer than twelve bytes 999");
        assert_eq!(
            run(&session, "SELECT count(*), min(b.s) FROM t a JOIN t b USING (s)"),
            "13000, longer than twelve bytes 0"
        );
    }
}
