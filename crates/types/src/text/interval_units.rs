//! Intervals written with the names of their units, such as `1 day -2 hours`.

use std::fmt::{self, Display};

use super::interval::interval_type;
use super::{Cursor, DecimalText, fraction, trim};
use crate::IntervalField::{self, *};
use crate::datetime::{MICROS_PER_DAY, MICROS_PER_HOUR, MICROS_PER_MINUTE, MICROS_PER_SECOND};
use crate::{CalendarInterval, DataType, Error, Result, Value, bail};

/// Each unit's name, the field that it counts towards, and its months, days or microseconds.
const UNITS: [(&str, IntervalField, i64); 9] = [
    ("year", Year, 12),
    ("month", Month, 1),
    ("week", Day, 7),
    ("day", Day, 1),
    ("hour", Hour, MICROS_PER_HOUR),
    ("minute", Minute, MICROS_PER_MINUTE),
    ("second", Second, MICROS_PER_SECOND),
    ("millisecond", Second, 1000),
    ("microsecond", Second, 1),
];

/// A sum of amounts of units.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MultiUnitInterval {
    /// The sum.
    pub interval: CalendarInterval,
    /// The largest field named.
    pub from: IntervalField,
    /// The smallest field named.
    pub to: IntervalField,
}

impl MultiUnitInterval {
    /// The ANSI interval that a literal with these units is.
    pub fn to_literal(self) -> Result<(Value, DataType)> {
        let Self { interval: CalendarInterval { months, days, micros }, from, to } = self;
        if from <= Month && to > Month {
            bail!("_LEGACY_ERROR_TEMP_0029", "An interval cannot have both years or months and smaller units.");
        }
        let duration = i128::from(days) * i128::from(MICROS_PER_DAY) + i128::from(micros);
        let Ok(value) = i64::try_from(if to <= Month { months.into() } else { duration }) else {
            bail!("INTERVAL_ARITHMETIC_OVERFLOW.WITHOUT_SUGGESTION", "The interval is too long.");
        };
        Ok((Value::Int(value), interval_type(from, to)))
    }
}

/// One or more amounts and units, perhaps after the word `interval`.
pub fn parse_multi_unit_interval(text: &str) -> Result<MultiUnitInterval> {
    let lower = trim(text.as_bytes()).to_ascii_lowercase();
    read_terms(Cursor(&lower)).map_err(|(subclass, problem)| {
        Error::new(format!("INVALID_INTERVAL_FORMAT.{subclass}"), format!("'{text}' is not an interval: {problem}."))
    })
}

/// A subclass of `INVALID_INTERVAL_FORMAT`, and what is wrong.
type Problem = (&'static str, &'static str);

const OVERFLOW: Problem = ("ARITHMETIC_EXCEPTION", "it is too long");

fn read_terms(mut cursor: Cursor) -> Result<MultiUnitInterval, Problem> {
    if cursor.eat_word(b"interval") && !cursor.skip_space() && !cursor.is_done() {
        return Err(("INVALID_PREFIX", "a space must follow the word interval"));
    }
    if cursor.is_done() {
        return Err(("INPUT_IS_EMPTY", "it is empty"));
    }
    let mut sum = MultiUnitInterval { interval: CalendarInterval::default(), from: Second, to: Year };
    while !cursor.is_done() {
        let (field, amount) = read_term(&mut cursor)?;
        let add = |total: i32| i32::try_from(amount).ok().and_then(|amount| total.checked_add(amount)).ok_or(OVERFLOW);
        let CalendarInterval { months, days, micros } = &mut sum.interval;
        match field {
            Year | Month => *months = add(*months)?,
            Day => *days = add(*days)?,
            _ => *micros = micros.checked_add(amount).ok_or(OVERFLOW)?,
        }
        (sum.from, sum.to) = (sum.from.min(field), sum.to.max(field));
    }
    Ok(sum)
}

fn read_term(cursor: &mut Cursor) -> Result<(IntervalField, i64), Problem> {
    let sign = if cursor.minus() { -1 } else { 1 };
    cursor.skip_space();
    let (whole, point, part) = (cursor.digits(), cursor.eat(b'.'), cursor.digits());
    let spaced = cursor.skip_space();
    match (whole.len() + part.len(), cursor.is_done()) {
        (0, true) if !point => return Err(("MISSING_NUMBER", "a number must follow the sign")),
        (0, false) if !point => return Err(("UNRECOGNIZED_NUMBER", "a number must come before each unit")),
        (_, true) => return Err(("MISSING_UNIT", "a unit must follow each number")),
        (digits, _) if digits == 0 || !spaced => return Err(("INVALID_VALUE", "a number is malformed")),
        _ if part.len() > 9 => return Err(("INVALID_PRECISION", "a number has more than nine decimals")),
        _ => {}
    }
    let word = cursor.take_while(|&byte| byte > b' ');
    cursor.skip_space();
    let singular = word.strip_suffix(b"s").unwrap_or(word);
    let unit = UNITS.iter().find(|unit| unit.0.as_bytes() == singular);
    let &(name, field, size) = unit.ok_or(("INVALID_UNIT", "it has an unknown unit"))?;
    if point && name != "second" {
        return Err(("INVALID_FRACTION", "only seconds may have a fraction"));
    }
    let count = Cursor(whole).number(0..=usize::MAX).ok_or(OVERFLOW)?;
    let amount = (sign * count).checked_mul(size).and_then(|amount| amount.checked_add(sign * fraction(part, 6)));
    Ok((field, amount.ok_or(OVERFLOW)?))
}

/// `1 years 2 days 3.5 seconds`.
impl Display for CalendarInterval {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (months, micros) = (i64::from(self.months), self.micros);
        let counts = [
            (months / 12, "years"),
            (months % 12, "months"),
            (self.days.into(), "days"),
            (micros / MICROS_PER_HOUR, "hours"),
            (micros / MICROS_PER_MINUTE % 60, "minutes"),
        ];
        let mut terms: Vec<_> = counts.iter().filter(|(n, _)| *n != 0).map(|(n, unit)| format!("{n} {unit}")).collect();
        if micros % MICROS_PER_MINUTE != 0 || terms.is_empty() {
            let seconds = DecimalText((micros % MICROS_PER_MINUTE).into(), 6).to_string();
            terms.push(format!("{} seconds", seconds.trim_end_matches('0').trim_end_matches('.')));
        }
        f.write_str(&terms.join(" "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_add_up() {
        let parsed = parse_multi_unit_interval("INTERVAL 1 Week - 2 days 10.5 seconds").unwrap();
        assert_eq!(parsed.interval.to_string(), "5 days 10.5 seconds");
        assert_eq!(parsed.to_literal().unwrap(), (Value::Int(432_010_500_000), DataType::DAY_TIME));
    }

    #[test]
    fn malformed_terms_are_named() {
        let condition = |text| parse_multi_unit_interval(text).unwrap_err().condition()[24..].to_owned();
        let conditions = ["1.5 days", "1", "1day", "1 eon"].map(condition);
        assert_eq!(conditions, ["INVALID_FRACTION", "MISSING_UNIT", "INVALID_VALUE", "INVALID_UNIT"]);
    }
}
