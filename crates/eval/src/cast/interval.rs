//! Casts of ANSI intervals. As a number, an interval counts its last field.

use firesteel_types::datetime::MICROS_PER_SECOND;
use firesteel_types::{DataType, Datum, Result, pow10};

use super::Conversion;
use crate::rounded_ratio;

/// The months or microseconds in the type's last field.
fn last_unit(data_type: &DataType) -> i64 {
    match data_type {
        DataType::YearMonthInterval(_, last) | DataType::DayTimeInterval(_, last) => last.unit(),
        _ => 1,
    }
}

pub fn between<'a>(cast: &Conversion, value: Datum<'a>, _: &'a mut Vec<u8>) -> Result<Datum<'a>> {
    Ok(match last_unit(&cast.to) {
        MICROS_PER_SECOND => value,
        unit => Datum::Int(value.i64() - value.i64() % unit),
    })
}

pub fn to_number<'a>(cast: &Conversion, value: Datum<'a>, _: &'a mut Vec<u8>) -> Result<Datum<'a>> {
    match (&cast.to, last_unit(&cast.from)) {
        (DataType::Decimal(..), MICROS_PER_SECOND) => cast.to_decimal(value.i128(), 6, value),
        (DataType::Decimal(..), unit) => cast.to_decimal((value.i64() / unit).into(), 0, value),
        (_, unit) => cast.to_integer((value.i64() / unit).into(), value),
    }
}

pub fn from_number<'a>(cast: &Conversion, value: Datum<'a>, _: &'a mut Vec<u8>) -> Result<Datum<'a>> {
    match rounded_ratio(value.i128(), last_unit(&cast.to).into(), pow10(cast.from.scale())) {
        Some(rounded) if last_unit(&cast.to) == MICROS_PER_SECOND => cast.to_integer(rounded, value),
        Some(rounded) => cast.to_integer(rounded - rounded % i128::from(last_unit(&cast.to)), value),
        None => cast.overflow(value),
    }
}
