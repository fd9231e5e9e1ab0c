//! Arrays, maps and structs.

mod access;
mod arrays;
mod distinct;
mod maps;
mod searching;
mod sequence;
mod sets;
mod structs;

pub(crate) use arrays::{push_sorted, zipped};
pub(crate) use distinct::Distinct;
use firesteel_types::coercion;
pub(crate) use maps::{MapKeys, normalized_key};

use crate::prelude::*;

/// The most elements that a function makes out of nothing, so that one value cannot exhaust the machine.
const MAX_ELEMENTS: usize = 1 << 25;

pub(crate) fn checked_length(length: impl TryInto<usize>) -> Result<usize> {
    match length.try_into() {
        Ok(length @ ..=MAX_ELEMENTS) => Ok(length),
        _ => bail!("COLLECTION_SIZE_LIMIT_EXCEEDED.PARAMETER", "An array is limited to {MAX_ELEMENTS} elements."),
    }
}

/// The type of an array's elements.
pub(crate) fn element_type(array: &Expr) -> &DataType {
    if let DataType::Array(element) = array.data_type() { element } else { &DataType::Null }
}

/// The types of a map's keys and values.
pub(crate) fn entry_types(map: &Expr) -> (&DataType, &DataType) {
    if let DataType::Map(key, value) = map.data_type() { (key, value) } else { (&DataType::Null, &DataType::Null) }
}

/// An array's elements or a struct's fields. NULL has none.
pub(crate) fn items(value: Value) -> Vec<Value> {
    if let Value::Array(items) | Value::Struct(items) = value { items } else { Vec::new() }
}

/// A map's entries. NULL has none.
pub(crate) fn entries(value: Value) -> Vec<(Value, Value)> {
    if let Value::Map(entries) = value { entries } else { Vec::new() }
}

/// The type that two meet in with no loss. Spark uses the same rule here in both modes.
fn tightest(a: &DataType, b: &DataType) -> Option<DataType> {
    coercion::tightest_common_type(a, b, false)
}

/// The arguments, with the first an array of the type of the last. `common` finds that type.
fn with_element(call: &Bound, common: fn(&DataType, &DataType) -> Option<DataType>) -> Result<(Vec<Expr>, DataType)> {
    let (mut arguments, last) = (call.arguments.clone(), call.arguments.len() - 1);
    let Some(element) = common(element_type(&call[0]), call[last].data_type()) else {
        return Err(call.mismatch("ARRAY_FUNCTION_DIFF_TYPES", "the value must have the type of the array's elements"));
    };
    arguments[last] = call.cast(last, &element);
    arguments[0] = call.cast(0, &DataType::array(element.clone()));
    Ok((arguments, element))
}
