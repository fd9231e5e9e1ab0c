//! Whole queries at every phase, kept in `snapshots/`.

use firesteel::catalyst::{Operator, SparkPlan, TreeNode};
use firesteel::{ExplainMode, Session};
use firesteel_tpch::{Comments, queries};

use crate::support::{BackEnd, run};

const SCALE: f64 = 0.01;

fn snapshot(name: &str, session: &Session, sql: &str) {
    let plans = session.sql(sql).unwrap().explain(ExplainMode::Extended).unwrap();
    insta::with_settings!({ snapshot_path => "../../snapshots", prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, plans);
    });
}

/// The filters, projections, joins and aggregates that no `*(n)` stage holds.
fn uncompiled(plan: &SparkPlan, in_stage: bool) -> usize {
    let (own, below) = match plan.operator() {
        Operator::WholeStageCodegen(_) => (false, true),
        Operator::InputAdapter => (false, false),
        Operator::Filter(_) | Operator::Project(_) | Operator::Join(_) | Operator::HashAggregate(_) => {
            (!in_stage, in_stage)
        }
        _ => (false, in_stage),
    };
    usize::from(own) + plan.children().iter().map(|child| uncompiled(child, below)).sum::<usize>()
}

#[test]
fn tpch() {
    let session = BackEnd::Compiled.session();
    firesteel_tpch::load(&session, SCALE, Comments::Quick).unwrap();
    for query in queries(SCALE) {
        let execution = session.sql(&query.sql).unwrap().query_execution().unwrap();
        assert_eq!(uncompiled(execution.executed_plan().unwrap(), false), 0, "{}", query.name);
        let compiled = run(&session, &query.sql);
        session.set("spark.sql.codegen.wholeStage", "false").unwrap();
        assert_eq!(compiled, run(&session, &query.sql), "the back ends differ on {}", query.name);
        session.set("spark.sql.codegen.wholeStage", "true").unwrap();
        snapshot(&format!("tpch_{}", query.name), &session, &query.sql);
    }
}

#[test]
fn sales_and_items() {
    let session = BackEnd::Compiled.session();
    run(
        &session,
        "CREATE TABLE items USING parquet AS SELECT int(id) AS i_item_id, double(id % 50) AS i_price FROM range(100);
         CREATE TABLE sales USING parquet AS
         SELECT date_add(DATE '2024-01-01', int(id % 365)) AS s_date, int(id % 100) AS s_item_id, int(id % 7) AS s_quantity
         FROM range(5000)",
    );
    let sql = "SELECT s_date, s_quantity, i_price FROM sales JOIN items ON s_item_id = i_item_id WHERE i_price < 10";
    snapshot("sales_and_items", &session, sql);
    session.set("spark.sql.autoBroadcastJoinThreshold", "-1").unwrap();
    snapshot("sales_and_items_without_broadcast", &session, sql);
}

#[test]
fn nested() {
    let (folder, session) = (tempfile::tempdir().unwrap(), BackEnd::Compiled.session());
    run(
        &session,
        &format!(
            "CREATE TABLE visits USING parquet LOCATION '{}' AS
             SELECT int(id) AS id, named_struct('os', concat('os', id % 3), 'cores', int(id % 8), 'city', 'x') AS device,
               array(named_struct('sku', int(id % 20), 'price', id / 4, 'note', 'y')) AS basket, map('plan', 'free') AS tags
             FROM range(1000);
             CREATE TABLE skus AS SELECT int(id) AS sku, named_struct('brand', concat('b', id % 2), 'size', id) AS info FROM range(20)",
            folder.path().join("visits").display()
        ),
    );
    snapshot(
        "nested_fields",
        &session,
        "SELECT device.os, count(*) FROM visits WHERE device.cores >= 4 GROUP BY device.os",
    );
    snapshot(
        "nested_explode_and_join",
        &session,
        "SELECT info.brand, sum(item.price) FROM (SELECT explode(basket) AS item FROM visits) JOIN skus ON item.sku = sku GROUP BY 1",
    );
    snapshot(
        "nested_lambdas",
        &session,
        "SELECT id, aggregate(filter(basket, i -> i.sku > 3), 0D, (sum, i) -> sum + i.price) FROM visits WHERE tags['plan'] = 'free'",
    );
}
