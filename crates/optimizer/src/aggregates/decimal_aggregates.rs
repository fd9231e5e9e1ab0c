//! Spark averages a short decimal by dividing its unscaled sum as a double, which now and then rounds the last digit
//! the other way. This does the same, so it cannot be excluded. Sums need no rule: they are always of unscaled integers.

use std::sync::Arc;

use firesteel_columns::fold::Fold;
use firesteel_plan::function::{AggregateFunction, AggregateRole, Signature};
use firesteel_plan::*;
use firesteel_types::{Conf, DataType, MAX_PRECISION, Result, Value, pow10};

use crate::algebra::aggregation::AggregateCall;

/// The decimal digits that a double always holds.
const DOUBLE_DIGITS: u8 = 15;
const VARIANT: &str = "unscaled";

pub const DECIMAL_AGGREGATES: Rule<Plan> = Rule::whole("DecimalAggregates", Patterns::AGGREGATE_EXPRESSION, rewrite)
    .summary("Finishes the average of a short decimal in floating point, as Spark does.")
    .required();

fn rewrite(plan: &Plan, context: &RuleContext) -> Result<Option<Plan>> {
    plan.transform_all_expressions(Patterns::AGGREGATE_EXPRESSION, &mut |expr| Ok(average(expr, &context.conf)))
}

fn average(expr: &Expr, conf: &Conf) -> Option<Expr> {
    let call = AggregateCall::of(expr)?;
    let AggregateFunction { signature, nullable, states, role: AggregateRole::Average, .. } = &**call.function else {
        return None;
    };
    if !matches!(signature.data_type, DataType::Decimal(..=DOUBLE_DIGITS, _)) || signature.variant == VARIANT {
        return None;
    }
    let state = |fold: Fold| {
        let (at, state) = states.iter().enumerate().find(|(_, state)| state.fold == fold)?;
        Some(Expr::bound(at, state.data_type.clone(), true))
    };
    let (sum, count) = (state(Fold::Sum)?, state(Fold::Count)?);
    let unit = Expr::literal(Value::Float(pow10(sum.data_type().scale()) as f64), DataType::Double);
    let unscaled = sum.wrap(ExprKind::CheckOverflow(DataType::Decimal(MAX_PRECISION, 0), EvalMode::Try));
    let divide = |dividend: Expr, divisor: Expr| {
        let division = Arithmetic { op: ArithmeticOp::Divide, mode: EvalMode::Try, allow_precision_loss: true };
        Expr::new(ExprKind::Arithmetic(division), [dividend, divisor].map(|x| x.cast(&DataType::Double, conf)).into())
    };
    let cast =
        Cast { to: signature.data_type.clone(), mode: EvalMode::Try, zone: conf.time_zone().clone(), explicit: false };
    let function = Arc::new(AggregateFunction {
        signature: Signature { variant: VARIANT.into(), ..signature.clone() },
        nullable: *nullable,
        states: states.clone(),
        finish: divide(divide(unscaled, count), unit).wrap(ExprKind::Cast(cast)),
        role: AggregateRole::Average,
    });
    Some(AggregateCall { function: &function, ..call }.expr())
}
