//! `array_sort`: a stable merge sort in which all pending merges, of all rows, make their next comparison at once.

use std::collections::VecDeque;

use firesteel_plan::function::CallLambda;

use super::{Lambda, higher_order};
use crate::collections::element_type;
use crate::prelude::*;

/// Two sorted runs of one row's array, and what has been taken from them.
struct Merge {
    row: u32,
    runs: [VecDeque<Value>; 2],
    merged: Vec<Value>,
}

impl Merge {
    fn is_pending(&self) -> bool {
        self.runs.iter().all(|run| !run.is_empty())
    }
}

/// Merges each pair of neighbouring runs of `width` elements.
fn merge_runs(arrays: &mut [Value], width: usize, comparator: &Lambda, run: CallLambda) -> Result<()> {
    let mut merges = Vec::new();
    for (array, row) in arrays.iter_mut().zip(0..) {
        let Value::Array(items) = array else { continue };
        let mut items = items.drain(..);
        while items.len() > 0 {
            merges.push(Merge {
                row,
                runs: [(); 2].map(|()| items.by_ref().take(width).collect()),
                merged: Vec::new(),
            });
        }
    }
    let mut pending: Vec<_> = merges.iter_mut().filter(|merge| merge.is_pending()).collect();
    while !pending.is_empty() {
        let rows: Vec<_> = pending.iter().map(|merge| merge.row).collect();
        // The later element comes first, as in Java, so that only a negative answer moves it.
        let answers = comparator.apply(run, &rows, |number, at| &pending[at].runs[1 - number][0])?;
        for (merge, answer) in pending.iter_mut().zip(answers) {
            let Value::Int(order) = answer else {
                bail!("COMPARATOR_RETURNS_NULL", "The comparator of `array_sort` gave NULL.")
            };
            merge.merged.extend(merge.runs[usize::from(order < 0)].pop_front());
        }
        pending.retain(|merge| merge.is_pending());
    }
    for Merge { row, runs, merged } in merges {
        if let Value::Array(items) = &mut arrays[row as usize] {
            items.extend(merged.into_iter().chain(runs.into_iter().flatten()));
        }
    }
    Ok(())
}

#[kernel]
fn sorted_nulls_last(mut array: Vec<Value>) -> Vec<Value> {
    array.sort_by(|a, b| a.is_null().cmp(&b.is_null()).then_with(|| a.compare(b)));
    array
}

/// The elements in order with NULLs last, or else in the order of a comparator that gives a negative number, zero or a
/// positive one.
#[function("array_sort(array: array, comparator?: lambda) -> array")]
#[example("array_sort(array(2, NULL, 1)), array_sort(array(1, 3, 2), (a, b) -> b - a)" => "[1,2,null], [3,2,1]")]
fn array_sort(call: &Bound) -> Result<Expr> {
    let element = element_type(&call[0]);
    if call.arguments.len() == 1 {
        call.check_orderable(element)?;
        return call.kernel(&SORTED_NULLS_LAST, call.declared_type()?).build();
    }
    let comparator = Lambda::bind(call, 1, &[element, element], 2)?.giving(call, &DataType::Integer)?;
    higher_order(
        call.signature(call.declared_type()?),
        [call[0].clone()],
        vec![comparator.expr.clone()],
        move |[mut arrays], run| {
            let longest =
                arrays.iter().map(|array| if let Value::Array(items) = array { items.len() } else { 0 }).max();
            for width in
                std::iter::successors(Some(1), |width| Some(width * 2)).take_while(|&width| Some(width) < longest)
            {
                merge_runs(&mut arrays, width, &comparator, run)?;
            }
            Ok(arrays)
        },
    )
}
