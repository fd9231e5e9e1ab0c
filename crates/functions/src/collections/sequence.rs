//! `sequence`: numbers, dates or timestamps at even steps.

use firesteel_plan::function::ScalarRole;
use firesteel_types::CalendarInterval;
use firesteel_types::coercion::{self, is_datetime};
use firesteel_types::datetime::{self, MICROS_PER_DAY};
use jiff::tz::TimeZone;

use super::checked_length;
use crate::prelude::*;

/// How many values there are from `start` to `stop`.
fn length(start: i128, stop: i128, step: i128) -> Result<usize> {
    match stop - start {
        0 => Ok(1),
        distance if distance.signum() == step.signum() => checked_length(distance / step + 1),
        _ => bail!("_LEGACY_ERROR_TEMP_3243", "The step of a sequence must lead from its start to its stop."),
    }
}

fn integers(start: i64, stop: i64, step: i64) -> Result<impl Iterator<Item = i64>> {
    Ok((0..length(start.into(), stop.into(), step.into())? as i64)
        .map(move |n| start.wrapping_add(n.wrapping_mul(step))))
}

fn interval(step: Datum, data_type: &DataType) -> CalendarInterval {
    match (step, data_type) {
        (Datum::Bytes(bytes), _) => CalendarInterval::from_bytes(bytes),
        (Datum::Int(months), DataType::YearMonthInterval(..)) => {
            CalendarInterval { months: months as i32, ..Default::default() }
        }
        (Datum::Int(micros), _) => {
            CalendarInterval { months: 0, days: (micros / MICROS_PER_DAY) as i32, micros: micros % MICROS_PER_DAY }
        }
        _ => CalendarInterval::default(),
    }
}

/// Each is computed from `start`, so that a short month does not shift the later ones.
fn instants(start: i64, stop: i64, step: CalendarInterval, zone: &TimeZone) -> Result<Vec<i64>> {
    let shortest =
        (i128::from(step.months) * 28 + i128::from(step.days)) * i128::from(MICROS_PER_DAY) + i128::from(step.micros);
    // A change of the clocks can make room for one more.
    let most = length(start.into(), stop.into(), shortest)? as i64 + i64::from(shortest != 0);
    let (day, time) = datetime::split(datetime::to_local(start, zone));
    let nth = |n: i64| {
        let day = i64::from(datetime::add_months(day, n * i64::from(step.months))?) + n * i64::from(step.days);
        datetime::from_local_near(datetime::midnight(day) + i128::from(time), zone, start)?
            .checked_add(step.micros.checked_mul(n)?)
    };
    Ok((0..most)
        .map_while(nth)
        .take_while(|&instant| if shortest < 0 { instant >= stop } else { instant <= stop })
        .collect())
}

fn dates(start: i64, stop: i64, step: CalendarInterval, zone: &TimeZone) -> Result<Vec<i64>> {
    match step {
        CalendarInterval { months: 0, days: 0, .. } => {
            bail!("_LEGACY_ERROR_TEMP_3242", "The step between dates must be a day or more.")
        }
        CalendarInterval { months: 0, days, micros: 0 } => Ok(integers(start, stop, days.into())?.collect()),
        _ => {
            let instant = |day| {
                datetime::from_local(datetime::midnight(day), zone)
                    .ok_or_else(|| Error::new("ARITHMETIC_OVERFLOW", "The date is out of range."))
            };
            let instants = instants(instant(start)?, instant(stop)?, step, zone)?;
            Ok(instants
                .into_iter()
                .map(|instant| datetime::split(datetime::to_local(instant, zone)).0.into())
                .collect())
        }
    }
}

/// The values from `start` to `stop`. The step is 1 or one day, up or down, unless it is given.
#[function("sequence(start: any, stop: any, step?: any)")]
#[example("sequence(3, 1), sequence(0, 9, 4)" => "[3,2,1], [0,4,8]")]
#[example("sequence(DATE '2031-01-31', DATE '2031-03-31', INTERVAL 1 MONTH)" => "[2031-01-31,2031-02-28,2031-03-31]")]
fn sequence(call: &Bound) -> Result<Expr> {
    let is_interval =
        |step: &Expr| coercion::is_ansi_interval(step.data_type()) || *step.data_type() == DataType::CalendarInterval;
    let (values, step) =
        call.arguments.split_at(call.arguments.len() - usize::from(call.arguments.get(2).is_some_and(is_interval)));
    let arguments = [&call.unified(values)?, step].concat();
    let (element, step_type) =
        (arguments[0].data_type().clone(), step.first().map_or(DataType::Null, |x| x.data_type().clone()));
    if !(if element.is_integral() { step.is_empty() } else { is_datetime(&element) && values.len() == 2 }) {
        return Err(call.mismatch(
            "SEQUENCE_WRONG_INPUT_TYPES",
            "the arguments must be integers, or two dates or timestamps and an interval",
        ));
    }
    let zone = if element == DataType::TimestampNtz { TimeZone::UTC } else { call.conf.time_zone().clone() };
    let result = DataType::array(element.clone());
    let role = if element.is_integral() { ScalarRole::Sequence } else { ScalarRole::Plain };
    let sequence = call.builder(result, move |values, _, results| {
        let (start, stop, step) = (values[0].i64(), values[1].i64(), values.get(2));
        let direction = if start <= stop { 1 } else { -1 };
        let daily = CalendarInterval { days: direction, ..Default::default() };
        let period = || step.map_or(daily, |step| interval(*step, &step_type));
        match element {
            DataType::Date => results.push_items(dates(start, stop, period(), &zone)?.into_iter().map(Datum::Int)),
            DataType::Timestamp | DataType::TimestampNtz => {
                results.push_items(instants(start, stop, period(), &zone)?.into_iter().map(Datum::Int));
            }
            _ => {
                results.push_items(integers(start, stop, step.map_or(direction.into(), |it| it.i64()))?.map(Datum::Int))
            }
        }
        Ok(())
    });
    sequence.role(role).arguments(arguments).never_null().build()
}
