//! ANSI intervals written by position, such as `1-2` and `1 02:03:04`.

use std::fmt::{self, Display};

use super::{Cursor, FractionText, fraction, magnitude, sql_type, trim};
use crate::IntervalField::{self, *};
use crate::datetime::{MICROS_PER_SECOND, NANOS_PER_MICRO};
use crate::{DataType, Error, Result, Value};

/// The fields from `from` to `to`, each with the separator before it and the value that it must stay below.
fn fields(from: IntervalField, to: IntervalField) -> impl Iterator<Item = (IntervalField, u8, u64)> {
    [(Year, 0, 0), (Month, b'-', 12), (Day, 0, 0), (Hour, b' ', 24), (Minute, b':', 60), (Second, b':', 60)]
        .into_iter()
        .filter(move |(field, ..)| (from..=to).contains(field))
}

pub(super) fn interval_type(from: IntervalField, to: IntervalField) -> DataType {
    if from <= Month { DataType::YearMonthInterval(from, to) } else { DataType::DayTimeInterval(from, to) }
}

/// The literal `INTERVAL 'text' from TO to`, which has a minus before its quote if `negated`.
pub fn parse_from_to_interval(
    text: &str,
    from: IntervalField,
    to: IntervalField,
    negated: bool,
) -> Result<(Value, DataType)> {
    if from > to || (from <= Month) != (to <= Month) {
        let message = format!("An interval cannot run from {from} to {to}.");
        return Err(Error::new("INVALID_INTERVAL_FORMAT.UNSUPPORTED_FROM_TO_EXPRESSION", message));
    }
    Ok((Value::Int(parse_signed(text.as_bytes(), from, to, negated)?), interval_type(from, to)))
}

/// Months or microseconds, from the fields alone or from a whole literal of the same type.
pub fn parse_ansi_interval(text: &[u8], from: IntervalField, to: IntervalField) -> Result<i64> {
    parse_signed(text, from, to, false)
}

fn parse_signed(text: &[u8], from: IntervalField, to: IntervalField, negated: bool) -> Result<i64> {
    let data_type = interval_type(from, to);
    let error = |subclass: &str, problem: &str| {
        let message = format!("'{}' {problem} {}.", String::from_utf8_lossy(text), sql_type(&data_type));
        Error::new(format!("INVALID_INTERVAL_FORMAT.{subclass}"), message)
    };
    let unmatched = if from <= Month { "UNMATCHED_FORMAT_STRING" } else { "UNMATCHED_FORMAT_STRING_WITH_NOTICE" };
    let lower = trim(text).to_ascii_lowercase();
    let (outer_minus, body) = unwrap_literal(&lower, &data_type).unwrap_or((false, &lower));
    let mut cursor = Cursor(body);
    let negative = cursor.minus() ^ outer_minus ^ negated;
    let size = read_fields(cursor, from, to).ok_or_else(|| error(unmatched, "does not have the form of"))?;
    (size.map(|size| if negative { -size } else { size }))
        .filter(|value| data_type.bounds().is_some_and(|(low, high)| (low..=high).contains(value)))
        .map(|value| value as i64)
        .ok_or_else(|| error("INTERVAL_PARSING", "is out of range for"))
}

/// The sign and quoted text of `interval -'text' day to hour`.
fn unwrap_literal<'a>(text: &'a [u8], data_type: &DataType) -> Option<(bool, &'a [u8])> {
    let mut cursor = Cursor(text);
    (cursor.eat_word(b"interval") && cursor.skip_space()).then_some(())?;
    let (minus, opened, body) = (cursor.minus(), cursor.eat(b'\''), cursor.take_while(|&byte| byte != b'\''));
    let closed = cursor.eat(b'\'');
    let units = data_type.to_string().split(' ').skip(1).all(|w| cursor.skip_space() && cursor.eat_word(w.as_bytes()));
    (opened && closed && units && cursor.is_done()).then_some((minus, body))
}

/// `None` for the wrong form, and `Some(None)` for a field that is too large.
fn read_fields(mut cursor: Cursor, from: IntervalField, to: IntervalField) -> Option<Option<i128>> {
    let mut total = Some(0);
    for (field, separator, limit) in fields(from, to) {
        let (separated, digits) = (field == from || cursor.eat(separator), cursor.digits());
        if !separated || digits.is_empty() || (digits.len() > 2 && field != from && field != Month) {
            return None;
        }
        let value = magnitude(digits).filter(|&value| field == from || value < limit);
        total = total.zip(value).map(|(total, value)| total + i128::from(value) * i128::from(field.unit()));
    }
    if to == Second && cursor.eat(b'.') {
        let digits = Some(cursor.digits()).filter(|digits| (1..=9).contains(&digits.len()))?;
        total = total.map(|total| total + i128::from(fraction(digits, 6)));
    }
    cursor.is_done().then_some(total)
}

/// Prints a value's fields between two bounds, such as `-1 02:03`. The alternate form always has nine decimals.
pub(super) struct FieldsText(pub i64, pub IntervalField, pub IntervalField);

impl Display for FieldsText {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self(value, from, to) = *self;
        f.write_str(if value < 0 { "-" } else { "" })?;
        let mut rest = value.unsigned_abs();
        for (field, separator, _) in fields(from, to) {
            if field != from {
                write!(f, "{}", char::from(separator))?;
            }
            let unit = field.unit().unsigned_abs();
            write!(f, "{:01$}", rest / unit, if field > Day { 2 } else { 1 })?;
            rest %= unit;
        }
        let nanos = rest as i64 % MICROS_PER_SECOND * NANOS_PER_MICRO;
        match to {
            Second if f.alternate() => write!(f, ".{nanos:09}"),
            Second => FractionText(nanos).fmt(f),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_interval_reads_back() {
        let text = FieldsText(i64::MIN, Day, Second).to_string();
        assert_eq!(text, "-106751991 04:00:54.775808");
        assert_eq!(parse_ansi_interval(text.as_bytes(), Day, Second), Ok(i64::MIN));
        assert!(parse_from_to_interval(&text, Day, Second, true).is_err());
    }

    #[test]
    fn a_whole_literal_must_name_the_same_fields() {
        assert_eq!(parse_ansi_interval(b"INTERVAL -'-1-2' YEAR  TO MONTH", Year, Month), Ok(14));
        assert!(parse_ansi_interval(b"INTERVAL '1' YEAR", Month, Month).is_err());
        assert!(parse_ansi_interval(b"1-12", Year, Month).is_err());
    }
}
