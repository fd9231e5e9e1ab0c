//! Functions that give any number of rows.

use std::sync::Arc;

use firesteel_plan::function::{GeneratedColumn, Generator};
use firesteel_types::StructField;

use crate::collections::{checked_length, entry_types};
use crate::prelude::*;

/// A column's name and type, and what it holds.
type ColumnDefinition = (Arc<str>, DataType, GeneratedColumn);

/// A call of a generator over `collection`, which is made of [`Bound::input`]s.
/// A name that ends in `_outer` gives a row of NULLs in place of none.
fn generator(call: &Bound, collection: Expr, columns: impl IntoIterator<Item = ColumnDefinition>) -> Result<Expr> {
    let field = |(name, data_type, column): ColumnDefinition| (StructField::new(name, data_type, true), column);
    let (fields, columns): (Vec<_>, Vec<_>) = columns.into_iter().map(field).unzip();
    let signature = call.signature(DataType::array(DataType::Struct(fields.as_slice().into())));
    let generator = Generator { signature, fields, outer: call.name.ends_with("_outer"), collection, columns };
    Ok(Expr::new(ExprKind::Generator(Arc::new(generator)), call.arguments.clone()))
}

fn columns_of(fields: &[StructField]) -> impl Iterator<Item = ColumnDefinition> {
    fields
        .iter()
        .enumerate()
        .map(|(at, field)| (field.name.clone(), field.data_type.clone(), GeneratedColumn::Field(at)))
}

/// A generator whose `body` adds a struct of these `fields` to the builder for each row. It sees NULL arguments.
pub(crate) fn rows_of(
    call: &Bound,
    fields: &[StructField],
    body: impl Fn(&[Datum], &mut Vec<u8>, &mut VectorBuilder) -> Result<()> + Send + Sync + 'static,
) -> Result<Expr> {
    let rows = call.builder(DataType::array(DataType::Struct(fields.into())), move |arguments, out, results| {
        body(arguments, out, results.elements()).map(|()| results.close())
    });
    let inputs: Vec<_> = (0..call.arguments.len()).map(|position| call.input(position)).collect();
    generator(call, rows.arguments(inputs).sees_nulls().never_null().build()?, columns_of(fields))
}

/// A row for each element of an array or entry of a map. `posexplode` also gives its position, from 0.
/// For NULL or an empty collection, the `_outer` forms give a row of NULLs.
#[function("explode | explode_outer | posexplode | posexplode_outer(collection: any)", named)]
#[example("explode(array(7, 8))" => "7; 8", "posexplode(map('a', 5))" => "0, a, 5", "explode_outer(array())" => "NULL")]
fn explode(call: &Bound) -> Result<Expr> {
    use GeneratedColumn::{Element, Field, Position};
    let (key, value) = entry_types(&call[0]);
    let position = call.name.starts_with("pos").then_some(("pos", &DataType::Integer, Position));
    let others = match call[0].data_type() {
        DataType::Array(element) => vec![("col", &**element, Element)],
        DataType::Map(..) => vec![("key", key, Field(0)), ("value", value, Field(1))],
        _ => return Err(call.unexpected(0, "array or map")),
    };
    let columns = position.into_iter().chain(others);
    generator(call, call.input(0), columns.map(|(name, data_type, column)| (name.into(), data_type.clone(), column)))
}

/// A row for each struct of an array. For NULL or an empty array, `inline_outer` gives a row of NULLs.
#[function("inline | inline_outer(input: array)", named)]
#[example("inline(array(struct(1, 'a'), NULL))" => "1, a; NULL, NULL")]
fn inline(call: &Bound) -> Result<Expr> {
    let DataType::Struct(fields) = crate::collections::element_type(&call[0]) else {
        return Err(call.unexpected(0, "an array of structs"));
    };
    generator(call, call.input(0), columns_of(fields))
}

/// The values, laid out in `rows` rows from left to right. NULLs fill what is left.
#[function("stack(rows: any, first: any, rest...: any)")]
#[example("stack(2, 'a', 1, 'b')" => "a, 1; b, NULL")]
fn stack(call: &Bound) -> Result<Expr> {
    if *call[0].data_type() != DataType::Integer {
        return Err(call.unexpected(0, "int"));
    }
    let Value::Int(rows @ 1..) = call.constant(0)? else {
        return Err(call.mismatch("VALUE_OUT_OF_RANGE", "the number of rows must be positive"));
    };
    let values = &call.arguments[1..];
    let width = values.len().div_ceil(rows as usize);
    let column_type = |column| {
        let mut types =
            values.iter().skip(column).step_by(width).map(Expr::data_type).filter(|x| **x != DataType::Null);
        let first = types.next().unwrap_or(&DataType::Null);
        match types.find(|other| !other.same_shape(first)) {
            Some(other) => {
                Err(call.mismatch("STACK_COLUMN_DIFF_TYPES", format!("column {column} holds both {first} and {other}")))
            }
            None => Ok(StructField::new(format!("col{column}"), first.clone(), true)),
        }
    };
    rows_of(call, &(0..width).map(column_type).collect::<Result<Vec<_>>>()?, move |arguments, _, structs| {
        let mut values = arguments[1..].iter().copied();
        (0..checked_length(rows)?).for_each(|_| structs.push_items(values.by_ref().take(width)));
        Ok(())
    })
}
