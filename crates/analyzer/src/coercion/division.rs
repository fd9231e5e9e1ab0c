//! `/` never truncates, and `div` always gives a BIGINT.

use firesteel_plan::{ArithmeticOp, Expr, ExprKind, Patterns};
use firesteel_types::{DataType, Result};

use super::{CoercionRule, cast_all, cast_children};
use crate::scope::Scope;

pub const DIVISION: CoercionRule = CoercionRule::whole("Division", Patterns::ARITHMETIC, coerce)
    .summary("Divides integers as doubles with `/`, and as BIGINTs with `div`.")
    .required();

fn coerce(node: &Expr, scope: &Scope) -> Result<Option<Expr>> {
    let (ExprKind::Arithmetic(arithmetic), [left, right]) = node.parts() else { return Ok(None) };
    let is_number = |operand: &Expr| operand.data_type().is_numeric() || *operand.data_type() == DataType::Null;
    match arithmetic.op {
        ArithmeticOp::Divide
            if is_number(left) && is_number(right) && !matches!(left.data_type(), DataType::Decimal(..)) =>
        {
            cast_all(node, Some(DataType::Double), scope)
        }
        ArithmeticOp::IntegralDivide => {
            cast_children(node, scope, |_, from| from.is_integral().then_some(DataType::Long))
        }
        _ => Ok(None),
    }
}
