//! The core arithmetic operators, under their names as functions.

use firesteel_plan::{Arithmetic, ArithmeticOp, Cast, EvalMode, TreeNode, UnaryOp};
use firesteel_types::coercion::{is_ansi_interval, is_datetime, wider_type};

use crate::prelude::*;

/// The absolute value.
#[function("abs(x: numeric|year_month|day_time) -> x")]
#[example("abs(-2.5)" => "2.5")]
fn abs(call: &Bound) -> Result<Expr> {
    Ok(call[0].wrap(ExprKind::Unary(UnaryOp::Abs, call.mode())))
}

/// `-x` or `+x`.
#[function("negative | positive(x: numeric|year_month|day_time|interval) -> x")]
#[example("negative(4), positive(4)" => "-4, 4")]
fn signed(call: &Bound) -> Result<Expr> {
    if call.name == "positive" {
        return Ok(call[0].wrap(ExprKind::Unary(UnaryOp::Positive, call.mode())));
    }
    call.replaced_by(call[0].wrap(ExprKind::Unary(UnaryOp::Minus, call.mode())))
}

/// The analyzer gives the operands their common type.
fn binary(call: &Bound, op: ArithmeticOp) -> Expr {
    let arithmetic = Arithmetic { op, mode: call.mode(), allow_precision_loss: call.conf.allow_precision_loss() };
    Expr::new(ExprKind::Arithmetic(arithmetic), call.arguments.clone())
}

/// The remainder, with the sign of the dividend. `try_mod` gives NULL for a divisor of zero.
#[function("mod | try_mod(dividend: any, divisor: any)")]
#[example("mod(-7, 3), try_mod(7, 0)" => "-1, NULL")]
fn remainder(call: &Bound) -> Result<Expr> {
    call.replaced_by(binary(call, ArithmeticOp::Remainder))
}

/// The remainder, made positive.
#[function("pmod(dividend: any, divisor: any)")]
#[example("pmod(-7, 3)" => "2")]
fn pmod(call: &Bound) -> Result<Expr> {
    Ok(binary(call, ArithmeticOp::Pmod))
}

/// The whole part of the quotient, as a bigint.
#[function("div(dividend: any, divisor: any)")]
#[example("div(-7, 2)" => "-3")]
fn div(call: &Bound) -> Result<Expr> {
    Ok(binary(call, ArithmeticOp::IntegralDivide))
}

/// Arithmetic that gives NULL on overflow or division by zero.
#[function("try_add | try_subtract | try_multiply | try_divide(left: any, right: any)")]
#[example("try_add(2147483647, 1), try_multiply(6, 7), try_divide(1, 0)" => "NULL, 42, NULL")]
fn try_arithmetic(call: &Bound) -> Result<Expr> {
    let (op, temporal) = match call.name {
        "try_add" => (ArithmeticOp::Add, "temporal+"),
        "try_subtract" => (ArithmeticOp::Subtract, "temporal-"),
        "try_multiply" => (ArithmeticOp::Multiply, "temporal*"),
        _ => (ArithmeticOp::Divide, "temporal/"),
    };
    let is_temporal = |argument: &Expr| {
        let data_type = argument.data_type();
        is_datetime(data_type)
            || is_ansi_interval(data_type)
            || matches!(data_type, DataType::CalendarInterval | DataType::Time(_))
    };
    let core = binary(call, op);
    // Text that is no number gives NULL too, so its cast must not be left to the analyzer.
    if let [left, right] = &call.arguments[..]
        && [left, right].iter().any(|it| *it.data_type() == DataType::String)
        && let Some(wider) =
            wider_type(left.data_type(), right.data_type(), call.conf.ansi()).filter(DataType::is_numeric)
    {
        let to = Cast { to: wider, mode: EvalMode::Try, zone: call.conf.time_zone().clone(), explicit: false };
        return call
            .replaced_by(core.with_children([left, right].map(|it| it.wrap(ExprKind::Cast(to.clone()))).into()));
    }
    if core.is_resolved() || !call.arguments.iter().any(is_temporal) {
        return call.replaced_by(core);
    }
    call.try_eval(|arguments| call.invoke(temporal, arguments))
}
