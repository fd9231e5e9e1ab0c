//! A string beside another type is parsed: in ANSI mode as the widest type of that kind, so that nothing is cut off.

use firesteel_plan::{Expr, ExprKind, Patterns, UnaryOp};
use firesteel_types::coercion::{is_ansi_interval, is_atomic, wider_type};
use firesteel_types::{DataType, Result};

use super::{CoercionRule, cast_all, cast_children};
use crate::scope::Scope;

pub const PROMOTE_STRINGS: CoercionRule = CoercionRule::whole("PromoteStrings", Patterns::ALL, coerce)
    .summary("Parses a string that is compared or computed with a value of another type.")
    .required();

fn coerce(node: &Expr, scope: &Scope) -> Result<Option<Expr>> {
    let strings_as =
        |to: DataType| cast_children(node, scope, |_, from| (*from == DataType::String).then(|| to.clone()));
    let ansi = scope.conf.ansi();
    match node.parts() {
        (ExprKind::Unary(UnaryOp::Minus | UnaryOp::Positive | UnaryOp::Abs, _), _) => strings_as(DataType::Double),
        (ExprKind::Arithmetic(_), _) if !ansi => strings_as(DataType::Double),
        (ExprKind::And | ExprKind::Or, operands)
            if ansi && operands.iter().any(|o| *o.data_type() == DataType::Boolean) =>
        {
            strings_as(DataType::Boolean)
        }
        (ExprKind::Arithmetic(_) | ExprKind::Comparison(_), [left, right]) => {
            let ((DataType::String, other) | (other, DataType::String)) = (left.data_type(), right.data_type()) else {
                return Ok(None);
            };
            let common = match other {
                _ if !is_atomic(other) || is_ansi_interval(other) => None,
                _ if ansi => wider_type(&DataType::String, other, ansi),
                DataType::Decimal(..) => Some(DataType::Double),
                _ => Some(other.clone()),
            };
            cast_all(node, common, scope)
        }
        _ => Ok(None),
    }
}
