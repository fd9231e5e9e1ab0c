//! Outside ANSI mode, `true` equals 1 and `false` equals 0.

use firesteel_plan::{Comparison, Expr, ExprKind, Patterns};
use firesteel_types::{DataType, Result};

use super::{CoercionRule, cast_all};
use crate::scope::Scope;

pub const BOOLEAN_EQUALITY: CoercionRule = CoercionRule::whole("BooleanEquality", Patterns::COMPARISON, coerce)
    .summary("Outside ANSI mode, lets a boolean equal a number.")
    .required();

fn coerce(node: &Expr, scope: &Scope) -> Result<Option<Expr>> {
    let (ExprKind::Comparison(Comparison::Equal | Comparison::EqualNullSafe), [left, right]) = node.parts() else {
        return Ok(None);
    };
    let ((DataType::Boolean, number) | (number, DataType::Boolean)) = (left.data_type(), right.data_type()) else {
        return Ok(None);
    };
    cast_all(node, (number.is_numeric() && !scope.conf.ansi()).then(|| number.clone()), scope)
}
