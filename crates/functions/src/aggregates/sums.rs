//! Sums and averages. All but floats are summed exactly, so the order of the rows cannot cause an overflow.

use firesteel_columns::fold::Fold;
use firesteel_plan::function::AggregateRole;
use firesteel_plan::{Arithmetic, ArithmeticOp, EvalMode};
use firesteel_types::{MAX_PRECISION, decimal, pow10};

use crate::prelude::*;

fn total(call: &Bound) -> State {
    match call[0].data_type() {
        float if float.is_floating() => {
            State::new(Fold::Sum, Some(call.input(0).cast(&DataType::Double, call.conf)), DataType::Double)
        }
        exact => State::new(Fold::Sum, Some(call.input(0)), DataType::Decimal(MAX_PRECISION, exact.scale())),
    }
}

fn sum_type(input: &DataType) -> DataType {
    match input {
        DataType::Decimal(precision, scale) => DataType::Decimal((precision + 10).min(MAX_PRECISION), *scale),
        _ if input.is_integral() => DataType::Long,
        _ if input.is_floating() => DataType::Double,
        interval => interval.clone(),
    }
}

fn checked(call: &Bound, total: &Expr) -> Expr {
    match sum_type(call[0].data_type()) {
        DataType::Double => total.clone(),
        exact => total.wrap(ExprKind::CheckOverflow(exact, call.mode())),
    }
}

/// The sum. `try_sum` gives NULL if it overflows.
#[aggregate("sum | try_sum(value: numeric|year_month|day_time)")]
#[example(
    "sum(a) FROM VALUES (1.5), (NULL), (2.25) t(a)" => "3.75",
    "try_sum(a) FROM VALUES (9223372036854775807), (5) t(a)" => "NULL"
)]
fn sum(call: &Bound) -> Result<Expr> {
    let role = if call.is_try() { AggregateRole::Plain } else { AggregateRole::Sum };
    call.folds([total(call)], |[total]| Ok(checked(call, &total)))?.role(role).build()
}

/// The mean. `try_avg` gives NULL if the sum overflows.
#[aggregate("avg, mean | try_avg(value: numeric|year_month|day_time)")]
#[example("avg(a), avg(b) FROM VALUES (1, 1.0), (2, 1.0), (NULL, 2.0) t(a, b)" => "1.5, 1.33333")]
fn avg(call: &Bound) -> Result<Expr> {
    let finish = |[total, count]: [Expr; 2]| {
        let result = match call[0].data_type() {
            DataType::Decimal(precision, scale) => {
                DataType::Decimal((precision + 4).min(MAX_PRECISION), (scale + 4).min(MAX_PRECISION))
            }
            DataType::YearMonthInterval(..) => DataType::YEAR_MONTH,
            DataType::DayTimeInterval(..) => DataType::DAY_TIME,
            // The total is NULL when the count is zero.
            _ => {
                let [total, count] = [total, count].map(|state| state.cast(&DataType::Double, call.conf));
                let divide = Arithmetic { op: ArithmeticOp::Divide, mode: EvalMode::Try, allow_precision_loss: true };
                return Ok(Expr::new(ExprKind::Arithmetic(divide), vec![total, count]));
            }
        };
        let lenient = call.is_try() || (!call.conf.ansi() && result.is_numeric());
        call.kernel(&EXACT_MEAN, result).arguments([checked(call, &total), count]).or_null_if(lenient).build()
    };
    let role = if call.is_try() { AggregateRole::Plain } else { AggregateRole::Average };
    call.folds([total(call), State::count(call.input(0))], finish)?.role(role).build()
}

/// Of timestamps, the sum or mean of their seconds since 1970.
#[aggregate("sum | avg, mean(value: exact timestamp) -> double")]
#[example("avg(a) FROM VALUES (TIMESTAMP '1970-01-01 00:01:00Z') t(a)" => "60.0")]
fn of_seconds(call: &Bound) -> Result<Expr> {
    call.aggregate_of(call.name, &call.input(0).cast(&DataType::Double, call.conf))?.build()
}

#[kernel]
fn exact_mean(total: i128, count: i64, context: &Context) -> Result<i128> {
    let scale = context.types.first().map_or(0, DataType::scale);
    let (count, factor) = (i128::from(count.max(1)), pow10(context.result.scale() - scale));
    let rest = total % count * factor;
    let mean = (total / count).checked_mul(factor).zip(decimal::divide_half_up(rest, count));
    let mean = mean.and_then(|(whole, fraction)| whole.checked_add(fraction));
    let mean = match context.result {
        DataType::Decimal(precision, _) => mean.filter(|mean| decimal::fits(*mean, precision)),
        _ => mean,
    };
    mean.ok_or_else(|| {
        Error::new("NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION", format!("The mean does not fit {}.", context.result))
    })
}
