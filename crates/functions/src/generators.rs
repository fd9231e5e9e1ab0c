//! Functions that give any number of rows.

use std::sync::Arc;

use firesteel_plan::function::{EmitRow, Generator};
use firesteel_types::StructField;

use crate::collections::entry_types;
use crate::prelude::*;

/// A call of a generator with these columns. A name that ends in `_outer` gives a row of NULLs in place of none.
pub(crate) fn generator(
    call: &Bound,
    arguments: Vec<Expr>,
    columns: impl IntoIterator<Item = (impl Into<Arc<str>>, DataType)>,
    body: impl Fn(&[Value], EmitRow) -> Result<()> + Send + Sync + 'static,
) -> Result<Expr> {
    let fields: Vec<_> = columns.into_iter().map(|(name, data_type)| StructField::new(name, data_type, true)).collect();
    let signature = call.signature(DataType::array(DataType::Struct(fields.as_slice().into())));
    let generator = Generator { signature, fields, outer: call.name.ends_with("_outer"), body: Box::new(body) };
    Ok(Expr::new(ExprKind::Generator(Arc::new(generator)), arguments))
}

/// A row for each element of an array or entry of a map. `posexplode` also gives its position, from 0.
/// For NULL or an empty collection, the `_outer` forms give a row of NULLs.
#[function("explode | explode_outer | posexplode | posexplode_outer(collection: any)", named)]
#[example("explode(array(7, 8))" => "7; 8", "posexplode(map('a', 5))" => "0, a, 5", "explode_outer(array())" => "NULL")]
fn explode(call: &Bound) -> Result<Expr> {
    let (key, value) = entry_types(&call[0]);
    let columns = match call[0].data_type() {
        DataType::Array(element) => vec![("pos", DataType::Integer), ("col", (**element).clone())],
        DataType::Map(..) => vec![("pos", DataType::Integer), ("key", key.clone()), ("value", value.clone())],
        _ => return Err(call.unexpected(0, "array or map")),
    };
    let first = usize::from(!call.name.starts_with("pos"));
    generator(call, call.arguments.clone(), columns.into_iter().skip(first), move |arguments, emit| match arguments {
        [Value::Array(items)] => {
            items.iter().zip(0..).try_for_each(|(item, at)| emit(&[Value::Int(at), item.clone()][first..]))
        }
        [Value::Map(entries)] => entries
            .iter()
            .zip(0..)
            .try_for_each(|((key, value), at)| emit(&[Value::Int(at), key.clone(), value.clone()][first..])),
        _ => Ok(()),
    })
}

/// A row for each struct of an array. For NULL or an empty array, `inline_outer` gives a row of NULLs.
#[function("inline | inline_outer(input: array)", named)]
#[example("inline(array(struct(1, 'a'), NULL))" => "1, a; NULL, NULL")]
fn inline(call: &Bound) -> Result<Expr> {
    let DataType::Struct(fields) = crate::collections::element_type(&call[0]) else {
        return Err(call.unexpected(0, "an array of structs"));
    };
    let (columns, nulls) =
        (fields.iter().map(|field| (field.name.clone(), field.data_type.clone())), vec![Value::Null; fields.len()]);
    generator(call, call.arguments.clone(), columns, move |arguments, emit| match arguments {
        [Value::Array(rows)] => {
            rows.iter().try_for_each(|row| emit(if let Value::Struct(values) = row { values } else { &nulls }))
        }
        _ => Ok(()),
    })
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
            None => Ok((format!("col{column}"), first.clone())),
        }
    };
    generator(
        call,
        call.arguments.clone(),
        (0..width).map(column_type).collect::<Result<Vec<_>>>()?,
        move |arguments, emit| {
            let mut values = arguments.iter().skip(1).cloned().chain(std::iter::repeat(Value::Null));
            (0..rows).try_for_each(|_| emit(&values.by_ref().take(width).collect::<Vec<_>>()))
        },
    )
}
