//! `time_bucket`.

use firesteel_types::coercion::is_ansi_interval;
use firesteel_types::datetime::{self, MICROS_PER_DAY};

use super::timestamps::{plus_day_time, plus_months, whole_months};
use super::{timestamp_overflow, zone_of};
use crate::prelude::*;

#[kernel]
fn bucket_start(size: i64, instant: i64, origin: i64, context: &Context) -> Result<i64> {
    let zone = zone_of(&context.result, context);
    let (distance, plus): (_, fn(_, _, _) -> _) = match context.types[0] {
        DataType::YearMonthInterval(..) => {
            (Some(whole_months(datetime::to_local(origin, zone), datetime::to_local(instant, zone))), plus_months)
        }
        _ if size < MICROS_PER_DAY => {
            (instant.checked_sub(origin), |origin: i64, micros, _| origin.checked_add(micros))
        }
        _ => (instant.checked_sub(origin), plus_day_time),
    };
    // Short months and changes of offset can put the estimate a bucket out, either way.
    let estimate = distance.and_then(|distance| distance.checked_div_euclid(size)).ok_or_else(timestamp_overflow)?;
    let mut starts = [1, 0, -1, -2]
        .into_iter()
        .filter_map(|step| plus(origin, estimate.checked_add(step)?.checked_mul(size)?, zone));
    starts.find(|&start| start <= instant).ok_or_else(timestamp_overflow)
}

/// The start of the bucket that holds `timestamp`, among buckets of a constant `size` that are aligned to a constant
/// `origin`: by default, midnight on 1970-01-01.
#[function("time_bucket(size: any, timestamp: exact any_timestamp, origin?: exact any_timestamp)")]
#[example("time_bucket(INTERVAL 20 MINUTES, TIMESTAMP '2031-05-17 21:39:09')" => "2031-05-17 21:20:00")]
fn time_bucket(call: &Bound) -> Result<Expr> {
    let result = call[1].data_type();
    let size = match call[0].data_type() {
        DataType::Null => call.cast(0, &DataType::DAY_TIME),
        interval if is_ansi_interval(interval) => call[0].clone(),
        _ => return Err(call.unexpected(0, "a year-month or day-time interval")),
    };
    if matches!(call.constant(0)?, Value::Int(..=0)) {
        return Err(call.mismatch("VALUE_OUT_OF_RANGE", "the size of a bucket must be positive"));
    }
    let origin = match call.arguments.get(2) {
        Some(origin) if origin.data_type() != result && !call.constant(2)?.is_null() => {
            return Err(call.unexpected(2, result));
        }
        Some(_) => Expr::literal(call.constant(2)?, result.clone()),
        None => Expr::literal(Value::Int(0), DataType::TimestampNtz).cast(result, call.conf),
    };
    let origin = Expr::literal(firesteel_eval::fold(&origin)?, result.clone());
    call.kernel(&BUCKET_START, result.clone()).arguments([size, call[1].clone(), origin]).build()
}
