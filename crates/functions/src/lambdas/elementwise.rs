//! Functions that apply a lambda to each element or entry.

use firesteel_plan::function::Signature;
use firesteel_types::coercion;
use itertools::{Itertools, izip};
use rustc_hash::FxHashMap;

use super::{Lambda, higher_order};
use crate::collections::{MapKeys, element_type, entries, entry_types, items};
use crate::prelude::*;

/// The lambda's variables for one element, and what it gave for them.
type Applied<const V: usize> = ([Value; V], Value);

/// `spread` turns a row's collections into the lambda's variables for each element, and `gather` makes the result.
/// A row with a NULL collection is NULL.
fn elementwise<const N: usize, const V: usize>(
    signature: Signature,
    collections: [Expr; N],
    lambda: Lambda,
    spread: fn([Value; N]) -> Vec<[Value; V]>,
    gather: impl Fn(&mut dyn Iterator<Item = Applied<V>>) -> Result<Value> + Send + Sync + 'static,
) -> Result<Expr> {
    higher_order(signature, collections, vec![lambda.expr.clone()], move |columns, run| {
        let (mut variables, mut rows, mut lengths) = (Vec::new(), Vec::new(), Vec::new());
        let mut columns = columns.map(Vec::into_iter);
        for row in 0..columns[0].len() as u32 {
            let collections = columns.each_mut().map(|column| column.next().unwrap_or(Value::Null));
            let elements = (!collections.iter().any(Value::is_null)).then(|| spread(collections));
            lengths.push(elements.as_ref().map(Vec::len));
            variables.extend(elements.into_iter().flatten());
            rows.resize(variables.len(), row);
        }
        let results = lambda.apply(run, &rows, |number, at| &variables[at][number])?;
        let mut applied = variables.into_iter().zip(results);
        lengths
            .into_iter()
            .map(|length| length.map_or(Ok(Value::Null), |n| gather(&mut applied.by_ref().take(n))))
            .collect()
    })
}

fn indexed([array]: [Value; 1]) -> Vec<[Value; 2]> {
    items(array).into_iter().zip(0..).map(|(item, index)| [item, Value::Int(index)]).collect()
}

fn keyed([map]: [Value; 1]) -> Vec<[Value; 2]> {
    entries(map).into_iter().map(Into::into).collect()
}

fn results<const V: usize>(applied: &mut dyn Iterator<Item = Applied<V>>) -> Result<Value> {
    Ok(Value::Array(applied.map(|(_, result)| result).collect()))
}

fn chosen<const V: usize>(applied: &mut dyn Iterator<Item = Applied<V>>) -> impl Iterator<Item = [Value; V]> {
    applied.filter(|(_, result)| *result == Value::Boolean(true)).map(|(variables, _)| variables)
}

/// The lambda of an element and perhaps its index.
fn of_element(call: &Bound) -> Result<Lambda> {
    Lambda::bind(call, 1, &[element_type(&call[0]), &DataType::Integer], 1)
}

/// The lambda of a key and a value.
fn of_entry(call: &Bound) -> Result<Lambda> {
    Lambda::bind(call, 1, &<[_; 2]>::from(entry_types(&call[0])), 2)
}

/// The lambda's value for each element. A second variable is the index, from 0.
#[function("transform(array: array, function: lambda)")]
#[example("transform(array(5, 7), (x, i) -> x * 10 + i)" => "[50,71]")]
fn transform(call: &Bound) -> Result<Expr> {
    let lambda = of_element(call)?;
    elementwise(call.signature(DataType::array(lambda.result().clone())), [call[0].clone()], lambda, indexed, results)
}

/// The elements for which the lambda is true. A second variable is the index, from 0.
#[function("filter(array: array, predicate: lambda) -> array")]
#[example("filter(array(5, NULL, 7), x -> x > 5)" => "[7]")]
fn filter(call: &Bound) -> Result<Expr> {
    let lambda = of_element(call)?.giving(call, &DataType::Boolean)?;
    elementwise(call.signature(call.declared_type()?), [call[0].clone()], lambda, indexed, |applied| {
        Ok(Value::Array(chosen(applied).map(|[item, _]| item).collect()))
    })
}

/// The lambda's value for the elements at each position. The shorter array is padded with NULLs.
#[function("zip_with(left: array, right: array, function: lambda)")]
#[example("zip_with(array(1, 2), array(10), (a, b) -> a + b)" => "[11,null]")]
fn zip_with(call: &Bound) -> Result<Expr> {
    let lambda = Lambda::bind(call, 2, &[element_type(&call[0]), element_type(&call[1])], 2)?;
    let spread = |[left, right]: [Value; 2]| {
        items(left).into_iter().zip_longest(items(right)).map(|pair| pair.or(Value::Null, Value::Null).into()).collect()
    };
    let signature = call.signature(DataType::array(lambda.result().clone()));
    elementwise::<2, 2>(signature, [call[0].clone(), call[1].clone()], lambda, spread, results)
}

/// The entries for which the lambda is true.
#[function("map_filter(map: map, predicate: lambda) -> map")]
#[example("map_filter(map(1, 5, 2, 0), (k, v) -> v > k)" => "{1:5}")]
fn map_filter(call: &Bound) -> Result<Expr> {
    let lambda = of_entry(call)?.giving(call, &DataType::Boolean)?;
    elementwise(call.signature(call.declared_type()?), [call[0].clone()], lambda, keyed, |applied| {
        Ok(Value::Map(chosen(applied).map(Into::into).collect()))
    })
}

/// The map with the lambda's values as its keys.
#[function("transform_keys(map: map, function: lambda)")]
#[example("transform_keys(map(1, 5), (k, v) -> k + v)" => "{6:5}")]
fn transform_keys(call: &Bound) -> Result<Expr> {
    let lambda = of_entry(call)?;
    let keys = MapKeys::new(call, lambda.result())?;
    let signature = call.signature(DataType::map(lambda.result().clone(), entry_types(&call[0]).1.clone()));
    elementwise(
        Signature { variant: keys.last_wins.to_string(), ..signature },
        [call[0].clone()],
        lambda,
        keyed,
        move |applied| keys.build(applied.map(|([_, value], key)| (key, value))),
    )
}

/// The map with the lambda's values as its values.
#[function("transform_values(map: map, function: lambda)")]
#[example("transform_values(map(1, 5), (k, v) -> k + v)" => "{1:6}")]
fn transform_values(call: &Bound) -> Result<Expr> {
    let lambda = of_entry(call)?;
    let signature = call.signature(DataType::map(entry_types(&call[0]).0.clone(), lambda.result().clone()));
    elementwise(signature, [call[0].clone()], lambda, keyed, |applied| {
        Ok(Value::Map(applied.map(|([key, _], value)| (key, value)).collect()))
    })
}

/// Each key of either map, with its first value in each.
fn joined(maps: [Value; 2]) -> Vec<[Value; 3]> {
    let (mut joined, mut positions) = (Vec::<(Value, [Option<Value>; 2])>::new(), FxHashMap::default());
    for (side, map) in izip!(0.., maps) {
        for (key, value) in entries(map) {
            let position = *positions.entry(key.normalized()).or_insert_with(|| {
                joined.push((key, [None, None]));
                joined.len() - 1
            });
            joined[position].1[side].get_or_insert(value);
        }
    }
    joined
        .into_iter()
        .map(|(key, [left, right])| [key, left.unwrap_or(Value::Null), right.unwrap_or(Value::Null)])
        .collect()
}

/// A map of the keys of both. The lambda makes each value from the key and its two values, of which one may be NULL.
#[function("map_zip_with(left: map, right: map, function: lambda)")]
#[example("map_zip_with(map(1, 5), map(1, 6, 2, 7), (k, a, b) -> a + b)" => "{1:11,2:null}")]
fn map_zip_with(call: &Bound) -> Result<Expr> {
    let ((left_key, left), (right_key, right)) = (entry_types(&call[0]), entry_types(&call[1]));
    let Some(key) = coercion::wider_type(left_key, right_key, call.conf.ansi)
        .filter(|key| [left_key, right_key].iter().all(|from| **from != DataType::String || *key == DataType::String))
    else {
        return Err(call.mismatch("MAP_ZIP_WITH_DIFF_TYPES", "the maps must have keys of one type"));
    };
    let lambda = Lambda::bind(call, 2, &[&key, left, right], 3)?;
    let maps = [(0, left), (1, right)]
        .map(|(position, value)| call.cast(position, &DataType::map(key.clone(), value.clone())));
    let (keys, signature) = (MapKeys::new(call, &key)?, call.signature(DataType::map(key, lambda.result().clone())));
    elementwise(signature, maps, lambda, joined, move |applied| {
        keys.build(applied.map(|([key, ..], value)| (key, value)))
    })
}
