//! Making and rearranging arrays.

use firesteel_types::StructField;

use super::structs::own_name;
use super::{argument, checked_length, element_type, items, tightest, with_element};
use crate::math::random::Source;
use crate::prelude::*;

/// An array of the values, in the type that holds them all.
#[function("array(values...: any)")]
#[example("array(1, 2.5, NULL)" => "[1.0,2.5,null]")]
fn array(call: &Bound) -> Result<Expr> {
    let values = call.unified(&call.arguments)?;
    let result = DataType::array(values.first().map_or(DataType::Null, |value| value.data_type().clone()));
    call.on_values(values, result, |values| Ok(Value::Array(values))).sees_nulls().never_null().infallible().build()
}

#[kernel]
fn repeated(value: Option<Datum>, count: i32, context: &Context) -> Result<Vec<Value>> {
    let (value, count) = (value.unwrap_or(Datum::Null), count.max(0) as usize);
    checked_length(count.saturating_mul(1 + value.bytes().len() / size_of::<Value>()))?;
    Ok(vec![argument(value, 0, context); count])
}

/// An array of `count` copies of `value`.
#[function("array_repeat(value: any, count: exact int)")]
#[example("array_repeat(7, 3), array_repeat(7, -1)" => "[7,7,7], []")]
fn array_repeat(call: &Bound) -> Result<Expr> {
    call.kernel(&REPEATED, DataType::array(call[0].data_type().clone())).build()
}

#[kernel]
fn extended(mut array: Vec<Value>, value: Option<Datum>, context: &Context) -> Vec<Value> {
    array.push(argument(value.unwrap_or(Datum::Null), 1, context));
    array
}

#[kernel]
fn prefixed(mut array: Vec<Value>, value: Option<Datum>, context: &Context) -> Vec<Value> {
    array.insert(0, argument(value.unwrap_or(Datum::Null), 1, context));
    array
}

/// The array with `value` at its end, or with `array_prepend` at its start.
#[function("array_append | array_prepend(array: array, value: any)")]
#[example("array_append(array(1), NULL), array_prepend(array(1), 2)" => "[1,null], [2,1]")]
fn array_append(call: &Bound) -> Result<Expr> {
    let (arguments, element) = with_element(call, tightest)?;
    call.kernel(if call.name == "array_append" { &EXTENDED } else { &PREFIXED }, DataType::array(element))
        .arguments(arguments)
        .build()
}

#[kernel]
fn inserted(mut array: Vec<Value>, position: i32, value: Option<Datum>, context: &Context) -> Result<Vec<Value>> {
    let Some(skipped) = checked_length(position.unsigned_abs())?.checked_sub(1) else {
        bail!("INVALID_INDEX_OF_ZERO", "There is no position 0: the first is 1, and the last is -1.");
    };
    let padding = skipped.saturating_sub(array.len());
    array.resize(array.len() + padding, Value::Null);
    if position < 0 {
        array.rotate_right(padding);
    }
    let index = if position < 0 { array.len() - skipped } else { skipped };
    array.insert(index, argument(value.unwrap_or(Datum::Null), 2, context));
    Ok(array)
}

/// The array with `value` at `position`, counted from 1, or from the end if negative. A gap is filled with NULLs.
#[function("array_insert(array: array, position: exact int|smallint|tinyint, value: any)")]
#[example("array_insert(array(1, 2), 2, 9), array_insert(array(1), -3, 9)" => "[1,9,2], [9,null,1]")]
fn array_insert(call: &Bound) -> Result<Expr> {
    let (arguments, element) = with_element(call, tightest)?;
    call.kernel(&INSERTED, DataType::array(element)).arguments(arguments).build()
}

/// The array without its NULLs.
#[scalar("array_compact(array: array) -> array")]
#[example("array_compact(array(NULL, 4, NULL))" => "[4]")]
fn array_compact(mut array: Vec<Value>) -> Vec<Value> {
    array.retain(|item| !item.is_null());
    array
}

/// Up to `length` elements from `start`, counted from 1, or from the end if negative.
#[scalar("slice(array: array, start: int, length: int) -> array")]
#[example("slice(array(1, 2, 3), -2, 5)" => "[2,3]")]
fn slice(array: Vec<Value>, start: i32, length: i32) -> Result<Vec<Value>> {
    let first = match start {
        0 => bail!("INVALID_PARAMETER_VALUE.START", "The start of a slice cannot be 0: the first element is 1."),
        _ if length < 0 => bail!("INVALID_PARAMETER_VALUE.LENGTH", "The length of a slice cannot be {length}."),
        1.. => start as usize - 1,
        _ => array.len().checked_add_signed(start as isize).unwrap_or(array.len()),
    };
    Ok(array.into_iter().skip(first).take(length as usize).collect())
}

/// The elements in the opposite order.
#[scalar("reverse(array: array) -> array")]
#[example("reverse(array(1, NULL, 3))" => "[3,null,1]")]
fn reverse(mut array: Vec<Value>) -> Vec<Value> {
    array.reverse();
    array
}

/// The elements in a random order. A seed repeats the order, which is not Spark's.
#[function("shuffle(array: array, seed?: exact int|bigint) -> array")]
#[example("sort_array(shuffle(array(3, 1, 2)))" => "[1,2,3]")]
fn shuffle(call: &Bound) -> Result<Expr> {
    let source = Source::of(call, 1)?;
    let shuffle = move |arrays: Vec<Value>| {
        let mut array: Vec<_> = arrays.into_iter().flat_map(items).collect();
        source.draw(|random| (1..array.len()).for_each(|last| array.swap(last, random.bits(32) as usize % (last + 1))));
        Ok(Value::Array(array))
    };
    call.on_values(vec![call[0].clone()], call.declared_type()?, shuffle)
        .never_null()
        .infallible()
        .nondeterministic()
        .build()
}

#[kernel]
fn sorted(mut array: Vec<Value>, ascending: bool) -> Vec<Value> {
    array.sort_by(|a, b| if ascending { a.compare(b) } else { b.compare(a) });
    array
}

/// The elements in order. NULL is less than any other.
#[function("sort_array(array: array, ascending: exact boolean = true) -> array")]
#[example("sort_array(array(2, NULL, 1)), sort_array(array(2, NULL, 3), false)" => "[null,1,2], [3,2,null]")]
fn sort_array(call: &Bound) -> Result<Expr> {
    call.check_orderable(call[0].data_type())?;
    call.constant(1)?;
    call.kernel(&SORTED, call.declared_type()?).build()
}

/// The arrays end to end.
#[function("concat(first: array, rest...: array)")]
#[example("concat(array(1), array(), array(2L))" => "[1,2]")]
fn concat(call: &Bound) -> Result<Expr> {
    let arrays = call.unified(&call.arguments)?;
    let result = arrays[0].data_type().clone();
    call.on_values(arrays, result, |arrays| Ok(Value::Array(arrays.into_iter().flat_map(items).collect())))
        .never_null()
        .infallible()
        .build()
}

#[kernel]
fn flattened(arrays: Vec<Value>) -> Option<Vec<Value>> {
    (!arrays.iter().any(Value::is_null)).then(|| arrays.into_iter().flat_map(items).collect())
}

/// The arrays in an array, end to end, or NULL if any is NULL.
#[function("flatten(arrays: array)")]
#[example("flatten(array(array(1), array(2, 3)))" => "[1,2,3]")]
fn flatten(call: &Bound) -> Result<Expr> {
    match element_type(&call[0]) {
        inner @ DataType::Array(_) => call.kernel(&FLATTENED, inner.clone()).build(),
        _ => Err(call.unexpected(0, "an array of arrays")),
    }
}

/// An array of structs that hold the first element of each array, then the second, and so on.
#[function("arrays_zip(arrays...: array)")]
#[example("arrays_zip(array(1, 2), array(3))" => r#"[{"0":1,"1":3},{"0":2,"1":null}]"#)]
fn arrays_zip(call: &Bound) -> Result<Expr> {
    let field = |(position, array): (usize, &Expr)| {
        StructField::new(
            own_name(array).unwrap_or_else(|| position.to_string().into()),
            element_type(array).clone(),
            true,
        )
    };
    let result = DataType::array(DataType::Struct(call.arguments.iter().enumerate().map(field).collect()));
    let zip = |arrays: Vec<Value>| {
        let mut arrays: Vec<_> = arrays.into_iter().map(|array| items(array).into_iter()).collect();
        let length = arrays.iter().map(ExactSizeIterator::len).max().unwrap_or(0);
        let next = |_| Value::Struct(arrays.iter_mut().map(|array| array.next().unwrap_or(Value::Null)).collect());
        Ok(Value::Array((0..length).map(next).collect()))
    };
    call.on_values(call.arguments.clone(), result, zip).never_null().infallible().build()
}

#[kernel]
fn joined(array: Vec<Value>, delimiter: &[u8], rest: &[Datum], out: &mut Vec<u8>) -> Option<()> {
    let replacement = match rest.first() {
        Some(Datum::Null) => return None,
        given => given.map(|text| text.bytes()),
    };
    let parts = array.iter().filter_map(|item| if let Value::Bytes(text) = item { Some(&**text) } else { replacement });
    itertools::intersperse(parts, delimiter).for_each(|part| out.extend_from_slice(part));
    Some(())
}

/// The elements as one string. NULLs are left out, unless there is a `nullReplacement`.
#[function("array_join(array: array<string>, delimiter: string, nullReplacement?: string) -> string")]
#[example("array_join(array('a', NULL, 'c'), '-'), array_join(array(1, NULL), '-', '?')" => "a-c, 1-?")]
fn array_join(call: &Bound) -> Result<Expr> {
    call.kernel(&JOINED, DataType::String).build()
}
