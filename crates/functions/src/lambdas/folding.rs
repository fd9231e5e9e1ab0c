//! Functions that go through an array in order. Each step takes the next element of every row that has one.

use super::{Lambda, higher_order};
use crate::collections::{element_type, items};
use crate::prelude::*;

/// The elements of each row's array, and the rows whose array is not NULL.
fn open(arrays: Vec<Value>) -> (Vec<Vec<Value>>, Vec<u32>) {
    let present = (0..arrays.len() as u32).filter(|&row| !arrays[row as usize].is_null()).collect();
    (arrays.into_iter().map(items).collect(), present)
}

/// Whether the lambda is true for some element, or with `forall` for every one. NULL if that hangs on a NULL.
#[function("exists | forall(array: array, predicate: lambda) -> boolean")]
#[example("exists(array(1, NULL), x -> x > 0), forall(array(1, NULL), x -> x > 0)" => "true, NULL")]
fn exists(call: &Bound) -> Result<Expr> {
    let lambda = Lambda::bind(call, 1, &[element_type(&call[0])], 1)?.giving(call, &DataType::Boolean)?;
    let decisive = call.name == "exists";
    higher_order(
        call.signature(DataType::Boolean),
        [call[0].clone()],
        vec![lambda.expr.clone()],
        move |[arrays], run| {
            let mut results: Vec<_> =
                arrays.iter().map(|x| if x.is_null() { Value::Null } else { Value::Boolean(!decisive) }).collect();
            let (arrays, mut rows) = open(arrays);
            for index in 0..arrays.iter().map(Vec::len).max().unwrap_or(0) {
                rows.retain(|&row| {
                    index < arrays[row as usize].len() && results[row as usize] != Value::Boolean(decisive)
                });
                let answers = lambda.apply(run, &rows, |_, at| &arrays[rows[at] as usize][index])?;
                for (&row, answer) in
                    rows.iter().zip(answers).filter(|(_, answer)| *answer != Value::Boolean(!decisive))
                {
                    results[row as usize] = answer;
                }
            }
            Ok(results)
        },
    )
}

/// Starts from `start`, lets `merge` add each element to it in turn, and then applies `finish`.
#[function("aggregate, reduce(array: array, start: any, merge: lambda, finish?: lambda)")]
#[example("aggregate(array(1, 2, 3), 0, (n, x) -> n * 10 + x, n -> -n)" => "-123")]
fn aggregate_array(call: &Bound) -> Result<Expr> {
    let state = call[1].data_type();
    let merge = Lambda::bind(call, 2, &[state, element_type(&call[0])], 2)?.giving(call, state)?;
    let finish = (call.arguments.len() > 3).then(|| Lambda::bind(call, 3, &[state], 1)).transpose()?;
    let signature = call.signature(finish.as_ref().map_or(state, Lambda::result).clone());
    let lambdas = [&merge].into_iter().chain(&finish).map(|lambda| lambda.expr.clone()).collect();
    higher_order(signature, [call[0].clone(), call[1].clone()], lambdas, move |[arrays, mut states], run| {
        let (arrays, present) = open(arrays);
        let mut rows = present.clone();
        for index in 0..arrays.iter().map(Vec::len).max().unwrap_or(0) {
            rows.retain(|&row| index < arrays[row as usize].len());
            let variable =
                |number: usize, at: usize| [&states[rows[at] as usize], &arrays[rows[at] as usize][index]][number];
            let merged = merge.apply(run, &rows, variable)?;
            rows.iter().zip(merged).for_each(|(&row, state)| states[row as usize] = state);
        }
        let finished = match &finish {
            Some(finish) => finish.apply(run, &present, |_, at| &states[present[at] as usize])?,
            None => present.iter().map(|&row| std::mem::replace(&mut states[row as usize], Value::Null)).collect(),
        };
        states.fill(Value::Null);
        present.iter().zip(finished).for_each(|(&row, result)| states[row as usize] = result);
        Ok(states)
    })
}
