//! Arrays as sets. Results keep the order in which elements first appear, and NULL equals NULL.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::tightest;
use crate::binding::Derived;
use crate::prelude::*;

fn set_of(array: &[Value]) -> FxHashSet<Value> {
    array.iter().map(Value::normalized).collect()
}

#[kernel]
fn distinct(array: Vec<Value>) -> Vec<Value> {
    array.iter().map(Value::normalized).unique().collect()
}

/// The array with each element once.
#[function("array_distinct(array: array) -> array")]
#[example("array_distinct(array(2, NULL, 2, 1, NULL))" => "[2,null,1]")]
fn array_distinct(call: &Bound) -> Result<Expr> {
    call.check_orderable(call[0].data_type())?;
    call.kernel(&DISTINCT, call.declared_type()?).build()
}

/// A function of two arrays that are cast to one type, which is also that of the result unless one is declared.
fn of_two(call: &Bound, kernel: &'static Derived) -> Result<Expr> {
    let arrays = [0, 1].map(|position| call[position].data_type());
    let common =
        tightest(arrays[0], arrays[1]).filter(|_| arrays.iter().all(|array| matches!(array, DataType::Array(_))));
    let common = common.ok_or_else(|| call.mismatch("BINARY_ARRAY_DIFF_TYPES", "both must be arrays of one type"))?;
    call.check_orderable(&common)?;
    let arguments = [0, 1].map(|position| call.cast(position, &common));
    call.kernel(kernel, call.declared_type().unwrap_or(common)).arguments(arguments).build()
}

#[kernel]
fn union(left: Vec<Value>, right: Vec<Value>) -> Vec<Value> {
    distinct([left, right].concat())
}

/// The elements that are in either array.
#[function("array_union(left: any, right: any)")]
#[example("array_union(array(2, 1, 2), array(3, 1))" => "[2,1,3]")]
fn array_union(call: &Bound) -> Result<Expr> {
    of_two(call, &UNION)
}

#[kernel]
fn intersection(left: Vec<Value>, right: Vec<Value>) -> Vec<Value> {
    let mut wanted = set_of(&right);
    left.iter().filter_map(|item| wanted.take(&item.normalized())).collect()
}

/// The elements that are in both arrays.
#[function("array_intersect(left: any, right: any)")]
#[example("array_intersect(array(2, 1, 2), array(3, 2))" => "[2]")]
fn array_intersect(call: &Bound) -> Result<Expr> {
    of_two(call, &INTERSECTION)
}

#[kernel]
fn difference(left: Vec<Value>, right: Vec<Value>) -> Vec<Value> {
    let mut seen = set_of(&right);
    left.iter().map(Value::normalized).filter(|item| seen.insert(item.clone())).collect()
}

/// The elements that are in the first array and not in the second.
#[function("array_except(left: any, right: any)")]
#[example("array_except(array(2, 1, 2), array(1))" => "[2]")]
fn array_except(call: &Bound) -> Result<Expr> {
    of_two(call, &DIFFERENCE)
}

#[kernel]
fn overlap(left: Vec<Value>, right: Vec<Value>) -> Option<bool> {
    let others = set_of(&right);
    let found = left.iter().any(|item| !item.is_null() && others.contains(&item.normalized()));
    (found || left.is_empty() || right.is_empty() || !left.iter().chain(&right).any(Value::is_null)).then_some(found)
}

/// Whether the arrays share an element; NULL if they might, through a NULL.
#[function("arrays_overlap(left: any, right: any) -> boolean")]
#[example("arrays_overlap(array(1, 2), array(2)), arrays_overlap(array(1), array(NULL, 2))" => "true, NULL")]
fn arrays_overlap(call: &Bound) -> Result<Expr> {
    of_two(call, &OVERLAP)
}
