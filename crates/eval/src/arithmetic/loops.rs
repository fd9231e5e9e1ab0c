//! Exact arithmetic on whole columns, in 64 bits where that is enough. `None` means that some row overflowed.

use firesteel_columns::{Int, Vector, Width, with_ints};
use firesteel_plan::ArithmeticOp;
use firesteel_types::pow10;

use crate::columns::{self, zip};

/// Applies `body`, which answers with a result and whether it is wrong.
#[inline]
fn checked<T: Int>(left: &[T], right: &[T], body: impl Fn(T, T) -> (T, bool)) -> Option<Vec<T>> {
    let mut failed = false;
    let results = zip(left, right, |a, b| {
        let (result, wrong) = body(a, b);
        failed |= wrong;
        result
    });
    (!failed).then_some(results)
}

#[inline]
fn or_failed<T: Default>(result: Option<T>) -> (T, bool) {
    result.map_or((T::default(), true), |result| (result, false))
}

fn narrow(op: ArithmeticOp, left: &[i64], right: &[i64]) -> Option<Vec<i64>> {
    // The overflow tests of sums are spelled out so that they vectorise.
    match op {
        ArithmeticOp::Add => checked(left, right, |a, b| {
            let sum = a.wrapping_add(b);
            (sum, (a ^ sum) & (b ^ sum) < 0)
        }),
        ArithmeticOp::Subtract => checked(left, right, |a, b| {
            let difference = a.wrapping_sub(b);
            (difference, (a ^ b) & (a ^ difference) < 0)
        }),
        ArithmeticOp::Multiply => checked(left, right, i64::overflowing_mul),
        ArithmeticOp::IntegralDivide => checked(left, right, |a, b| or_failed(a.checked_div(b))),
        ArithmeticOp::Remainder => checked(left, right, |a, b| or_failed(a.checked_rem(b))),
        ArithmeticOp::Pmod => checked(left, right, |a, b| or_failed(a.checked_rem_euclid(b).filter(|_| b > 0))),
        ArithmeticOp::BitwiseAnd => Some(zip(left, right, |a, b| a & b)),
        ArithmeticOp::BitwiseOr => Some(zip(left, right, |a, b| a | b)),
        ArithmeticOp::BitwiseXor => Some(zip(left, right, |a, b| a ^ b)),
        ArithmeticOp::Divide => None,
    }
}

fn wide(op: ArithmeticOp, left: &[i128], right: &[i128]) -> Option<Vec<i128>> {
    match op {
        ArithmeticOp::Add => checked(left, right, i128::overflowing_add),
        ArithmeticOp::Subtract => checked(left, right, i128::overflowing_sub),
        ArithmeticOp::Multiply => checked(left, right, |a, b| or_failed(multiply(a, b))),
        _ => None,
    }
}

/// `checked_mul`, which is slow at 128 bits, only for factors that need it.
#[inline]
pub fn multiply(a: i128, b: i128) -> Option<i128> {
    match (i64::try_from(a), i64::try_from(b)) {
        (Ok(a), Ok(b)) => Some(i128::from(a) * i128::from(b)),
        _ => a.checked_mul(b),
    }
}

/// The operator on the payloads as they are, whatever their scales.
pub fn combine(op: ArithmeticOp, operands: &[Vector; 2]) -> Option<Vector> {
    let [left, right] = operands;
    if left.width().max(right.width()) <= Width::I64
        && let Some(results) = narrow(op, &left.i64s(), &right.i64s())
    {
        return Some(columns::strict_result(results, operands));
    }
    Some(columns::strict_result(wide(op, &left.i128s(), &right.i128s())?, operands))
}

/// The column with `digits` more digits after the point.
pub fn scale_up(column: &Vector, digits: u8) -> Option<Vector> {
    if digits == 0 {
        return Some(column.clone());
    }
    let factor = Vector::new(vec![pow10(digits)], None).with_width(Width::of_range((0, pow10(digits))));
    combine(ArithmeticOp::Multiply, &[column.clone(), factor])
}

/// The column, if all its payloads are within inclusive bounds.
pub fn within(column: Vector, (low, high): (i128, i128)) -> Option<Vector> {
    fn all_within<T: Int>(values: &[T], low: i128, high: i128) -> bool {
        let (low, high) = (T::truncate(low.max(T::LEAST.wide())), T::truncate(high.min(T::GREATEST.wide())));
        (low, high) == (T::LEAST, T::GREATEST) || values.iter().fold(true, |all, &x| all & (x >= low) & (x <= high))
    }
    with_ints!(column.values(), values => all_within(values, low, high), _ => false).then_some(column)
}
