//! From Spark's values to JSON.

use firesteel_types::text::{DecimalText, cast_to_string, plan_literal};
use firesteel_types::{Conf, DataType, Result, StructField, Value};

use crate::{Options, TemporalFormats, base64, put};

/// Appends `text` in quotes.
pub fn write_string(text: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    for &byte in text {
        match byte {
            b'"' | b'\\' => out.extend([b'\\', byte]),
            b' '.. => out.push(byte),
            _ => match b"\x08\x0c\n\r\t".iter().position(|&control| control == byte) {
                Some(at) => out.extend([b'\\', b"bfnrt"[at]]),
                None => put(out, format_args!("\\u{byte:04X}")),
            },
        }
    }
    out.push(b'"');
}

pub struct JsonWriter {
    temporal: TemporalFormats,
    ignore_null_fields: bool,
    sort_keys: bool,
    pretty: bool,
}

impl JsonWriter {
    pub fn new(options: &Options, conf: &Conf) -> Result<Self> {
        let by_default =
            conf.get("spark.sql.jsonGenerator.ignoreNullFields").is_none_or(|x| x.eq_ignore_ascii_case("true"));
        Ok(Self {
            temporal: TemporalFormats::for_writing(options, conf)?,
            ignore_null_fields: options.flag("ignoreNullFields", by_default)?,
            sort_keys: options.flag("sortKeys", false)?,
            pretty: options.flag("pretty", false)?,
        })
    }

    /// Appends a value.
    pub fn value(&self, value: &Value, data_type: &DataType, out: &mut Vec<u8>) -> Result<()> {
        self.nested(value, data_type, 0, out)
    }

    /// Appends a row as an object.
    pub fn record(&self, values: &[Value], fields: &[StructField], out: &mut Vec<u8>) -> Result<()> {
        self.structure(values, fields, 0, out)
    }

    /// `depth` counts the objects around the value.
    fn nested(&self, value: &Value, data_type: &DataType, depth: usize, out: &mut Vec<u8>) -> Result<()> {
        let as_cast = || cast_to_string(value, data_type, self.temporal.zone());
        match (value, data_type) {
            (Value::Null, _) => out.extend(b"null"),
            (Value::Boolean(value), _) => put(out, value),
            (Value::Int(value), _) if data_type.is_integral() => put(out, value),
            (Value::Decimal(value), _) => put(out, format_args!("{:#}", DecimalText(*value, data_type.scale()))),
            (Value::Float(number), _) if number.is_finite() => put(out, as_cast()),
            (Value::Bytes(bytes), DataType::Binary) => {
                out.push(b'"');
                base64::encode(bytes, out);
                out.push(b'"');
            }
            (Value::Bytes(bytes), _) => write_string(String::from_utf8_lossy(bytes).as_bytes(), out),
            (Value::Array(items), DataType::Array(element)) => {
                out.push(b'[');
                for (position, item) in items.iter().enumerate() {
                    out.extend((position > 0).then_some(b',').into_iter().chain(self.pretty.then_some(b' ')));
                    self.nested(item, element, depth, out)?;
                }
                out.extend(self.pretty.then_some(b' ').into_iter().chain([b']']));
            }
            (Value::Map(entries), DataType::Map(keys, values)) => {
                let members = entries.iter().map(|(key, value)| (self.key(key, keys), value, &**values));
                self.object(members.collect(), depth, out)?;
            }
            (Value::Struct(values), DataType::Struct(fields)) => self.structure(values, fields, depth, out)?,
            _ => write_string(&self.temporal.format(value, data_type)?.unwrap_or_else(|| as_cast().into()), out),
        }
        Ok(())
    }

    /// Spark prints a key's inner form, so a date is its number of days.
    fn key(&self, key: &Value, data_type: &DataType) -> String {
        match key {
            Value::Int(number) => number.to_string(),
            _ => plan_literal(key, data_type, self.temporal.zone()),
        }
    }

    fn structure(&self, values: &[Value], fields: &[StructField], depth: usize, out: &mut Vec<u8>) -> Result<()> {
        let members = fields.iter().zip(values).filter(|(_, value)| !(self.ignore_null_fields && value.is_null()));
        self.object(members.map(|(field, value)| (&*field.name, value, &field.data_type)).collect(), depth, out)
    }

    fn object(
        &self,
        mut members: Vec<(impl AsRef<str>, &Value, &DataType)>,
        depth: usize,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        if self.sort_keys {
            members.sort_by(|a, b| a.0.as_ref().encode_utf16().cmp(b.0.as_ref().encode_utf16()));
        }
        let new_line = |out: &mut Vec<u8>, depth: usize| match self.pretty {
            true if members.is_empty() => out.push(b' '),
            true => put(out, format_args!("\n{:1$}", "", 2 * depth)),
            false => {}
        };
        out.push(b'{');
        for (position, (key, value, data_type)) in members.iter().enumerate() {
            out.extend((position > 0).then_some(b','));
            new_line(out, depth + 1);
            write_string(key.as_ref().as_bytes(), out);
            out.extend_from_slice(if self.pretty { b" : " } else { b":" });
            self.nested(value, data_type, depth + 1, out)?;
        }
        new_line(out, depth);
        out.push(b'}');
        Ok(())
    }
}
