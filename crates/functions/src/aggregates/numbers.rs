//! Numbers, dates and intervals as the doubles in which statistics are kept.

use firesteel_types::decimal;

use crate::prelude::*;

/// `None` for NULL.
pub(super) fn to_double(datum: Datum, data_type: &DataType) -> Option<f64> {
    match datum {
        Datum::Null => None,
        Datum::Float(value) => Some(value),
        _ if data_type.scale() == 0 => Some(datum.i128() as f64),
        _ => Some(decimal::to_f64(datum.i128(), data_type.scale())),
    }
}

/// An integer drops the fraction.
pub(super) fn from_double(value: f64, data_type: &DataType) -> Value {
    match *data_type {
        DataType::Double => Value::Float(value),
        DataType::Float => Value::Float((value as f32).into()),
        DataType::Decimal(precision, scale) => {
            decimal::from_f64(value, precision, scale).map_or(Value::Null, Value::Decimal)
        }
        _ => Value::Int(value as i64),
    }
}

/// A state that is a list of doubles.
pub(super) fn floats_state(values: impl IntoIterator<Item = f64>) -> Value {
    Value::Bytes(values.into_iter().flat_map(f64::to_le_bytes).collect::<Vec<_>>().into())
}

/// The doubles of a [`floats_state`].
pub(super) fn floats(state: &Value) -> Vec<f64> {
    let bytes = state.as_flat().map_or(&[][..], Datum::bytes);
    bytes.as_chunks().0.iter().copied().map(f64::from_le_bytes).collect()
}
