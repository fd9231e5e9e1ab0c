//! Between CSV and structs.

use firesteel_formats::csv::{CsvReader, CsvWriter, Fields};
use firesteel_types::StructField;

use super::{Malformed, described, of_first, options, sample, schema};
use crate::collections::items;
use crate::prelude::*;

fn split(reader: &CsvReader, text: &[u8]) -> Fields {
    let mut fields = Fields::default();
    reader.dialect.split(text, false, &mut fields);
    fields
}

/// The struct that one CSV record holds. A field that does not suit `schema` is NULL, unless the mode is `FAILFAST`.
#[function("from_csv(csv: exact string, schema: any, options?: any)")]
#[example("from_csv('7;x', 'a INT, b INT', map('sep', ';'))" => r#"{"a":7,"b":null}"#)]
fn from_csv(call: &Bound) -> Result<Expr> {
    let (data_type, options) = (schema(call)?, options(call, 2)?);
    let DataType::Struct(fields) = data_type.clone() else {
        bail!("INVALID_SCHEMA.NON_STRUCT_TYPE", "The schema of `from_csv` must be a struct.");
    };
    if let Some(field) = fields.iter().find(|field| field.data_type.is_encoded()) {
        bail!("UNSUPPORTED_DATATYPE", "CSV cannot hold {}.", field.data_type);
    }
    let (reader, on_malformed) = (CsvReader::new(&options, call.conf)?, Malformed::new(call, &options, &fields)?);
    let fails = on_malformed.fails;
    let parse = call.closure(data_type, move |row, out| {
        let text = row[0];
        let (record, mut values) = (split(&reader, text.bytes()), vec![Value::Null; fields.len()]);
        let mut malformed = record.len() + usize::from(on_malformed.corrupt_field.is_some()) != fields.len();
        let positions = (0..fields.len()).filter(|&position| Some(position) != on_malformed.corrupt_field);
        for (column, position) in positions.enumerate() {
            match reader.text(&record, column).map(|text| reader.value(text, &fields[position].data_type)) {
                Some(Some(value)) => values[position] = value,
                Some(None) => malformed = true,
                None => {}
            }
        }
        Ok(on_malformed.apply(text.bytes(), Value::Struct(values), malformed)?.to_datum(out))
    });
    of_first(parse, call, &options).never_null().fails_if(fails).build()
}

/// A struct as one CSV record.
#[function("to_csv(value: any, options?: any)")]
#[example("to_csv(struct(1, NULL, 'a,b'))" => r#"1,,"a,b""#)]
fn to_csv(call: &Bound) -> Result<Expr> {
    let (data_type, options) = (call[0].data_type().clone(), options(call, 1)?);
    let DataType::Struct(fields) = data_type.clone() else { return Err(call.unexpected(0, "struct")) };
    let writer = CsvWriter::new(&options, call.conf)?;
    let write = call.closure(DataType::String, move |row, out| {
        let value = row[0];
        writer.record(&items(value.to_value(&data_type)), &fields, out).map(|()| Datum::Bytes(out))
    });
    of_first(write, call, &options).never_null().build()
}

/// The type of a constant CSV record, as `from_csv` takes it.
#[function("schema_of_csv(csv: any, options?: any)")]
#[example("schema_of_csv('2.5,true')" => "STRUCT<_c0: DOUBLE, _c1: BOOLEAN>")]
fn schema_of_csv(call: &Bound) -> Result<Expr> {
    let reader = CsvReader::new(&options(call, 1)?, call.conf)?;
    let record = split(&reader, &sample(call)?);
    let field = |position| {
        let data_type = reader.text(&record, position).map_or(DataType::String, |text| reader.infer(text));
        StructField::new(format!("_c{position}"), data_type, true)
    };
    described(call, &DataType::Struct((0..record.len()).map(field).collect()))
}
