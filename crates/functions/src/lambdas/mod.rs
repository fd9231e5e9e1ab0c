//! Functions that take lambdas. Each is one of the loops that both back ends know, or is made of one.

mod elementwise;
mod folding;

use std::sync::Arc;

use firesteel_plan::function::{HigherOrderBody, HigherOrderFunction, Iteration, Loop, Signature};

use crate::prelude::*;

/// The lambda at `position`, with its variables resolved. It takes `types`, and may leave out those past the first
/// `required`. Any other expression is a constant lambda.
fn lambda(call: &Bound, position: usize, types: &[&DataType], required: usize) -> Result<Expr> {
    let ExprKind::UnresolvedLambda(names) = call[position].kind() else {
        return Ok(call[position].wrap(ExprKind::Lambda([].into())));
    };
    let Some(types) = types.get(..names.len()).filter(|_| names.len() >= required) else {
        bail!(
            "INVALID_LAMBDA_FUNCTION_CALL.NUM_ARGS_MISMATCH",
            "`{}` needs a lambda of {required} variables.",
            call.name
        );
    };
    let bind = call.bind_lambda.ok_or_else(|| Error::unsupported("a lambda here"))?;
    bind(position, &types.iter().copied().cloned().collect::<Vec<_>>())
}

/// Refuses a lambda that gives another type.
fn giving(lambda: Expr, call: &Bound, wanted: &DataType) -> Result<Expr> {
    match lambda.data_type() {
        found if found.same_shape(wanted) => Ok(lambda),
        found => Err(call.mismatch("UNEXPECTED_INPUT_TYPE", format!("the lambda must give {wanted}, not {found}"))),
    }
}

fn higher_order(signature: Signature, body: HigherOrderBody, children: Vec<Expr>) -> Expr {
    Expr::new(ExprKind::HigherOrder(Arc::new(HigherOrderFunction { signature, body })), children)
}

/// A loop whose lambda takes an element.
fn over_elements(call: &Bound, iteration: Iteration, result: DataType, children: Vec<Expr>) -> Expr {
    higher_order(call.signature(result), HigherOrderBody::Loop(Loop { iteration, spreads: false }), children)
}

/// A loop whose lambda takes the fields of an element, such as a map's key and value.
fn over_fields(call: &Bound, iteration: Iteration, result: DataType, children: Vec<Expr>) -> Expr {
    let signature = Signature { variant: "over fields".into(), ..call.signature(result) };
    higher_order(signature, HigherOrderBody::Loop(Loop { iteration, spreads: true }), children)
}
