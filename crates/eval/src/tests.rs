use firesteel_columns::Width;
use firesteel_plan::{Arithmetic, ArithmeticOp, Comparison, EvalMode, TreeNode, UnaryOp, and, or};
use firesteel_types::{Conf, pow10};
use jiff::tz::TimeZone;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;

fn arithmetic(op: ArithmeticOp, mode: EvalMode, left: Expr, right: Expr) -> Expr {
    Expr::new(ExprKind::Arithmetic(Arithmetic { op, mode, allow_precision_loss: true }), vec![left, right])
}

fn longs(values: &[Option<i64>]) -> Vector {
    let values: Vec<_> = values.iter().map(|value| value.map_or(Value::Null, Value::Int)).collect();
    Vector::from_values(&DataType::Long, &values)
}

fn run(expr: &Expr, columns: &[Vector]) -> Result<Vec<Value>> {
    let result = Evaluator::new(expr)?.evaluate(&Environment { columns, rows: columns[0].len(), parameters: &[] })?;
    Ok((0..result.len()).map(|row| result.get(row).to_value(expr.data_type())).collect())
}

#[test]
fn a_guard_keeps_a_division_from_its_zeros() {
    let (x, zero) = (Expr::bound(0, DataType::Long, true), Expr::long(0));
    let quotient = Expr::long(12).arithmetic(ArithmeticOp::IntegralDivide, &x, &Conf::default());
    let large = quotient.compare(Comparison::Greater, &Expr::long(3));
    let columns = [longs(&[Some(0), Some(2), None, Some(6), Some(3)])];
    let filter =
        |condition| Evaluator::new(&condition)?.filter(&Environment { columns: &columns, rows: 5, parameters: &[] });
    assert_eq!(filter(and([x.equal(&zero).negate(), large.clone()])), Ok(vec![1, 4]));
    assert_eq!(filter(or([x.equal(&zero), large.clone()])), Ok(vec![0, 1, 4]));
    assert_eq!(filter(large).unwrap_err().condition(), "DIVIDE_BY_ZERO");
    let chosen = run(&x.equal(&zero).choose(&Expr::long(-1), &quotient), &columns).unwrap();
    assert_eq!(chosen, [Value::Int(-1), Value::Int(6), Value::Null, Value::Int(2), Value::Int(4)]);
}

#[test]
fn decimals_are_exact_beyond_128_bits() {
    let decimal = |unscaled, scale| Expr::literal(Value::Decimal(unscaled), DataType::Decimal(38, scale));
    let of = |op, left, right| fold(&arithmetic(op, EvalMode::Try, left, right)).unwrap();
    let third = decimal(pow10(38) / 3, 38);
    assert_eq!(of(ArithmeticOp::Multiply, third.clone(), third.clone()), Value::Decimal(pow10(37) / 9));
    assert_eq!(of(ArithmeticOp::Divide, decimal(2, 0), third), Value::Decimal(6_000_000));
    assert_eq!(of(ArithmeticOp::Add, decimal(pow10(38) - 1, 0), decimal(1, 0)), Value::Null);
}

#[test]
fn like_counts_characters() {
    let like = |text, pattern| {
        let kind = ExprKind::Like { escape: '\\', ignore_case: false };
        fold(&Expr::new(kind, vec![Expr::string(text), Expr::string(pattern)]))
    };
    for (text, pattern) in [("añb", "a_b"), ("añ", "%a_"), ("xañbx", "%a_b%"), ("a%", r"a\%"), ("", "%%")] {
        assert_eq!(like(text, pattern), Ok(Value::Boolean(true)), "{pattern}");
    }
    for (text, pattern) in [("añb", "a__b"), ("aba", "ab%ba"), ("ab", r"a\_"), ("a", "")] {
        assert_eq!(like(text, pattern), Ok(Value::Boolean(false)), "{pattern}");
    }
    assert_eq!(like("a", r"a\").unwrap_err().condition(), "INVALID_FORMAT.ESC_AT_THE_END");
}

const TYPES: [DataType; 9] = {
    use DataType::*;
    [Byte, Integer, Long, Float, Double, Decimal(9, 2), Decimal(18, 0), Decimal(30, 4), Decimal(38, 10)]
};

/// Four rows near the type's edges, in the narrowest width, with numbers under the NULLs.
fn column(data_type: &DataType) -> BoxedStrategy<Vector> {
    let nulls = prop::collection::vec(prop::bool::weighted(0.2).prop_map(u8::from), 4);
    let Some((low, high)) = data_type.bounds() else {
        let values = prop::collection::vec(select(vec![0.0, -0.0, 1.5, -3.0, f64::NAN, f64::INFINITY]), 4);
        return (values, nulls).prop_map(|(values, nulls)| Vector::new(values, Some(nulls.into()))).boxed();
    };
    let value = prop_oneof![8 => -9i128..9, 1 => select(vec![low, high, high / 100, low / 2])];
    let narrowed = |(values, nulls): (Vec<i128>, Vec<u8>)| {
        let column = Vector::new(values, None);
        column.with_width(column.range().map_or(Width::I8, Width::of_range)).with_nulls(Some(nulls.into()))
    };
    (prop::collection::vec(value, 4), nulls).prop_map(narrowed).boxed()
}

fn operators(left: &Expr, right: &Expr, mode: EvalMode) -> Vec<Expr> {
    use {ArithmeticOp::*, Comparison::*};
    let binary = [Add, Subtract, Multiply, Divide, IntegralDivide, Remainder, Pmod, BitwiseXor];
    let mut all: Vec<_> = binary.map(|op| arithmetic(op, mode, left.clone(), right.clone())).into();
    all.extend([Equal, EqualNullSafe, Less, LessOrEqual, Greater, GreaterOrEqual].map(|op| left.compare(op, right)));
    all.extend(TYPES.map(|to| left.wrap(ExprKind::Cast(Cast { to, mode, zone: TimeZone::UTC, explicit: true }))));
    all.extend([UnaryOp::Minus, UnaryOp::Abs].map(|op| left.wrap(ExprKind::Unary(op, mode))));
    all.push(Expr::new(ExprKind::In, vec![left.clone(), right.clone()]));
    all.retain(Expr::is_resolved);
    all
}

fn row_by_row(expr: &Expr, columns: &[Vector]) -> Result<Vec<Value>> {
    let NodeKernel { kernel, strict } = super::kernel(expr)?;
    let arguments = &columns[..expr.children().len()];
    let result = kernel.call_batch(arguments, columns[0].len(), strict, expr.data_type())?;
    Ok((0..result.len()).map(|row| result.get(row).to_value(expr.data_type())).collect())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn typed_loops_agree_with_kernels(
        (data_type, left, right) in select(&TYPES).prop_flat_map(|t| (Just(t.clone()), column(&t), column(&t))),
        mode in select(vec![EvalMode::Ansi, EvalMode::Legacy, EvalMode::Try]),
        constant: bool,
    ) {
        let first = right.get(0).to_value(&data_type);
        let operand = |position| Expr::bound(position, data_type.clone(), true);
        let second = if constant { Expr::literal(first, data_type.clone()) } else { operand(1) };
        let columns = [left, if constant { right.take(&[0; 4]) } else { right }];
        let normalized = |values: Vec<Value>| values.iter().map(Value::normalized).collect::<Vec<_>>();
        for expr in operators(&operand(0), &second, mode) {
            let (batch, rows) = (run(&expr, &columns).map(normalized), row_by_row(&expr, &columns).map(normalized));
            prop_assert_eq!(batch, rows, "{:?}", expr);
        }
    }
}
