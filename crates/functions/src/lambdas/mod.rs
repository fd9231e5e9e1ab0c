//! Functions that take lambdas. A lambda runs on columns: the elements of many rows at once.

mod elementwise;
mod folding;
mod sorting;

use std::ops::Range;
use std::sync::Arc;

use firesteel_plan::function::{CallLambda, HigherOrderFunction, Signature};
use firesteel_runtime::{Vector, VectorBuilder, Width};

use crate::prelude::*;

/// Rows are taken in batches of about this many bytes, since their elements are all unpacked at once.
const BATCH_BYTES: usize = 1 << 19;

/// An argument that is a lambda, with its variables resolved.
#[derive(Clone)]
struct Lambda {
    position: usize,
    expr: Expr,
    /// The types of the variables that it has.
    types: Vec<DataType>,
}

impl Lambda {
    /// It takes `types`, and may leave out those past the first `required`. Any other expression is a constant lambda.
    fn bind(call: &Bound, position: usize, types: &[&DataType], required: usize) -> Result<Self> {
        let ExprKind::UnresolvedLambda(names) = call[position].kind() else {
            return Ok(Self { position, expr: call[position].wrap(ExprKind::Lambda([].into())), types: Vec::new() });
        };
        let Some(types) = types.get(..names.len()).filter(|_| names.len() >= required) else {
            bail!(
                "INVALID_LAMBDA_FUNCTION_CALL.NUM_ARGS_MISMATCH",
                "`{}` needs a lambda of {required} variables.",
                call.name
            );
        };
        let types: Vec<_> = types.iter().copied().cloned().collect();
        let bind = call.bind_lambda.ok_or_else(|| Error::unsupported("a lambda here"))?;
        Ok(Self { position, expr: bind(position, &types)?, types })
    }

    fn result(&self) -> &DataType {
        self.expr.data_type()
    }

    /// Refuses a lambda that gives another type.
    fn giving(self, call: &Bound, wanted: &DataType) -> Result<Self> {
        match self.result() {
            found if found.same_shape(wanted) => Ok(self),
            found => Err(call.mismatch("UNEXPECTED_INPUT_TYPE", format!("the lambda must give {wanted}, not {found}"))),
        }
    }

    /// Its value for each of `rows`. `variable` gives a variable's value from its number and the place in `rows`.
    fn apply<'a>(
        &self,
        run: CallLambda,
        rows: &[u32],
        variable: impl Fn(usize, usize) -> &'a Value,
    ) -> Result<Vec<Value>> {
        if rows.is_empty() {
            return Ok(Vec::new());
        }
        let column =
            |(number, data_type)| Vector::from_values(data_type, (0..rows.len()).map(|at| variable(number, at)));
        let variables: Vec<_> = self.types.iter().enumerate().map(column).collect();
        Ok(values_of(&run(self.position, rows, &variables)?, self.result()))
    }
}

fn values_of(column: &Vector, data_type: &DataType) -> Vec<Value> {
    (0..column.len()).map(|row| column.get(row).to_value(data_type)).collect()
}

/// How many of the first of `rows` make a batch. It is at least one.
fn batch_rows(columns: &[Vector], rows: Range<usize>) -> usize {
    let bytes = |row| columns.iter().map(|column| column.get(row).bytes().len()).sum::<usize>();
    let before = rows.scan(0, |total, row| Some(std::mem::replace(total, *total + bytes(row))));
    before.take_while(|before| *before < BATCH_BYTES).count()
}

/// A call of `arguments` and then `lambdas`. `body` is given the values of each argument for a batch of rows.
fn higher_order<const N: usize>(
    signature: Signature,
    arguments: [Expr; N],
    lambdas: Vec<Expr>,
    body: impl Fn([Vec<Value>; N], CallLambda) -> Result<Vec<Value>> + Send + Sync + 'static,
) -> Result<Expr> {
    let (types, result) =
        (arguments.each_ref().map(|argument| argument.data_type().clone()), signature.data_type.clone());
    let body = Box::new(move |columns: &[Vector], run: CallLambda| {
        let (rows, mut scratch) = (columns.first().map_or(0, Vector::len), Vec::new());
        let mut results = VectorBuilder::new(Width::of_type(&result), rows);
        while results.len() < rows {
            let (first, count) = (results.len(), batch_rows(columns, results.len()..rows));
            let values = |at: usize| columns.get(at).map(|column| values_of(&column.slice(first, count), &types[at]));
            let mut run = |lambda, rows: &[u32], variables: &[Vector]| {
                run(lambda, &rows.iter().map(|row| row + first as u32).collect::<Vec<_>>(), variables)
            };
            let computed = body(std::array::from_fn(|at| values(at).unwrap_or_default()), &mut run)?;
            computed.iter().try_for_each(|value| results.try_push(value.to_datum(&mut scratch)))?;
        }
        Ok(results.finish())
    });
    let kind = ExprKind::HigherOrder(Arc::new(HigherOrderFunction { signature, body }));
    Ok(Expr::new(kind, arguments.into_iter().chain(lambdas).collect()))
}
