//! Interval literals and interval types.

use firesteel_grammar::ast::{self, IntervalPart};
use firesteel_plan::ExprKind;
use firesteel_types::datetime::MICROS_PER_DAY;
use firesteel_types::{CalendarInterval, DataType, Error, IntervalField, Result, Value, bail, text};

use super::{AstBuilder, flag};

impl AstBuilder<'_> {
    pub(super) fn interval(&self, parts: &[IntervalPart]) -> Result<ExprKind> {
        if let [part @ IntervalPart { to_unit: Some(to), .. }] = parts {
            return self.unit_to_unit(part, to);
        }
        let mut written = String::new();
        for part in parts {
            if part.to_unit.is_some() {
                bail!("_LEGACY_ERROR_TEMP_0024", "An interval written with TO can have no other part.");
            }
            let value = signed_value(part);
            if value.contains(|c: char| c.is_ascii_alphabetic()) {
                bail!("_LEGACY_ERROR_TEMP_0026", "'{value}' stands before a unit, so it must be a plain number.");
            }
            written += &format!(" {value} {}", part.unit);
        }
        self.sum_of_units(text::parse_multi_unit_interval(&written)?)
    }

    pub(super) fn sum_of_units(&self, sum: text::MultiUnitInterval) -> Result<ExprKind> {
        if self.legacy_intervals() {
            return Ok(legacy(sum.interval));
        }
        sum.to_literal().map(|(value, data_type)| ExprKind::Literal(value, data_type))
    }

    fn unit_to_unit(&self, part: &IntervalPart, to: &str) -> Result<ExprKind> {
        let (from, to) = (keyword_field(&part.unit)?, keyword_field(to)?);
        let ast::ExprKind::String(written) = &part.value.kind else {
            bail!("_LEGACY_ERROR_TEMP_0027", "The value of an interval written with TO must be a string.")
        };
        let data_type = interval_type(from, Some(to))?;
        Ok(match text::parse_from_to_interval(written, from, to, part.negative)?.0 {
            Value::Int(months) if self.legacy_intervals() && to == IntervalField::Month => {
                legacy(CalendarInterval { months: months as i32, days: 0, micros: 0 })
            }
            Value::Int(micros) if self.legacy_intervals() => legacy(CalendarInterval {
                months: 0,
                days: (micros / MICROS_PER_DAY) as i32,
                micros: micros % MICROS_PER_DAY,
            }),
            value => ExprKind::Literal(value, data_type),
        })
    }

    fn legacy_intervals(&self) -> bool {
        flag(self.conf, "spark.sql.legacy.interval.enabled", false)
    }
}

/// The part's value, with the sign written before it folded in.
fn signed_value(part: &IntervalPart) -> String {
    let value = match &part.value.kind {
        ast::ExprKind::Number(value) | ast::ExprKind::String(value) => value.as_str(),
        _ => "",
    };
    match (part.negative, value.strip_prefix('-')) {
        (false, _) => value.to_owned(),
        (true, Some(positive)) => positive.to_owned(),
        (true, None) => format!("-{value}"),
    }
}

fn legacy(interval: CalendarInterval) -> ExprKind {
    ExprKind::Literal(Value::Interval(interval), DataType::CalendarInterval)
}

/// A field by its own name, as types and `TO` need: not `days` or `week`.
pub(super) fn keyword_field(word: &str) -> Result<IntervalField> {
    use IntervalField::*;
    let field =
        [Year, Month, Day, Hour, Minute, Second].into_iter().find(|field| field.to_string().eq_ignore_ascii_case(word));
    field.ok_or_else(|| Error::new("PARSE_SYNTAX_ERROR", format!("Syntax error: '{word}' is not expected here.")))
}

pub(super) fn interval_type(from: IntervalField, to: Option<IntervalField>) -> Result<DataType> {
    let last = to.unwrap_or(from);
    if to.is_some_and(|to| to <= from) || (from <= IntervalField::Month) != (last <= IntervalField::Month) {
        bail!("INVALID_INTERVAL_FORMAT.UNSUPPORTED_FROM_TO_EXPRESSION", "No interval runs from {from} to {last}.");
    }
    Ok(if last <= IntervalField::Month {
        DataType::YearMonthInterval(from, last)
    } else {
        DataType::DayTimeInterval(from, last)
    })
}
