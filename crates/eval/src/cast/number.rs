//! Casts from numbers and booleans.

use firesteel_columns::Width;
use firesteel_types::{DataType, Datum, Result, decimal, pow10};

use super::Conversion;
use crate::arithmetic::{exact, wrap};
use crate::logic::boolean;

pub fn to_boolean<'a>(_: &Conversion, value: Datum<'a>, _: &'a mut Vec<u8>) -> Result<Datum<'a>> {
    Ok(boolean(value.i128() != 0 || value.f64() != 0.0))
}

pub fn to_binary<'a>(cast: &Conversion, value: Datum<'a>, out: &'a mut Vec<u8>) -> Result<Datum<'a>> {
    out.extend_from_slice(&value.i128().to_be_bytes()[16 - Width::of_type(&cast.from).bytes()..]);
    Ok(Datum::Bytes(out))
}

pub fn from_exact<'a>(cast: &Conversion, value: Datum<'a>, _: &'a mut Vec<u8>) -> Result<Datum<'a>> {
    let (unscaled, scale) = (value.i128(), cast.from.scale());
    match cast.to {
        DataType::Double if scale == 0 => Ok(Datum::Float(unscaled as f64)),
        DataType::Float if scale == 0 => Ok(Datum::Float((unscaled as f32).into())),
        DataType::Double => Ok(Datum::Float(decimal::to_f64(unscaled, scale))),
        DataType::Float => Ok(Datum::Float(decimal::to_f32(unscaled, scale).into())),
        DataType::Decimal(..) => cast.to_decimal(unscaled, scale, value),
        _ => {
            let whole = if scale == 0 { unscaled } else { unscaled / pow10(scale) };
            if cast.is_legacy() { Ok(cast.wrapped(whole)) } else { cast.to_integer(whole, value) }
        }
    }
}

pub fn from_float<'a>(cast: &Conversion, value: Datum<'a>, _: &'a mut Vec<u8>) -> Result<Datum<'a>> {
    cast.convert_float(value.f64(), value)
}

/// `number` without its fraction. As in Spark, 2^63 counts as the greatest `bigint`.
pub fn checked_long(number: f64) -> Option<i64> {
    (number.abs() <= i64::MAX as f64).then_some(number as i64)
}

/// Each takes the `original` value for its error.
impl Conversion {
    fn wrapped(&self, whole: i128) -> Datum<'static> {
        exact(self.to.bounds().map_or(whole, |(_, greatest)| wrap(whole, greatest)))
    }

    pub(super) fn to_integer(&self, whole: i128, original: Datum) -> Result<Datum<'static>> {
        if self.holds(whole) { Ok(exact(whole)) } else { self.overflow(original) }
    }

    pub(super) fn to_decimal(&self, unscaled: i128, scale: u8, original: Datum) -> Result<Datum<'static>> {
        match decimal::rescale(unscaled, scale, self.to.scale()) {
            Some(result) if self.holds(result) => Ok(exact(result)),
            _ => self.too_many_digits(original),
        }
    }

    pub(super) fn convert_float(&self, number: f64, original: Datum) -> Result<Datum<'static>> {
        match self.to {
            DataType::Double => Ok(Datum::Float(number)),
            DataType::Float => Ok(Datum::Float((number as f32).into())),
            DataType::Decimal(..) if !number.is_finite() => Ok(Datum::Null),
            DataType::Decimal(precision, scale) => match decimal::from_f64(number, precision, scale) {
                Some(result) => Ok(exact(result)),
                None => self.too_many_digits(original),
            },
            DataType::Long if self.is_legacy() => Ok(Datum::Int(number as i64)),
            _ if self.is_legacy() => Ok(self.wrapped((number as i32).into())),
            _ => match checked_long(number) {
                Some(whole) => self.to_integer(whole.into(), original),
                None => self.overflow(original),
            },
        }
    }
}
