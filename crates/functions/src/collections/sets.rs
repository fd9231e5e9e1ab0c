//! Arrays as sets. Results keep the order in which elements first appear, and NULL equals NULL.

use firesteel_types::byte_form;

use super::{Distinct, normalized_key, tightest};
use crate::binding::Derived;
use crate::prelude::*;

/// Appends an array of those `elements` that have not been `seen`, once each and with their floats normalized.
fn push_new<'a>(
    elements: impl Iterator<Item = Datum<'a>>,
    mut seen: Distinct<'a>,
    out: &mut Vec<u8>,
    results: &mut VectorBuilder,
) {
    for element in elements.filter(|element| seen.insert(*element).is_none()) {
        if let Datum::Nested(_) = element {
            out.clear();
            byte_form::encode(element, true, out);
            results.elements().push(Datum::Bytes(out));
        } else {
            results.elements().push(normalized_key(element));
        }
    }
    results.close();
}

#[kernel]
fn distinct(array: Items, out: &mut Vec<u8>, results: &mut VectorBuilder) {
    push_new(array.iter(), Distinct::default(), out, results);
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
fn union<'a>(left: Items<'a>, right: Items<'a>, out: &mut Vec<u8>, results: &mut VectorBuilder) {
    push_new(left.iter().chain(right.iter()), Distinct::default(), out, results);
}

/// The elements that are in either array.
#[function("array_union(left: any, right: any)")]
#[example("array_union(array(2, 1, 2), array(3, 1))" => "[2,1,3]")]
fn array_union(call: &Bound) -> Result<Expr> {
    of_two(call, &UNION)
}

#[kernel]
fn intersection<'a>(left: Items<'a>, right: Items<'a>, out: &mut Vec<u8>, results: &mut VectorBuilder) {
    let wanted: Distinct = right.iter().collect();
    push_new(left.iter().filter(|item| wanted.number_of(*item).is_some()), Distinct::default(), out, results);
}

/// The elements that are in both arrays.
#[function("array_intersect(left: any, right: any)")]
#[example("array_intersect(array(2, 1, 2), array(3, 2))" => "[2]")]
fn array_intersect(call: &Bound) -> Result<Expr> {
    of_two(call, &INTERSECTION)
}

#[kernel]
fn difference<'a>(left: Items<'a>, right: Items<'a>, out: &mut Vec<u8>, results: &mut VectorBuilder) {
    push_new(left.iter(), right.iter().collect(), out, results);
}

/// The elements that are in the first array and not in the second.
#[function("array_except(left: any, right: any)")]
#[example("array_except(array(2, 1, 2), array(1))" => "[2]")]
fn array_except(call: &Bound) -> Result<Expr> {
    of_two(call, &DIFFERENCE)
}

#[kernel]
fn overlap<'a>(left: Items<'a>, right: Items<'a>) -> Option<bool> {
    let others: Distinct = right.iter().collect();
    let found = left.iter().any(|item| !item.is_null() && others.number_of(item).is_some());
    (found || left.is_empty() || right.is_empty() || !left.iter().chain(right.iter()).any(Datum::is_null))
        .then_some(found)
}

/// Whether the arrays share an element; NULL if they might, through a NULL.
#[function("arrays_overlap(left: any, right: any) -> boolean")]
#[example("arrays_overlap(array(1, 2), array(2)), arrays_overlap(array(1), array(NULL, 2))" => "true, NULL")]
fn arrays_overlap(call: &Bound) -> Result<Expr> {
    of_two(call, &OVERLAP)
}
