//! The value of a group's first or last row.

use firesteel_columns::fold::{Fold, Pick};
use firesteel_plan::function::AggregateRole;

use super::value_inputs;
use crate::prelude::*;

fn positional(call: &Bound, pick: Pick) -> Result<Expr> {
    let Some(Value::Boolean(flag)) = call[1].as_literal() else {
        bail!("_LEGACY_ERROR_TEMP_1144", "The second argument of `{}` must be `true` or `false`.", call.name);
    };
    let ignore_nulls = *flag || call.ignore_nulls == Some(true);
    let state = State::of(Fold::Pick(pick), value_inputs(call.input(0), !ignore_nulls), call[0].data_type().clone());
    call.one_fold(vec![call[0].clone()], state).variant(ignore_nulls).role(AggregateRole::OrderSensitive).build()
}

/// The first row's value, or with `IGNORE NULLS` the first that is not NULL.
#[aggregate("first, first_value | any_value(value: any, ignoreNulls: any = false) -> value", ignore_nulls)]
#[example("first(a), first(a, true), first(a) IGNORE NULLS FROM VALUES (NULL), (7), (8) t(a)" => "NULL, 7, 7")]
fn first(call: &Bound) -> Result<Expr> {
    positional(call, Pick::First)
}

/// The last row's value, or with `IGNORE NULLS` the last that is not NULL.
#[aggregate("last, last_value(value: any, ignoreNulls: any = false) -> value", ignore_nulls)]
#[example("last(a), last(a, true) FROM VALUES (7), (8), (NULL) t(a)" => "NULL, 8")]
fn last(call: &Bound) -> Result<Expr> {
    positional(call, Pick::Last)
}
