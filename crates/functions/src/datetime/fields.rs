//! The parts of a date.

use firesteel_types::datetime::Date;

use crate::prelude::*;

/// The year.
#[scalar("year(date: date) -> int", batch, role = Monotonic)]
#[example("year('2031-05-17')" => "2031")]
fn year(days: i32) -> i32 {
    Date::from_days(days).year
}

/// The quarter of the year, from 1 to 4.
#[scalar("quarter(date: date) -> int", batch)]
#[example("quarter('2031-05-17')" => "2")]
fn quarter(days: i32) -> i32 {
    (month(days) + 2) / 3
}

/// The month, from 1 to 12.
#[scalar("month(date: date) -> int", batch)]
#[example("month('2031-05-17')" => "5")]
fn month(days: i32) -> i32 {
    Date::from_days(days).month.into()
}

/// The day of the month.
#[scalar("day, dayofmonth(date: date) -> int", batch)]
#[example("day('2031-05-17')" => "17")]
fn day(days: i32) -> i32 {
    Date::from_days(days).day.into()
}

/// One field of a date.
#[function("extract(field: string, source: any)")]
#[example("extract(YEAR FROM DATE '2031-05-17')" => "2031")]
fn extract(call: &Bound) -> Result<Expr> {
    let field = call.constant(0)?.as_str().unwrap_or_default().to_ascii_lowercase();
    if !["year", "quarter", "month", "day"].contains(&&*field) {
        return Err(Error::unsupported(format_args!("extracting the field `{field}`")));
    }
    let text = format!("extract({} FROM {})", call[0].pretty_sql(), call[1].pretty_sql());
    call.replaced_as(text, call.invoke(&field, &call.arguments[1..])?)
}
