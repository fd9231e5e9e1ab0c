//! Arithmetic on dates, times and intervals belongs to the function library, apart from adding two like intervals.

use firesteel_plan::{ArithmeticOp, EvalMode, Expr, ExprKind, Patterns};
use firesteel_types::coercion::{is_ansi_interval, is_datetime, tightest_common_type};
use firesteel_types::{DataType, Result};

use super::{CoercionRule, cast_all};
use crate::scope::Scope;

pub const RESOLVE_BINARY_ARITHMETIC: CoercionRule =
    CoercionRule::whole("ResolveBinaryArithmetic", Patterns::ARITHMETIC, resolve)
        .summary("Turns arithmetic on dates, times and intervals into calls of their functions.")
        .required();

fn resolve(node: &Expr, scope: &Scope) -> Result<Option<Expr>> {
    let (ExprKind::Arithmetic(arithmetic), operands @ [left, right]) = node.parts() else { return Ok(None) };
    if !operands.iter().any(|operand| is_temporal(operand.data_type())) {
        return Ok(None);
    }
    let common = tightest_common_type(left.data_type(), right.data_type(), scope.conf.ansi()).filter(is_ansi_interval);
    let symbol = match arithmetic.op {
        ArithmeticOp::Add | ArithmeticOp::Subtract if common.is_some() => return cast_all(node, common, scope),
        ArithmeticOp::Add => "+",
        ArithmeticOp::Subtract => "-",
        ArithmeticOp::Multiply => "*",
        ArithmeticOp::Divide => "/",
        ArithmeticOp::IntegralDivide if common.is_some() => "div",
        _ => return Ok(None),
    };
    let prefix = if arithmetic.mode == EvalMode::Try { "try_" } else { "" };
    scope.call(&format!("{prefix}temporal{symbol}"), operands).map(Some)
}

fn is_temporal(data_type: &DataType) -> bool {
    is_datetime(data_type)
        || is_ansi_interval(data_type)
        || matches!(data_type, DataType::Time(_) | DataType::CalendarInterval)
}
