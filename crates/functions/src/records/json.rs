//! Between JSON and values.

use firesteel_formats::ParseMode;
use firesteel_formats::json::{JsonInference, JsonReader, JsonWriter, Kind, Node, Syntax};

use super::{Malformed, described, of_first, options, sample, schema};
use crate::prelude::*;

/// What the functions that take no options allow.
pub(super) fn plain_syntax() -> Syntax {
    Syntax { single_quotes: true, control_characters: true, ..Syntax::default() }
}

/// An array of structs may also be read from one object.
fn read_root(reader: &JsonReader, root: Node, data_type: &DataType, malformed: &mut bool) -> Option<Value> {
    match (root.kind(), data_type) {
        (Kind::Object, DataType::Array(element)) if matches!(**element, DataType::Struct(_)) => {
            Some(Value::Array(vec![reader.value(root, element, malformed)?]))
        }
        _ => reader.value(root, data_type, malformed).filter(|value| !value.is_null()),
    }
}

/// The struct, array or map that `json` holds. Whatever does not suit `schema` is NULL, unless the mode is `FAILFAST`.
#[function("from_json(json: exact string, schema: any, options?: any)")]
#[example(r#"from_json('{"n": [1, 2], "d": "x"}', 'n ARRAY<INT>, d DATE')"# => r#"{"n":[1,2],"d":null}"#)]
fn from_json(call: &Bound) -> Result<Expr> {
    let (data_type, options) = (schema(call)?, options(call, 2)?);
    if data_type.exists(&|inner| matches!(inner, DataType::Map(key, _) if **key != DataType::String)) {
        return Err(call.mismatch("INVALID_JSON_MAP_KEY_TYPE", "the keys of a map must be strings"));
    }
    let (fields, nothing) = match &data_type {
        DataType::Struct(fields) => (&**fields, Value::Struct(vec![Value::Null; fields.len()])),
        DataType::Array(_) | DataType::Map(..) => (&[][..], Value::Null),
        _ => return Err(call.mismatch("INVALID_JSON_SCHEMA", "the schema must be a struct, an array or a map")),
    };
    let (reader, on_malformed) = (JsonReader::new(&options, call.conf)?, Malformed::new(call, &options, fields)?);
    let (fails, is_map) = (on_malformed.fails, matches!(data_type, DataType::Map(..)));
    let parse = of_first(call, &options, data_type.clone(), move |text, out| {
        let (text, mut malformed) = (text.bytes(), false);
        if reader.syntax.is_blank(text) {
            return Ok(Datum::Null);
        }
        let value =
            reader.syntax.parse(text).and_then(|json| read_root(&reader, json.root(), &data_type, &mut malformed));
        malformed |= value.is_none();
        Ok(on_malformed.apply(text, value.unwrap_or_else(|| nothing.clone()), malformed)?.to_datum(out))
    });
    let parse = parse.fails_if(fails).build()?;
    if is_map { call.replaced_as("entries".into(), parse) } else { Ok(parse) }
}

/// A struct, an array or a map as JSON. A struct's NULL fields are left out.
#[function("to_json(value: any, options?: any)")]
#[example("to_json(named_struct('n', array(1, NULL), 'gone', NULL))" => r#"{"n":[1,null]}"#)]
fn to_json(call: &Bound) -> Result<Expr> {
    let (data_type, options) = (call[0].data_type().clone(), options(call, 1)?);
    if !data_type.is_nested() {
        return Err(call.mismatch("INVALID_JSON_SCHEMA", "the value must be a struct, an array or a map"));
    }
    let writer = JsonWriter::new(&options, call.conf)?;
    let write = of_first(call, &options, DataType::String, move |value, out| {
        writer.value(&value.to_value(&data_type), &data_type, out).map(|()| Datum::Bytes(out))
    });
    write.never_null().build()
}

/// The type of a constant JSON text, as `from_json` takes it.
#[function("schema_of_json(json: any, options?: any)")]
#[example(r#"schema_of_json('{"z": [1, 2.5], "a": null}')"# => "STRUCT<a: STRING, z: ARRAY<DOUBLE>>")]
fn schema_of_json(call: &Bound) -> Result<Expr> {
    let (options, text) = (options(call, 1)?, sample(call)?);
    let (inference, syntax) = (JsonInference::new(&options, call.conf)?, Syntax::new(&options)?);
    let inferred = match syntax.parse(&text) {
        Some(json) => inference.infer(json.root()),
        None if syntax.is_blank(&text) => DataType::Null,
        None => return Err(ParseMode::failure(&text)),
    };
    let empty = DataType::Struct([].into());
    let data_type = inference.finish(&inferred).unwrap_or_else(|| match inferred {
        DataType::Struct(_) => empty,
        DataType::Array(element) if matches!(*element, DataType::Struct(_)) => DataType::array(empty),
        _ => DataType::String,
    });
    described(call, &data_type)
}

/// The number of elements of a JSON array, or NULL for any other text.
#[scalar("json_array_length(json: exact string) -> int")]
#[example("json_array_length('[[1, 2], {}]'), json_array_length('{}')" => "2, NULL")]
fn json_array_length(text: &[u8]) -> Option<i32> {
    let json = plain_syntax().parse(text)?;
    (json.root().kind() == Kind::Array).then(|| json.root().elements().count() as i32)
}

/// The keys of a JSON object, or NULL for any other text.
#[scalar("json_object_keys(json: exact string) -> array<string>")]
#[example(r#"json_object_keys('{"z": {"inner": 1}, "a": 2}')"# => r#"["z","a"]"#)]
fn json_object_keys(text: &[u8]) -> Option<Vec<Value>> {
    let json = plain_syntax().parse(text)?;
    (json.root().kind() == Kind::Object)
        .then(|| json.root().fields().map(|(key, _)| Value::Bytes((*key).into())).collect())
}

/// One row that holds, as text, the value of each of `keys` in a JSON object.
#[function("json_tuple(json: any, key: any, keys...: any)")]
#[example(r#"json_tuple('{"a": [1, 2], "b": "x"}', 'b', 'c', 'a')"# => "x, NULL, [1,2]")]
fn json_tuple(call: &Bound) -> Result<Expr> {
    if call.arguments.iter().any(|argument| *argument.data_type() != DataType::String) {
        return Err(call.mismatch("NON_STRING_TYPE", "every argument must be a string"));
    }
    let field = |position| firesteel_types::StructField::new(format!("c{position}"), DataType::String, true);
    crate::generators::rows_of(
        call,
        &(0..call.arguments.len() - 1).map(field).collect::<Vec<_>>(),
        |arguments, out, row| {
            let json = plain_syntax().parse(arguments[0].bytes()).filter(|json| json.root().kind() == Kind::Object);
            for (key, column) in arguments[1..].iter().zip(row.children()) {
                let (Some(json), Datum::Bytes(key)) = (&json, key) else { continue };
                let found = json.root().fields().filter(|(name, value)| **name == **key && value.kind() != Kind::Null);
                if let Some((_, value)) = found.last() {
                    out.clear();
                    value.write_unquoted(out);
                    column.push(Datum::Bytes(out));
                }
            }
            row.close();
            Ok(())
        },
    )
}
