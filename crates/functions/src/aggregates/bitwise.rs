//! Bitwise aggregates.

use firesteel_columns::fold::{Bitwise, Fold};

use crate::prelude::*;

/// The bitwise AND, OR or exclusive OR of the values.
#[aggregate("bit_and | bit_or | bit_xor(value: exact integral) -> value")]
#[example("bit_and(a), bit_or(a), bit_xor(a) FROM VALUES (12), (10), (NULL) t(a)" => "8, 14, 6")]
fn bits(call: &Bound) -> Result<Expr> {
    let op = match call.name {
        "bit_and" => Bitwise::And,
        "bit_or" => Bitwise::Or,
        _ => Bitwise::Xor,
    };
    call.folds([State::new(Fold::Bitwise(op), Some(call.input(0)), call.declared_type()?)], |[bits]| Ok(bits))?.build()
}
