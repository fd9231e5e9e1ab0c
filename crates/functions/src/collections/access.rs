//! The size of an array or a map, and one of its elements.

use firesteel_types::nested;
use itertools::Itertools;

use super::{argument, element_type, entry_types, items, tightest};
use crate::prelude::*;

/// The number of elements.
#[scalar("array_size(array: array) -> int")]
#[example("array_size(array(5, NULL)), array_size(NULL)" => "2, NULL")]
fn array_size(array: &[u8]) -> i32 {
    nested::items(array).count() as i32
}

#[kernel]
fn map_size(map: &[u8]) -> i32 {
    array_size(map) / 2
}

/// The number of elements or entries. Without ANSI mode, that of NULL is -1.
#[function("size, cardinality(collection: array|map) -> int")]
#[example("size(array(5, 6, 7)), size(map('a', 1))" => "3, 1")]
fn size(call: &Bound) -> Result<Expr> {
    let kernel = if matches!(call[0].data_type(), DataType::Map(..)) { &MAP_SIZE } else { &ARRAY_SIZE };
    let size = call.kernel(kernel, DataType::Integer).build()?;
    if call.conf.ansi || call.conf.get("spark.sql.legacy.sizeOfNull").is_some_and(|x| x.eq_ignore_ascii_case("false")) {
        return Ok(size);
    }
    call.replaced_by(Expr::new(ExprKind::Coalesce, vec![size, Expr::int(-1)]))
}

#[kernel]
fn item_or_null(array: &[u8], index: i32) -> Option<Value> {
    nested::items(array).nth(index.try_into().ok()?)
}

#[kernel]
fn item(array: &[u8], index: i32) -> Result<Value> {
    item_or_null(array, index).ok_or_else(|| out_of_bounds("INVALID_ARRAY_INDEX", array, index, "get"))
}

fn out_of_bounds(condition: &'static str, array: &[u8], index: i32, lenient: &str) -> Error {
    Error::new(
        condition,
        format!("An array of {} elements has no index {index}. `{lenient}` gives NULL instead.", array_size(array)),
    )
}

/// `array[index]`.
#[function("get_array_item(array: array, index: integral)", internal)]
fn get_array_item(call: &Bound) -> Result<Expr> {
    let item = call.kernel(if call.conf.ansi { &ITEM } else { &ITEM_OR_NULL }, element_type(&call[0]).clone());
    call.replaced_as(subscript(call), item.build()?)
}

fn subscript(call: &Bound) -> String {
    format!("{}[{}]", call[0].pretty_sql(), call[1].pretty_sql())
}

/// The element at `index`, counted from 0, or NULL if there is none.
#[function("get(array: any, index: exact integral)")]
#[example("get(array('a', 'b'), 1), get(array('a', 'b'), 2)" => "b, NULL")]
fn get(call: &Bound) -> Result<Expr> {
    let DataType::Array(element) = call[0].data_type() else { return Err(call.unexpected(0, "array")) };
    call.kernel(&ITEM_OR_NULL, (**element).clone()).build()
}

#[kernel]
fn map_value(map: &[u8], key: Datum, context: &Context) -> Option<Value> {
    let key = argument(key, 1, context);
    nested::items(map).tuples().find(|(other, _)| key.compare(other).is_eq()).map(|(_, value)| value)
}

/// `map[key]`.
#[function("get_map_value(map: map, key: any)", internal)]
fn get_map_value(call: &Bound) -> Result<Expr> {
    let (key, value) = entry_types(&call[0]);
    call.check_orderable(key)?;
    let found = call.kernel(&MAP_VALUE, value.clone()).arguments([call[0].clone(), call.coerced(1, key)?]);
    call.replaced_as(subscript(call), found.build()?)
}

#[kernel]
fn field_of_each(structs: Vec<Value>, position: i32) -> Vec<Value> {
    structs.into_iter().map(|fields| items(fields).into_iter().nth(position as usize).unwrap_or(Value::Null)).collect()
}

/// `array.field`.
#[function("get_array_struct_fields(array: array, position: int)", internal)]
fn get_array_struct_fields(call: &Bound) -> Result<Expr> {
    let field = match (element_type(&call[0]), call.constant(1)?) {
        (DataType::Struct(fields), Value::Int(position)) => fields.get(position as usize),
        _ => None,
    };
    let field = field.ok_or_else(|| call.unexpected(0, "an array of structs"))?;
    let values = call.kernel(&FIELD_OF_EACH, DataType::array(field.data_type.clone())).build()?;
    call.replaced_as(format!("{}.{}", call[0].pretty_sql(), field.name), values)
}

#[kernel]
fn element_or_null(array: &[u8], index: i32) -> Result<Option<Value>> {
    match index {
        0 => bail!("INVALID_INDEX_OF_ZERO", "There is no index 0: the first element is 1, and the last is -1."),
        1.. => Ok(item_or_null(array, index - 1)),
        _ => Ok(item_or_null(array, array_size(array) + index)),
    }
}

#[kernel]
fn element(array: &[u8], index: i32) -> Result<Value> {
    element_or_null(array, index)?
        .ok_or_else(|| out_of_bounds("INVALID_ARRAY_INDEX_IN_ELEMENT_AT", array, index, "try_element_at"))
}

/// A map's value for `key`, or an array's element counted from 1, or from the end if negative.
/// An index past the end is an error in ANSI mode, but NULL for `try_element_at`.
#[function("element_at | try_element_at(collection: any, key: any)")]
#[example("element_at(array(5, 6), -1), element_at(map('a', 1), 'b'), try_element_at(array(5), 2)" => "6, NULL, NULL")]
fn element_at(call: &Bound) -> Result<Expr> {
    match call[0].data_type() {
        DataType::Array(_) if !matches!(call[1].data_type(), DataType::Byte | DataType::Short | DataType::Integer) => {
            Err(call.unexpected(1, "int"))
        }
        DataType::Array(element) => call
            .kernel(if call.conf.ansi && !call.is_try() { &ELEMENT } else { &ELEMENT_OR_NULL }, (**element).clone())
            .build(),
        DataType::Map(_, value) => {
            call.kernel(&MAP_VALUE, (**value).clone()).arguments(with_key(call, tightest)?).build()
        }
        _ => Err(call.unexpected(0, "array or map")),
    }
}

/// A map and a key, cast to the key type that `common` finds.
pub(super) fn with_key(call: &Bound, common: fn(&DataType, &DataType) -> Option<DataType>) -> Result<[Expr; 2]> {
    let (key, value) = entry_types(&call[0]);
    let Some(key) = common(key, call[1].data_type()) else {
        return Err(call.mismatch("MAP_FUNCTION_DIFF_TYPES", "the key must have the type of the map's keys"));
    };
    call.check_orderable(&key)?;
    Ok([call.cast(0, &DataType::map(key.clone(), value.clone())), call.cast(1, &key)])
}
