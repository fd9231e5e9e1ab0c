//! Functions that apply a lambda to each element or entry.

use firesteel_plan::function::{HigherOrderBody, Iteration, Transformed};
use firesteel_types::{StructField, coercion};

use super::{giving, higher_order, lambda, over_elements, over_fields};
use crate::collections::{Distinct, MapKeys, element_type, entry_types, normalized_key, zipped};
use crate::prelude::*;

/// The lambda of an element and perhaps its index.
fn of_element(call: &Bound) -> Result<Expr> {
    lambda(call, 1, &[element_type(&call[0]), &DataType::Integer], 1)
}

/// The lambda of a key and a value.
fn of_entry(call: &Bound) -> Result<Expr> {
    lambda(call, 1, &<[_; 2]>::from(entry_types(&call[0])), 2)
}

fn array_of_structs(fields: &[&DataType]) -> DataType {
    let field = |(position, field): (usize, &&DataType)| StructField::new(position.to_string(), (*field).clone(), true);
    DataType::array(DataType::Struct(fields.iter().enumerate().map(field).collect()))
}

/// A call of `children` that stands for what `expand` makes of references to them.
fn expanding<const N: usize>(
    call: &Bound,
    children: [Expr; N],
    expand: impl FnOnce([Expr; N]) -> Result<Expr>,
) -> Result<Expr> {
    let template = expand(std::array::from_fn(|at| Expr::bound(at, children[at].data_type().clone(), true)))?;
    let signature = call.signature(template.data_type().clone());
    Ok(higher_order(signature, HigherOrderBody::Expansion(template), children.into()))
}

/// The lambda's value for each element. A second variable is the index, from 0.
#[function("transform(array: array, function: lambda)")]
#[example("transform(array(5, 7), (x, i) -> x * 10 + i)" => "[50,71]")]
fn transform(call: &Bound) -> Result<Expr> {
    let lambda = of_element(call)?;
    let result = DataType::array(lambda.data_type().clone());
    Ok(over_elements(call, Iteration::Transform(Transformed::Elements), result, vec![call[0].clone(), lambda]))
}

/// The elements for which the lambda is true. A second variable is the index, from 0.
#[function("filter(array: array, predicate: lambda) -> array")]
#[example("filter(array(5, NULL, 7), x -> x > 5)" => "[7]")]
fn filter(call: &Bound) -> Result<Expr> {
    let predicate = giving(of_element(call)?, call, &DataType::Boolean)?;
    Ok(over_elements(call, Iteration::Filter, call.declared_type()?, vec![call[0].clone(), predicate]))
}

/// The lambda's value for the elements at each position. The shorter array is padded with NULLs.
#[function("zip_with(left: array, right: array, function: lambda)")]
#[example("zip_with(array(1, 2), array(10), (a, b) -> a + b)" => "[11,null]")]
fn zip_with(call: &Bound) -> Result<Expr> {
    let elements = [element_type(&call[0]), element_type(&call[1])];
    expanding(call, [call[0].clone(), call[1].clone(), lambda(call, 2, &elements, 2)?], |[left, right, lambda]| {
        let pairs = zipped(call, array_of_structs(&elements)).arguments([left, right]).build()?;
        let result = DataType::array(lambda.data_type().clone());
        Ok(over_fields(call, Iteration::Transform(Transformed::Elements), result, vec![pairs, lambda]))
    })
}

/// The entries for which the lambda is true.
#[function("map_filter(map: map, predicate: lambda) -> map")]
#[example("map_filter(map(1, 5, 2, 0), (k, v) -> v > k)" => "{1:5}")]
fn map_filter(call: &Bound) -> Result<Expr> {
    let predicate = giving(of_entry(call)?, call, &DataType::Boolean)?;
    Ok(over_fields(call, Iteration::Filter, call.declared_type()?, vec![call[0].clone(), predicate]))
}

/// The map with the lambda's values as its keys.
#[function("transform_keys(map: map, function: lambda)")]
#[example("transform_keys(map(1, 5), (k, v) -> k + v)" => "{6:5}")]
fn transform_keys(call: &Bound) -> Result<Expr> {
    let lambda = of_entry(call)?;
    // Checked here, so that a refusal names this function.
    MapKeys::new(call, lambda.data_type())?;
    expanding(call, [call[0].clone(), lambda], |[map, lambda]| {
        let entries = array_of_structs(&[lambda.data_type(), entry_types(&call[0]).1]);
        let entries = over_fields(call, Iteration::Transform(Transformed::Keys), entries, vec![map, lambda]);
        call.invoke("map_from_entries", &[entries])
    })
}

/// The map with the lambda's values as its values.
#[function("transform_values(map: map, function: lambda)")]
#[example("transform_values(map(1, 5), (k, v) -> k + v)" => "{1:6}")]
fn transform_values(call: &Bound) -> Result<Expr> {
    let lambda = of_entry(call)?;
    let result = DataType::map(entry_types(&call[0]).0.clone(), lambda.data_type().clone());
    Ok(over_fields(call, Iteration::Transform(Transformed::Values), result, vec![call[0].clone(), lambda]))
}

/// Each key of either map, with its first value in each.
#[kernel]
fn joined<'a>(left: Items<'a>, right: Items<'a>, results: &mut VectorBuilder) {
    let (mut rows, mut keys) = (Vec::<(Datum, [Option<Datum>; 2])>::new(), Distinct::default());
    for (side, map) in [left, right].into_iter().enumerate() {
        for (key, value) in map.entries() {
            let number = keys.insert(key).unwrap_or_else(|| {
                rows.push((normalized_key(key), [None, None]));
                rows.len() - 1
            });
            rows[number].1[side].get_or_insert(value);
        }
    }
    for (key, [left, right]) in rows {
        results.elements().push_items([key, left.unwrap_or(Datum::Null), right.unwrap_or(Datum::Null)]);
    }
    results.close();
}

/// A map of the keys of both. The lambda makes each value from the key and its two values, of which one may be NULL.
#[function("map_zip_with(left: map, right: map, function: lambda)")]
#[example("map_zip_with(map(1, 5), map(1, 6, 2, 7), (k, a, b) -> a + b)" => "{1:11,2:null}")]
fn map_zip_with(call: &Bound) -> Result<Expr> {
    let ((left_key, left), (right_key, right)) = (entry_types(&call[0]), entry_types(&call[1]));
    let Some(key) = coercion::wider_type(left_key, right_key, call.conf.ansi())
        .filter(|key| [left_key, right_key].iter().all(|from| **from != DataType::String || *key == DataType::String))
    else {
        return Err(call.mismatch("MAP_ZIP_WITH_DIFF_TYPES", "the maps must have keys of one type"));
    };
    let fields = [&key, left, right];
    let lambda = lambda(call, 2, &fields, 3)?;
    MapKeys::new(call, &key)?;
    let map = |position, value: &DataType| call.cast(position, &DataType::map(key.clone(), value.clone()));
    expanding(call, [map(0, left), map(1, right), lambda], |[left, right, lambda]| {
        let rows = call.kernel(&JOINED, array_of_structs(&fields)).arguments([left, right]).build()?;
        let result = DataType::map(key.clone(), lambda.data_type().clone());
        Ok(over_fields(call, Iteration::Transform(Transformed::Values), result, vec![rows, lambda]))
    })
}
