//! Making intervals, and scaling them.

use firesteel_eval::rounded_ratio;
use firesteel_types::datetime::{MICROS_PER_DAY, MICROS_PER_HOUR, MICROS_PER_MINUTE};
use firesteel_types::{CalendarInterval, pow10};

use super::reject;
use crate::prelude::*;

fn overflow() -> Error {
    Error::new("INTERVAL_ARITHMETIC_OVERFLOW.WITHOUT_SUGGESTION", "The result is too long for an interval.")
}

fn calendar_overflow() -> Error {
    Error::new("ARITHMETIC_OVERFLOW", "The result is too long for an interval.")
}

fn division_by_zero() -> Error {
    Error::new("INTERVAL_DIVIDED_BY_ZERO", "An interval is divided by zero. Use try_divide to get NULL instead.")
}

/// `amount`, if the call's type of interval holds it.
fn checked(amount: Option<i128>, context: &Context) -> Result<i128> {
    let holds = |amount: &i128| context.result.bounds().is_some_and(|(low, high)| (low..=high).contains(amount));
    amount.filter(holds).ok_or_else(overflow)
}

fn rounded(amount: f64) -> Option<i128> {
    amount.is_finite().then(|| amount.round() as i128)
}

#[kernel]
fn multiply(amount: i64, factor: Datum, context: &Context) -> Result<i128> {
    let product = match factor {
        Datum::Float(factor) => rounded(amount as f64 * factor),
        _ => rounded_ratio(amount.into(), factor.i128(), pow10(context.types[1].scale())),
    };
    checked(product, context)
}

#[kernel]
fn divide(amount: i64, divisor: Datum, context: &Context) -> Result<i128> {
    let quotient = match divisor {
        _ if divisor.i128() == 0 && divisor.f64() == 0.0 => return Err(division_by_zero()),
        Datum::Float(divisor) => rounded(amount as f64 / divisor),
        _ => rounded_ratio(amount.into(), pow10(context.types[1].scale()), divisor.i128()),
    };
    checked(quotient, context)
}

/// Applies `scale` to each part. A fraction of a month is dropped, and one of a day becomes time.
fn scale_parts(interval: CalendarInterval, scale: impl Fn(f64) -> f64, context: &Context) -> Result<CalendarInterval> {
    let (months, days) = (scale(interval.months.into()), scale(interval.days.into()));
    if context.ansi && [months, days].iter().any(|&part| i32::try_from(part as i64).is_err()) {
        return Err(calendar_overflow());
    }
    let micros = scale(interval.micros as f64) + MICROS_PER_DAY as f64 * (days - f64::from(days as i32));
    Ok(CalendarInterval { months: months as i32, days: days as i32, micros: (micros + 0.5).floor() as i64 })
}

#[kernel]
fn multiply_calendar(interval: CalendarInterval, factor: f64, context: &Context) -> Result<CalendarInterval> {
    scale_parts(interval, |part| part * factor, context)
}

#[kernel]
fn divide_calendar(interval: CalendarInterval, divisor: f64, context: &Context) -> Result<Option<CalendarInterval>> {
    if divisor == 0.0 {
        return reject(context, division_by_zero());
    }
    scale_parts(interval, |part| part / divisor, context).map(Some)
}

#[kernel]
fn add_intervals(a: CalendarInterval, b: CalendarInterval, context: &Context) -> Result<CalendarInterval> {
    match (a.months.overflowing_add(b.months), a.days.overflowing_add(b.days), a.micros.overflowing_add(b.micros)) {
        ((_, true), _, _) | (_, (_, true), _) | (_, _, (_, true)) if context.ansi => Err(calendar_overflow()),
        ((months, _), (days, _), (micros, _)) => Ok(CalendarInterval { months, days, micros }),
    }
}

/// The interval of so many years and months.
#[scalar("make_ym_interval(years: int = 0, months: int = 0) -> year_month")]
#[example("make_ym_interval(2, -3)" => "1-9")]
fn make_ym_interval(years: i128, months: i128, context: &Context) -> Result<i128> {
    checked(Some(years * 12 + months), context)
}

fn total_micros(hours: i64, minutes: i64, micros: i64) -> i128 {
    i128::from(hours) * i128::from(MICROS_PER_HOUR) + i128::from(minutes * MICROS_PER_MINUTE) + i128::from(micros)
}

/// The call's arguments, with zero seconds at the end if there are fewer than `count`.
fn with_seconds(call: &Bound, count: usize) -> Vec<Expr> {
    let mut arguments = call.arguments.clone();
    arguments.resize(count, Expr::literal(Value::Decimal(0), DataType::Decimal(18, 6)));
    arguments
}

#[kernel]
fn day_time_of(days: i64, hours: i64, minutes: i64, micros: i64, context: &Context) -> Result<i128> {
    checked(Some(total_micros(days * 24 + hours, minutes, micros)), context)
}

/// The interval of so many days, hours, minutes and seconds.
#[function("make_dt_interval(days: int = 0, hours: int = 0, mins: int = 0, secs?: decimal<18,6>) -> day_time")]
#[example("make_dt_interval(1, 25, 0, 0.5)" => "2 01:00:00.500000000")]
fn make_dt_interval(call: &Bound) -> Result<Expr> {
    call.kernel(&DAY_TIME_OF, DataType::DAY_TIME).arguments(with_seconds(call, 4)).build()
}

#[kernel]
fn calendar_interval_of(parts: &[Datum], context: &Context) -> Result<Option<CalendarInterval>> {
    let Some(&parts) = parts.as_array::<7>().filter(|parts| !parts.contains(&Datum::Null)) else { return Ok(None) };
    let [years, months, weeks, days, hours, minutes, micros] = parts.map(Datum::i64);
    let sum = |large: i64, size: i64, small: i64| i32::try_from(large * size).ok()?.checked_add(small as i32);
    match (sum(years, 12, months), sum(weeks, 7, days), total_micros(hours, minutes, micros).try_into()) {
        (Some(months), Some(days), Ok(micros)) => Ok(Some(CalendarInterval { months, days, micros })),
        _ => reject(context, calendar_overflow()),
    }
}

/// The legacy interval of these parts, which keeps months, days and time apart. The `try_` form gives NULL on overflow.
#[function(
    "make_interval | try_make_interval(years: int = 0, months: int = 0, weeks: int = 0, days: int = 0, hours: int = 0, \
     mins: int = 0, secs?: decimal<18,6>) -> interval"
)]
#[example("make_interval(0, 14, 1, 2, 3)" => "1 years 2 months 9 days 3 hours")]
fn make_interval(call: &Bound) -> Result<Expr> {
    let interval = call.kernel(&CALENDAR_INTERVAL_OF, DataType::CalendarInterval);
    interval.arguments(with_seconds(call, 7)).lenient_if(call.is_try()).build()
}
