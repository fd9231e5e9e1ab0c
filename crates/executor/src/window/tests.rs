//! Window functions against their definitions, a row at a time.

use std::sync::Arc;

use firesteel_columns::fold::{Accumulator, Aggregator, Fold, OrderStatistic, Pick};
use firesteel_columns::{Batch, Width};
use firesteel_plan::function::{AggregateFunction, AggregateRole, AggregateState, Signature};
use firesteel_plan::{ArithmeticOp, Comparison, Frame, FrameBound, SortOrder, WindowSpec};
use firesteel_runtime::sort::{SortKey, sort};
use firesteel_types::{Conf, DataType, Datum};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

/// The partition key, the sort key and a value.
type Row = [Option<i64>; 3];

/// A fold of the rows in order: it tells any two orders apart.
#[derive(Debug, Default)]
struct Fingerprint {
    hash: i64,
    scale: i64,
}

impl Aggregator for Fingerprint {
    fn start(&self) -> Box<dyn Accumulator> {
        Box::new(Self { hash: 0, scale: 1 })
    }
}

impl Accumulator for Fingerprint {
    fn update(&mut self, arguments: &[Datum]) -> Result<()> {
        self.merge(&Value::Array(vec![Value::Int(arguments[0].i64() + 1000), Value::Int(31)]))
    }

    fn state(&self) -> Value {
        Value::Array(vec![Value::Int(self.hash), Value::Int(self.scale)])
    }

    fn merge(&mut self, state: &Value) -> Result<()> {
        let Value::Array(parts) = state else { unreachable!() };
        let [Value::Int(hash), Value::Int(scale)] = parts[..] else { unreachable!() };
        *self = Self { hash: self.hash.wrapping_mul(scale).wrapping_add(hash), scale: self.scale.wrapping_mul(scale) };
        Ok(())
    }

    fn finish(&self) -> Result<Value> {
        Ok(Value::Int(self.hash))
    }
}

#[derive(Debug)]
struct UpperMedian;

impl OrderStatistic for UpperMedian {
    fn of(&self, count: usize, at: &mut dyn FnMut(usize) -> f64) -> Value {
        if count == 0 { Value::Null } else { Value::Int(at(count / 2) as i64) }
    }
}

fn column(position: usize) -> Expr {
    Expr::bound(position, DataType::Long, true)
}

/// `fold` of the value, over the rows where it is not 3 if `filtered`.
fn aggregate(fold: Fold, filtered: bool) -> Expr {
    let signature = Signature::new("f", DataType::Long, "");
    let input =
        if matches!(fold, Fold::Ranked(_)) { column(0).cast(&DataType::Double, &Conf::default()) } else { column(0) };
    let states = vec![AggregateState { fold, inputs: vec![input], data_type: DataType::Long }];
    let function =
        AggregateFunction { signature, nullable: true, states, finish: column(0), role: AggregateRole::Plain };
    let filter = column(2).compare(Comparison::EqualNullSafe, &Expr::long(3)).negate();
    let arguments = std::iter::once(column(2)).chain(filtered.then_some(filter)).collect();
    Expr::new(ExprKind::Aggregate { function: Arc::new(function), distinct: false, filtered }, arguments)
}

/// A window. An end of its frame is an offset from the current row, or else unbounded.
#[derive(Clone, Copy, Debug)]
struct Spec {
    order: SortOrder,
    range: bool,
    ends: [Option<i64>; 2],
}

impl Spec {
    fn key(self) -> SortKey {
        SortKey { column: 1, ascending: self.order.ascending, nulls_first: self.order.nulls_first }
    }

    fn forward(self, offset: i64) -> i64 {
        if self.order.ascending { offset } else { -offset }
    }

    fn over(self, function: Expr) -> Expr {
        let mut children = vec![function, column(0), column(1).wrap(ExprKind::SortOrder(self.order))];
        let mut bound = |end: Option<i64>, unbounded| match end {
            None => unbounded,
            Some(0) => FrameBound::CurrentRow,
            Some(offset) => {
                let value =
                    column(1).arithmetic(ArithmeticOp::Add, &Expr::long(self.forward(offset)), &Conf::default());
                children.push(if self.range { value } else { Expr::int(offset.abs() as i32) });
                if offset < 0 { FrameBound::Preceding } else { FrameBound::Following }
            }
        };
        let lower = bound(self.ends[0], FrameBound::UnboundedPreceding);
        let frame =
            Some(Frame { range: self.range, lower, upper: bound(self.ends[1], FrameBound::UnboundedFollowing) });
        Expr::new(ExprKind::Window(WindowSpec { partition_keys: 1, sort_orders: 1, frame }), children)
    }

    fn compare(self, a: Option<i64>, b: Option<i64>) -> std::cmp::Ordering {
        self.key().compare(a.map_or(Datum::Null, Datum::Int), b.map_or(Datum::Null, Datum::Int))
    }

    /// The values in the frame of `partition[at]`.
    fn frame(self, partition: &[Row], at: usize) -> Vec<Option<i64>> {
        let side = |row: usize, offset: i64| match self.range {
            true => self.compare(partition[row][1], partition[at][1].map(|key| key + self.forward(offset))),
            false => (row as i64).cmp(&(at as i64 + offset)),
        };
        let [lower, upper] = self.ends;
        let inside =
            |&row: &usize| lower.is_none_or(|x| side(row, x).is_ge()) && upper.is_none_or(|x| side(row, x).is_le());
        (0..partition.len()).filter(inside).map(|row| partition[row][2]).collect()
    }
}

/// A function, and its value for one row of a partition.
type Definition = (Expr, Box<dyn Fn(&[Row], usize) -> Option<i64>>);

fn define(function: Expr, value: impl Fn(&[Row], usize) -> Option<i64> + 'static) -> Definition {
    (function, Box::new(value))
}

fn aggregates(spec: Spec, filtered: bool) -> Vec<Definition> {
    let frame = move |rows: &[Row], at| spec.frame(rows, at).into_iter().filter(move |x| !filtered || *x != Some(3));
    let hash = |hash: i64, x: Option<i64>| hash.wrapping_mul(31).wrapping_add(x.unwrap_or(0) + 1000);
    let opaque = Fold::Opaque(Arc::new(Fingerprint::default()));
    vec![
        define(aggregate(Fold::Count, filtered), move |rows, at| Some(frame(rows, at).flatten().count() as i64)),
        define(aggregate(Fold::Sum, filtered), move |rows, at| frame(rows, at).flatten().reduce(|a, b| a + b)),
        define(aggregate(Fold::Min, filtered), move |rows, at| frame(rows, at).flatten().min()),
        define(aggregate(Fold::Max, filtered), move |rows, at| frame(rows, at).flatten().max()),
        define(aggregate(Fold::Pick(Pick::First), filtered), move |rows, at| frame(rows, at).flatten().next()),
        define(aggregate(Fold::Pick(Pick::Last), filtered), move |rows, at| frame(rows, at).flatten().next_back()),
        define(aggregate(Fold::Pick(Pick::Least), filtered), move |rows, at| frame(rows, at).flatten().min()),
        define(aggregate(Fold::Ranked(Arc::new(UpperMedian)), filtered), move |rows, at| {
            let mut values: Vec<_> = frame(rows, at).flatten().collect();
            values.sort_unstable();
            values.get(values.len() / 2).copied()
        }),
        define(aggregate(opaque, filtered), move |rows, at| Some(frame(rows, at).fold(0, hash))),
    ]
}

fn window_functions(spec: Spec, ignore_nulls: bool) -> Vec<Definition> {
    use WindowFunction::*;
    let call = |function, arguments: &[Expr]| Expr::new(ExprKind::WindowFunction(function), arguments.to_vec());
    let counts = move |value: &Option<i64>| !ignore_nulls || value.is_some();
    let shift = [column(2), Expr::int(2), column(1)];
    vec![
        define(call(RowNumber, &[]), |_, at| Some(at as i64 + 1)),
        define(call(Rank, &[]), |rows, at| rows.iter().position(|row| row[1] == rows[at][1]).map(|n| n as i64 + 1)),
        define(call(DenseRank, &[]), |rows, at| Some(rows[..=at].chunk_by(|a, b| a[1] == b[1]).count() as i64)),
        define(call(NTile, &[Expr::int(7)]), |rows, at| {
            let mut buckets: Vec<_> = (0..rows.len() as i64).map(|row| row % 7 + 1).collect();
            Some(*buckets.select_nth_unstable(at).1)
        }),
        define(call(Lag { ignore_nulls }, &shift), move |rows, at| {
            rows[..at].iter().rev().map(|row| row[2]).filter(counts).nth(1).unwrap_or(rows[at][1])
        }),
        define(call(Lead { ignore_nulls }, &shift), move |rows, at| {
            rows[at + 1..].iter().map(|row| row[2]).filter(counts).nth(1).unwrap_or(rows[at][1])
        }),
        define(call(NthValue { ignore_nulls }, &shift[..2]), move |rows, at| {
            spec.frame(rows, at).into_iter().filter(counts).nth(1).flatten()
        }),
    ]
}

fn cells(column: &Vector) -> Vec<Option<i64>> {
    (0..column.len()).map(|row| (!column.is_null(row)).then(|| column.get(row).i64())).collect()
}

/// Compares every `step`th row of each partition.
fn check(rows: &[Row], spec: Spec, flag: bool, page_rows: usize, step: usize) {
    let vector = |n: usize| {
        let values: Vec<_> = rows.iter().map(|row| row[n].map_or(Value::Null, Value::Int)).collect();
        Vector::from_values(&DataType::Long, &values).with_width(if flag { Width::I32 } else { Width::I64 })
    };
    let batch = Batch::new((0..3).map(vector).collect(), rows.len());
    let workers = Workers::new(2);
    let input = BatchList { facts: batch.columns.iter().map(Facts::measure).collect(), batches: vec![batch] };
    let sorted =
        sort(&input, &[SortKey { column: 0, ..spec.key() }, spec.key()], &workers).unwrap().concat(&workers).unwrap();
    let pages = (0..rows.len()).step_by(page_rows).map(|start| sorted.slice(start, page_rows.min(rows.len() - start)));

    let definitions: Vec<_> = aggregates(spec, flag).into_iter().chain(window_functions(spec, flag)).collect();
    let functions: Vec<_> = definitions.iter().map(|(function, _)| spec.over(function.clone())).collect();
    let output = evaluate(&BatchList { batches: pages.collect(), ..input }, &functions, &[], &workers).unwrap();
    let columns: Vec<_> = (0..output.facts.len()).map(|position| cells(&output.column(position).unwrap())).collect();
    let rows: Vec<Row> = (0..rows.len()).map(|row| [0, 1, 2].map(|n| columns[n][row])).collect();
    let mut start = 0;
    for partition in rows.chunk_by(|a, b| a[0] == b[0]) {
        for (number, ((_, definition), results)) in definitions.iter().zip(&columns[3..]).enumerate() {
            for at in (0..partition.len()).step_by(step) {
                assert_eq!(results[start + at], definition(partition, at), "function {number}, row {at}, {spec:?}");
            }
        }
        start += partition.len();
    }
}

#[test]
fn a_partition_may_span_many_stretches() {
    let rows: Vec<Row> =
        (0..30_000).map(|n| [Some(n / 27_000), Some(n / 3), (n % 5 > 0).then_some(n * n % 1009)]).collect();
    for (range, ends) in [(true, [None, Some(0)]), (false, [Some(-9000), Some(20)]), (false, [Some(1), None])] {
        check(&rows, Spec { order: SortOrder::ASCENDING, range, ends }, range, 20_000, 4096);
    }
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn functions_follow_their_definitions(
        rows in prop::collection::vec([0..2, 0..25, -5..9_i64].map(|values| prop::option::weighted(0.85, values)), 0..160),
        ends in [(); 2].map(|()| prop::option::weighted(0.75, prop_oneof![-2..3_i64, -50..50_i64])),
        [range, ascending, nulls_first, flag] in any::<[bool; 4]>(),
        page_rows in 1..100_usize,
    ) {
        check(&rows, Spec { order: SortOrder { ascending, nulls_first }, range, ends }, flag, page_rows, 1);
    }
}
