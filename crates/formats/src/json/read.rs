//! From JSON values to Spark's.

use firesteel_types::text::{parse_ansi_interval, parse_decimal, parse_double, parse_float, parse_integer};
use firesteel_types::{Conf, DataType, Result, StructField, Value, datetime, text};

use super::parser::is_non_numeric;
use super::{Kind, Node, Syntax};
use crate::{Options, TemporalFormats, base64};

pub struct JsonReader {
    pub syntax: Syntax,
    /// A value that is read as a string keeps its own spelling, as it does in Spark's files but not in its functions.
    pub exact_strings: bool,
    temporal: TemporalFormats,
}

impl JsonReader {
    pub fn new(options: &Options, conf: &Conf) -> Result<Self> {
        Ok(Self {
            syntax: Syntax::new(options)?,
            exact_strings: false,
            temporal: TemporalFormats::for_reading(options, conf)?,
        })
    }

    /// `node` as a value of `data_type`, or `None` if it is not one.
    /// A field that does not suit its type is NULL instead, and sets `malformed`.
    pub fn value(&self, node: Node, data_type: &DataType, malformed: &mut bool) -> Option<Value> {
        Some(match (node.kind(), data_type) {
            (Kind::Null, _) => Value::Null,
            (Kind::String, _) => self.string(&node.string(), data_type)?,
            (_, DataType::String) if self.exact_strings => Value::Bytes(node.source().into()),
            (_, DataType::String) => {
                let mut text = Vec::new();
                node.write(&mut text);
                Value::Bytes(text.into())
            }
            (Kind::Boolean(value), DataType::Boolean) => Value::Boolean(value),
            (Kind::Integer, _) if data_type.is_integral() => integer(parse_integer(node.source())?, data_type)?,
            (Kind::Integer, DataType::Timestamp) => {
                Value::Int(parse_integer(node.source())?.wrapping_mul(datetime::MICROS_PER_SECOND))
            }
            (Kind::Integer | Kind::Float, _) => fractional(node.source(), data_type)?,
            (Kind::Array, DataType::Array(element)) => {
                Value::Array(node.elements().map(|item| self.value(item, element, malformed)).collect::<Option<_>>()?)
            }
            (Kind::Object, DataType::Map(_, values)) => Value::Map(
                node.fields()
                    .map(|(key, item)| Some((Value::Bytes((*key).into()), self.value(item, values, malformed)?)))
                    .collect::<Option<_>>()?,
            ),
            (Kind::Object, DataType::Struct(fields)) => Value::Struct(self.record(node, fields, malformed)),
            _ => return None,
        })
    }

    /// The `fields` of an object. The last of two equal keys wins.
    pub fn record(&self, object: Node, fields: &[StructField], malformed: &mut bool) -> Vec<Value> {
        let mut values = vec![Value::Null; fields.len()];
        // Keys mostly come in the order of the fields, so the search starts after the last match.
        let mut next = 0;
        for (key, node) in object.fields() {
            if let Some(position) = (next..fields.len()).chain(0..next).find(|&at| fields[at].name.as_bytes() == &*key)
            {
                match self.value(node, &fields[position].data_type, malformed) {
                    Some(value) => values[position] = value,
                    None => *malformed = true,
                }
                next = position + 1;
            }
        }
        values
    }

    fn string(&self, text: &[u8], data_type: &DataType) -> Option<Value> {
        Some(match *data_type {
            DataType::String => Value::Bytes(text.into()),
            DataType::Binary => Value::Bytes(base64::decode(text)?.into()),
            DataType::Float | DataType::Double if self.syntax.non_numeric_numbers && is_non_numeric(text) => {
                fractional(text, data_type)?
            }
            DataType::Decimal(..) => return crate::csv::grouped_decimal(text, data_type),
            DataType::YearMonthInterval(from, to) | DataType::DayTimeInterval(from, to) => {
                Value::Int(parse_ansi_interval(text, from, to).ok()?)
            }
            DataType::CalendarInterval => {
                Value::Interval(text::parse_multi_unit_interval(std::str::from_utf8(text).ok()?).ok()?.interval)
            }
            _ => Value::Int(self.temporal.parse(text, data_type)?),
        })
    }
}

fn integer(value: i64, data_type: &DataType) -> Option<Value> {
    // Jackson also takes a byte that is written without a sign.
    if *data_type == DataType::Byte && (128..256).contains(&value) {
        return Some(Value::Int(value - 256));
    }
    data_type.bounds().filter(|&(low, high)| (low..=high).contains(&value.into())).map(|_| Value::Int(value))
}

fn fractional(text: &[u8], data_type: &DataType) -> Option<Value> {
    match *data_type {
        DataType::Float => parse_float(text).map(|value| Value::Float(value.into())),
        DataType::Double => parse_double(text).map(Value::Float),
        DataType::Decimal(precision, scale) => parse_decimal(text, precision, scale).map(Value::Decimal),
        _ => None,
    }
}
