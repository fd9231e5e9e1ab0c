//! The casts that any operator makes unasked.

use firesteel_plan::{ArithmeticOp, Expr, ExprKind, Patterns, UnaryOp};
use firesteel_types::coercion::{implicit_cast, tightest_common_type};
use firesteel_types::{DataType, Result};

use super::{CoercionRule, cast_all, cast_children};
use crate::scope::Scope;

pub const IMPLICIT_TYPE_CASTS: CoercionRule = CoercionRule::whole("ImplicitTypeCasts", Patterns::ALL, coerce)
    .summary("Widens an operator's operands to one type, and gives a bare NULL the type that it needs.")
    .required();

fn coerce(node: &Expr, scope: &Scope) -> Result<Option<Expr>> {
    let ansi = scope.conf.ansi();
    let implicitly = |to: DataType| cast_children(node, scope, |_, from| implicit_cast(from, &to.clone().into(), ansi));
    let null_as = |to: DataType| cast_children(node, scope, |_, from| (*from == DataType::Null).then(|| to.clone()));
    match node.parts() {
        (ExprKind::Comparison(_), [left, right]) => {
            cast_all(node, tightest_common_type(left.data_type(), right.data_type(), ansi), scope)
        }
        (ExprKind::Arithmetic(arithmetic), [left, right]) => {
            use ArithmeticOp::*;
            match (tightest_common_type(left.data_type(), right.data_type(), ansi), arithmetic.op) {
                (Some(DataType::Null), BitwiseAnd | BitwiseOr | BitwiseXor) => null_as(DataType::Integer),
                (Some(DataType::Null), IntegralDivide) => null_as(DataType::Long),
                (Some(DataType::Null), _) => null_as(DataType::Double),
                (common, _) => cast_all(node, common, scope),
            }
        }
        (ExprKind::Unary(UnaryOp::BitwiseNot, _), _) => null_as(DataType::Integer),
        (ExprKind::Unary(..), _) => null_as(DataType::Double),
        (ExprKind::And | ExprKind::Or, _) => null_as(DataType::Boolean),
        (ExprKind::Not, _) => implicitly(DataType::Boolean),
        (ExprKind::Like { .. } | ExprKind::StringPredicate(_), _) => implicitly(DataType::String),
        _ => Ok(None),
    }
}
