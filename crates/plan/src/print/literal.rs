//! Constants as text.

use firesteel_types::{DataType, Value};
use itertools::Itertools;
use jiff::tz::TimeZone;

/// A constant as a plan shows it.
pub(super) fn in_plan(value: &Value, data_type: &DataType, zone: &TimeZone) -> String {
    match (value, data_type) {
        (Value::Null, _) => "null".to_owned(),
        (Value::Bytes(bytes), DataType::Binary) => format!("0x{}", hex(bytes)),
        _ => text(value, data_type, zone),
    }
}

/// A constant as part of a generated column name.
pub(super) fn in_name(value: &Value, data_type: &DataType, zone: &TimeZone) -> String {
    let typed = |keyword: &str| format!("{keyword} '{}'", text(value, data_type, zone));
    match (value, data_type) {
        (Value::Null, _) => "NULL".to_owned(),
        (Value::Bytes(bytes), DataType::Binary) => format!("X'{}'", hex(bytes)),
        (_, DataType::Date) => typed("DATE"),
        (_, DataType::Timestamp) => typed("TIMESTAMP"),
        (_, DataType::TimestampNtz) => typed("TIMESTAMP_NTZ"),
        (_, DataType::Time(_)) => typed("TIME"),
        (_, DataType::CalendarInterval) => typed("INTERVAL"),
        _ => text(value, data_type, zone),
    }
}

fn hex(bytes: &[u8]) -> String {
    format!("{:02X}", bytes.iter().format(""))
}

fn text(value: &Value, _: &DataType, _: &TimeZone) -> String {
    match value {
        Value::Boolean(value) => value.to_string(),
        Value::Int(value) => value.to_string(),
        Value::Bytes(bytes) => String::from_utf8_lossy(bytes).into_owned(),
        other => format!("{other:?}"),
    }
}
