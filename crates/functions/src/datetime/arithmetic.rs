//! Moving dates by days, months and intervals.

use firesteel_types::{IntervalField, datetime};

use crate::prelude::*;

/// The date `days` days later.
#[scalar("date_add(start: date, days: int|smallint|tinyint) -> date", batch)]
#[example("date_add('2031-12-30', 3)" => "2032-01-02")]
fn date_add(start: i32, days: i32) -> i32 {
    start.wrapping_add(days)
}

/// The date `days` days earlier.
#[scalar("date_sub(start: date, days: int|smallint|tinyint) -> date", batch)]
#[example("date_sub('2032-03-01', 1)" => "2032-02-29")]
fn date_sub(start: i32, days: i32) -> i32 {
    start.wrapping_sub(days)
}

/// The number of days from `start` to `end`.
#[scalar("datediff, date_diff(end: date, start: date) -> int", batch)]
#[example("datediff('2032-03-01', '2032-02-01')" => "29")]
fn datediff(end: i32, start: i32) -> i32 {
    end.wrapping_sub(start)
}

/// The date `months` months later, or the last day of that month if it is shorter.
#[scalar("add_months(start: date, months: int) -> date")]
#[example("add_months('2031-01-31', 1)" => "2031-02-28")]
fn add_months(start: i32, months: i32) -> Result<i32> {
    datetime::add_months(start, months.into())
        .ok_or_else(|| Error::new("ARITHMETIC_OVERFLOW", "The date is out of range."))
}

#[kernel]
fn whole_days(micros: i64) -> i64 {
    micros / datetime::MICROS_PER_DAY
}

#[kernel(batch)]
fn date_difference(end: i64, start: i64) -> Result<i64> {
    let micros = (end - start).checked_mul(datetime::MICROS_PER_DAY);
    micros.ok_or_else(|| Error::new("ARITHMETIC_OVERFLOW", "The dates are too far apart."))
}

/// What the analyzer makes of `+` and `-` on dates.
#[function("temporal+ | temporal-(left: any, right: any)", internal)]
fn add_or_subtract(call: &Bound) -> Result<Expr> {
    use DataType::*;
    let adds = call.name == "temporal+";
    let (left, right) = if adds && *call[1].data_type() == Date { (&call[1], &call[0]) } else { (&call[0], &call[1]) };
    let by_days = |days: Expr| call.invoke(if adds { "date_add" } else { "date_sub" }, &[left.clone(), days]);
    let text = format!("{} {} {}", left.pretty_sql(), if adds { '+' } else { '-' }, right.pretty_sql());
    match (left.data_type(), right.data_type()) {
        (Date, Byte | Short | Integer) => by_days(right.clone()),
        (Date, DayTimeInterval(IntervalField::Day, IntervalField::Day)) => by_days(
            call.kernel(&WHOLE_DAYS, Integer).named("extractansiintervaldays").arguments([right.clone()]).build()?,
        ),
        (Date, YearMonthInterval(..)) => {
            let minus = ExprKind::Unary(firesteel_plan::UnaryOp::Minus, call.mode());
            let months = if adds { right.clone() } else { right.wrap(minus) };
            let moved = call.kernel(&ADD_MONTHS, Date).named("dateaddyminterval").arguments([left.clone(), months]);
            call.replaced_as(text, moved.build()?)
        }
        (Date, Date) if !adds => {
            let days = DayTimeInterval(IntervalField::Day, IntervalField::Day);
            call.replaced_as(format!("({text})"), call.kernel(&DATE_DIFFERENCE, days).named("subtractdates").build()?)
        }
        (left, right) => Err(Error::unsupported(format_args!("arithmetic on {left} and {right}"))),
    }
}
