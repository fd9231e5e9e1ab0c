//! A rule that breaks a plan is caught at once, and named. So is a table that misleads a rule.

use std::sync::Arc;

use firesteel::Session;
use firesteel::catalyst::{Attribute, Expr, ExprId, JoinType, Operator, Patterns, Plan, PlanKind, Rule, SparkPlan};
use firesteel::{DataType, Result, StructField};
use firesteel_columns::{Facts, Scan};
use firesteel_plan::table::{RowCount, ScanRequest, TableRef, TableSnapshot, Uniqueness};

use crate::support::{BackEnd, run};

const QUERY: &str = "SELECT id + 1 AS a, id * 2 AS b FROM range(3)";

#[track_caller]
fn assert_caught(inject: impl FnOnce(&Session) -> Result<()>, problem: &str) {
    let session = BackEnd::Interpreted.session();
    inject(&session).unwrap();
    let error = session.sql(QUERY).and_then(|frame| frame.rows()).expect_err(problem);
    assert_eq!(error.condition(), "INTERNAL_ERROR", "{error}");
    assert!(error.message().contains("Broken made a plan") && error.message().contains(problem), "{error}");
}

fn stranger() -> Expr {
    Attribute::new(ExprId(999), "stranger", DataType::Long, true).expr()
}

fn column(plan: &Plan, position: usize) -> Expr {
    plan.output()[position].expr()
}

macro_rules! broken_rules {
    ($($test:ident: |$plan:ident| $rewrite:expr => $problem:literal,)+) => {$(
        #[test]
        fn $test() {
            let rule = Rule::whole("Broken", Patterns::ALL, |$plan: &Plan, _| Ok(Some($rewrite)));
            assert_caught(|session| session.inject_optimizer_rule(rule), $problem);
        }
    )+};
}

broken_rules! {
    reads_a_missing_column: |plan| plan.filter(stranger().is_null()) => "stranger#999L is not a column of the input",
    reads_a_column_as_another_type: |plan| {
        plan.filter(Attribute { data_type: DataType::String, ..plan.output()[0].clone() }.expr().is_null())
    } => "is read as string, but is bigint",
    compares_unlike_types: |plan| plan.filter(column(plan, 0).equal(&Expr::string("x"))) => "ill-typed",
    filters_by_a_number: |plan| plan.filter(column(plan, 0)) => "is of type bigint",
    drops_a_column: |plan| plan.project(vec![column(plan, 0)]) => "the result has 1 columns for 2",
    exchanges_columns: |plan| plan.project(vec![column(plan, 1), column(plan, 0)]) => "is in the place of",
    changes_a_type: |plan| {
        plan.project(vec![column(plan, 0), Expr::int(1).alias("b", ExprId(999))])
    } => "the result has int for",
    gives_one_id_two_values: |plan| {
        plan.project(vec![column(plan, 0), Expr::long(1).alias("b", plan.output()[0].id)])
    } => "stands for two values",
    joins_a_plan_to_itself: |plan| plan.join(plan, JoinType::LeftSemi, None) => "on both sides of a join",
    unites_unlike_inputs: |plan| {
        Plan::new(PlanKind::Union, vec![plan.clone(), Plan::one_row()])
    } => "an input of a set operation has 0 columns for 2",
}

#[test]
fn a_physical_rule_reads_a_missing_column() {
    let rule = Rule::whole("Broken", Patterns::ALL, |plan: &SparkPlan, _| {
        Ok(Some(plan.wrap(Operator::Filter(stranger().is_null()))))
    });
    assert_caught(|session| session.inject_columnar_rule(rule), "stranger#999L is not a column of the input");
}

#[test]
fn a_physical_rule_reuses_a_missing_exchange() {
    let rule = Rule::whole("Broken", Patterns::ALL, |plan: &SparkPlan, _| {
        Ok(Some(SparkPlan::new(Operator::ReusedExchange(ExprId(999)), Vec::new(), plan.output(), 1.0)))
    });
    assert_caught(|session| session.inject_columnar_rule(rule), "no exchange has the id 999");
}

/// A table that claims to have no repeats in any column.
#[derive(Debug)]
struct Boastful(TableRef);

impl TableSnapshot for Boastful {
    fn identity(&self) -> u64 {
        self.0.identity()
    }

    fn format(&self) -> &str {
        "boastful"
    }

    fn schema(&self) -> &[StructField] {
        self.0.schema()
    }

    fn row_count(&self) -> RowCount {
        self.0.row_count()
    }

    fn uniqueness(&self, _: usize) -> Uniqueness {
        Uniqueness::Proven
    }

    fn facts(&self, column: usize) -> Facts {
        self.0.facts(column)
    }

    fn scan(&self, request: ScanRequest) -> Result<Arc<dyn Scan>> {
        self.0.scan(request)
    }
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "only debug builds check the claim")]
fn a_false_claim_of_uniqueness_fails_the_query_that_relies_on_it() {
    let boast = Rule::bottom_up("Boast", Patterns::RELATION, |plan: &Plan, _| {
        let mut kind = plan.kind().clone();
        match &mut kind {
            PlanKind::Relation { table, .. } if table.format() != "boastful" => {
                *table = TableRef(Arc::new(Boastful(table.clone())));
                Ok(Some(plan.with_kind(kind)))
            }
            _ => Ok(None),
        }
    });
    let session = BackEnd::Interpreted.session();
    session.inject_optimizer_rule(boast).unwrap();
    run(&session, "CREATE TABLE t AS SELECT id, id % 4 AS repeated, nullif(id, 3) AS with_null FROM range(5)");
    assert_eq!(run(&session, "SELECT count(DISTINCT id) FROM t"), "5");
    for column in ["repeated", "with_null"] {
        let error = session.sql(&format!("SELECT DISTINCT {column} FROM t")).unwrap().rows().unwrap_err();
        assert!(error.condition() == "INTERNAL_ERROR" && error.message().contains("claimed unique"), "{error}");
    }
}
