//! Arrow's lists, maps, structs and calendar intervals, into the bytes of `types::nested`.
//!
//! Only what a valid row refers to is converted, so nothing under a NULL can raise an error.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray, StructArray};
use arrow::datatypes::{ArrowNativeType, DataType as Arrow, IntervalMonthDayNanoType, IntervalUnit};
use firesteel_types::{CalendarInterval, DataType, Result, StructField, Value, bail};

use super::import::{from_arrow, mismatch, take};
use super::invalid;
use super::types::find_field;
use crate::{Vector, VectorBuilder, Width};

pub(super) fn convert(array: &ArrayRef, data_type: &DataType) -> Result<Vector> {
    let rows: Vec<usize> = (0..array.len()).filter(|&row| array.is_valid(row)).collect();
    let values = match (array.data_type(), data_type) {
        (Arrow::Interval(IntervalUnit::MonthDayNano), DataType::CalendarInterval) => {
            let intervals = array.as_primitive::<IntervalMonthDayNanoType>().iter().flatten();
            let convert = |x: arrow::datatypes::IntervalMonthDayNano| {
                Value::Interval(CalendarInterval { months: x.months, days: x.days, micros: x.nanoseconds / 1000 })
            };
            intervals.map(convert).collect()
        }
        (Arrow::Struct(_), DataType::Struct(fields)) => structs(array.as_struct(), &rows, fields)?,
        (Arrow::Map(..), DataType::Map(key, value)) => {
            let map = array.as_map();
            let ranges = between(map.offsets(), &rows);
            let keys = children(map.keys(), &ranges, key)?;
            if keys.iter().any(Value::is_null) {
                bail!("NULL_MAP_KEY", "A map has a NULL key.");
            }
            let mut entries = keys.into_iter().zip(children(map.values(), &ranges, value)?);
            ranges.iter().map(|range| Value::Map(entries.by_ref().take(range.len()).collect())).collect()
        }
        (_, DataType::Array(element)) => {
            let (items, ranges) = list_parts(array, &rows).ok_or_else(|| mismatch(array, data_type))?;
            let mut items = children(items, &ranges, element)?.into_iter();
            ranges.iter().map(|range| Value::Array(items.by_ref().take(range.len()).collect())).collect()
        }
        _ => return Err(mismatch(array, data_type)),
    };
    let (mut values, mut builder) = (values.into_iter(), VectorBuilder::new(Width::Str, array.len()));
    for row in 0..array.len() {
        builder.push_value(&array.is_valid(row).then(|| values.next()).flatten().unwrap_or(Value::Null));
    }
    Ok(builder.finish())
}

fn between<O: ArrowNativeType>(offsets: &[O], rows: &[usize]) -> Vec<Range<usize>> {
    rows.iter().map(|&row| offsets[row].as_usize()..offsets[row + 1].as_usize()).collect()
}

/// A list array's elements, and the range of them that each of `rows` holds.
fn list_parts<'a>(array: &'a ArrayRef, rows: &[usize]) -> Option<(&'a ArrayRef, Vec<Range<usize>>)> {
    fn sized<O: ArrowNativeType>(offsets: &[O], sizes: &[O], rows: &[usize]) -> Vec<Range<usize>> {
        rows.iter().map(|&row| offsets[row].as_usize()..offsets[row].as_usize() + sizes[row].as_usize()).collect()
    }
    match array.data_type() {
        Arrow::List(_) => array.as_list_opt::<i32>().map(|list| (list.values(), between(list.offsets(), rows))),
        Arrow::LargeList(_) => array.as_list_opt::<i64>().map(|list| (list.values(), between(list.offsets(), rows))),
        Arrow::ListView(_) => {
            array.as_list_view_opt::<i32>().map(|list| (list.values(), sized(list.offsets(), list.sizes(), rows)))
        }
        Arrow::LargeListView(_) => {
            array.as_list_view_opt::<i64>().map(|list| (list.values(), sized(list.offsets(), list.sizes(), rows)))
        }
        _ => array.as_fixed_size_list_opt().map(|list| {
            let size = list.value_length() as usize;
            (list.values(), rows.iter().map(|row| row * size..(row + 1) * size).collect())
        }),
    }
}

fn children(array: &ArrayRef, ranges: &[Range<usize>], data_type: &DataType) -> Result<Vec<Value>> {
    let positions = ranges.iter().cloned().flatten().map(|position| position as u64).collect();
    let vector = from_arrow(&take(array, positions, None)?, data_type)?;
    Ok((0..vector.len()).map(|row| vector.get(row).to_value(data_type)).collect())
}

fn structs(array: &StructArray, rows: &[usize], fields: &[StructField]) -> Result<Vec<Value>> {
    let ranges: Vec<_> = rows.iter().map(|&row| row..row + 1).collect();
    let mut structs = vec![Vec::with_capacity(fields.len()); rows.len()];
    for (position, field) in fields.iter().enumerate() {
        let values = match find_field(array.fields().iter().map(|field| field.name().as_str()), &field.name, position) {
            Some(at) => children(array.column(at), &ranges, &field.data_type)?,
            None => vec![Value::Null; rows.len()],
        };
        if !field.nullable && values.iter().any(Value::is_null) {
            return Err(invalid(format_args!("Field `{}` is declared NOT NULL, and holds a NULL.", field.name)));
        }
        structs.iter_mut().zip(values).for_each(|(items, value)| items.push(value));
    }
    Ok(structs.into_iter().map(Value::Struct).collect())
}
