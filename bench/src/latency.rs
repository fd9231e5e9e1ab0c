//! One small query, run in four ways on one thread.

use std::hint::black_box;
use std::sync::Arc;
use std::time::{Duration, Instant};

use firesteel::arrow::array::{ArrayRef, AsArray, Int64Array, RecordBatch};
use firesteel::arrow::datatypes::Int64Type;
use firesteel::{Parameters, Rows, Session, Value};

use crate::Result;

const SQL: &str = "SELECT sum(price * quantity + 1) FROM orders WHERE quantity > :floor";
const FLOOR: i64 = 10;
const ROUNDS: usize = 15;
const ROUND: Duration = Duration::from_millis(20);

fn orders(rows: i64) -> Result<RecordBatch> {
    let column = |salt: i64, range| {
        Arc::new(Int64Array::from_iter_values((1..=rows).map(|row| (row * salt) % 1_000_003 % range + 1))) as ArrayRef
    };
    Ok(RecordBatch::try_from_iter([("price", column(48_271, 1000)), ("quantity", column(69_621, 50))])?)
}

/// With the overflow checks that the query has.
fn by_hand(batch: &RecordBatch, floor: i64) -> Option<i64> {
    let [prices, quantities] = [0, 1].map(|at| batch.column(at).as_primitive::<Int64Type>().values());
    let mut kept = prices.iter().zip(quantities).filter(|(_, quantity)| **quantity > floor);
    kept.try_fold(0i64, |sum, (price, quantity)| sum.checked_add(price.checked_mul(*quantity)?.checked_add(1)?))
}

fn sum(rows: Rows) -> Option<i64> {
    rows.iter().next().and_then(|row| if let Value::Int(sum) = row.value(0) { Some(sum) } else { None })
}

/// The median microseconds of each way. They take turns, so that the machine's drift falls on all alike.
fn measure<const N: usize>(ways: [&dyn Fn() -> Result<Option<i64>>; N], answer: Option<i64>) -> Result<[f64; N]> {
    let mut times = [const { Vec::new() }; N];
    for (at, way) in ways.iter().enumerate().cycle().take(N * ROUNDS) {
        let (start, mut runs) = (Instant::now(), 0.0);
        while start.elapsed() < ROUND {
            if black_box(way()?) != answer {
                return Err("The answers differ".into());
            }
            runs += 1.0;
        }
        times[at].push(start.elapsed().as_secs_f64() * 1e6 / runs);
    }
    Ok(times.map(|mut times| *times.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1))
}

pub fn run() -> Result {
    println!(
        "{:>10}{:>12}{:>12}{:>13}{:>12}   microseconds a run",
        "rows", "compiled", "ad hoc", "interpreted", "Rust loop"
    );
    for rows in [1, 100, 10_000, 1_000_000] {
        let batch = orders(rows)?;
        let [declared, default, interpreting] = [(); 3].map(|()| Session::new());
        for session in [&declared, &default, &interpreting] {
            session.set("spark.master", "local[1]")?;
            session.register_batches("orders", batch.schema(), [batch.clone()])?;
        }
        interpreting.set("spark.sql.codegen.wholeStage", "false")?;
        declared.declare_input("orders", batch.schema())?;
        let query = declared.compile(SQL)?;
        let anew =
            |session: &Session| Ok(sum(session.sql_with(SQL, &Parameters::new().named("floor", FLOOR))?.rows()?));
        let [compiled, ad_hoc, interpreted, hand] = measure(
            [
                &|| Ok(sum(query.run().input("orders", batch.clone()).param("floor", FLOOR).rows()?)),
                &|| anew(&default),
                &|| anew(&interpreting),
                &|| Ok(by_hand(black_box(&batch), black_box(FLOOR))),
            ],
            by_hand(&batch, FLOOR),
        )?;
        println!("{rows:>10}{compiled:>12.1}{ad_hoc:>12.1}{interpreted:>13.1}{hand:>12.1}");
    }
    Ok(())
}
