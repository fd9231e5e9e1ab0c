//! The least and the greatest value.

use firesteel_columns::fold::Fold;
use firesteel_plan::function::AggregateRole;

use crate::prelude::*;

fn extreme(call: &Bound, fold: Fold, role: AggregateRole) -> Result<Expr> {
    let data_type = call[0].data_type();
    call.check_orderable(data_type)?;
    call.folds([State::new(fold, Some(call.input(0)), data_type.clone())], |[value]| Ok(value))?.role(role).build()
}

/// The least value.
#[aggregate("min(value: any) -> value")]
#[example("min(a) FROM VALUES ('pear'), (NULL), ('fig') t(a)" => "fig")]
fn min(call: &Bound) -> Result<Expr> {
    extreme(call, Fold::Min, AggregateRole::Min)
}

/// The greatest value. NaN exceeds every other number.
#[aggregate("max(value: any) -> value")]
#[example("max(a) FROM VALUES (4), (NULL), (9) t(a)" => "9")]
fn max(call: &Bound) -> Result<Expr> {
    extreme(call, Fold::Max, AggregateRole::Max)
}

/// Whether every value that is not NULL is true.
#[aggregate("bool_and, every(value: boolean) -> boolean")]
#[example("bool_and(a) FROM VALUES (true), (NULL), (false) t(a)" => "false")]
fn bool_and(call: &Bound) -> Result<Expr> {
    min(call)
}

/// Whether some value is true.
#[aggregate("bool_or, any, some(value: boolean) -> boolean")]
#[example("bool_or(a) FROM VALUES (true), (NULL), (false) t(a)" => "true")]
fn bool_or(call: &Bound) -> Result<Expr> {
    max(call)
}
