//! Casts, written as functions.

use firesteel_plan::{Cast, EvalMode};

use crate::prelude::*;

/// `value`, cast to the type that the function is named after.
#[function(
    "boolean | tinyint | smallint | int | bigint | float | double | decimal | string | binary | date | time | \
     timestamp(value: any)"
)]
#[example("int('42'), string(1.50), decimal(2.5)" => "42, 1.50, 3")]
fn cast(call: &Bound) -> Result<Expr> {
    let to = crate::binding::signature::concrete_type(call.name).unwrap_or(DataType::Decimal(10, 0));
    let (mode, zone) = (EvalMode::of(call.conf), call.conf.time_zone.clone());
    Ok(call[0].wrap(ExprKind::Cast(Cast { to, mode, zone, explicit: true })))
}
