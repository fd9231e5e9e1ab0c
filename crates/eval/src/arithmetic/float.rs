//! Arithmetic on floats and doubles.

use firesteel_columns::Vector;
use firesteel_plan::function::Kernel;
use firesteel_plan::{ArithmeticOp, EvalMode};
use firesteel_types::{Datum, Result};

use super::{divides, zero_divisor};
use crate::columns::{self, zip};
use crate::operator::Operator;

pub struct FloatArithmetic {
    pub op: ArithmeticOp,
    pub mode: EvalMode,
    /// The type is `float`. A double has digits enough that rounding its result again gives the float's own.
    pub single: bool,
}

impl FloatArithmetic {
    #[inline]
    fn round(&self, value: f64) -> f64 {
        if self.single { f64::from(value as f32) } else { value }
    }
}

impl Kernel for FloatArithmetic {
    fn call<'a>(&self, arguments: &[Datum<'a>], _: &'a mut Vec<u8>) -> Result<Datum<'a>> {
        let (a, b) = (arguments[0].f64(), arguments[1].f64());
        Ok(Datum::Float(self.round(match self.op {
            ArithmeticOp::Add => a + b,
            ArithmeticOp::Subtract => a - b,
            ArithmeticOp::Multiply => a * b,
            _ if b == 0.0 => return zero_divisor(self.op, self.mode),
            ArithmeticOp::Pmod if a % b < 0.0 => self.round(a % b + b) % b,
            ArithmeticOp::Remainder | ArithmeticOp::Pmod => a % b,
            _ => a / b,
        })))
    }
}

impl Operator for FloatArithmetic {
    fn vectorised(&self, operands: &[Vector]) -> Option<Vector> {
        let (left, right) = (operands[0].f64s()?, operands[1].f64s()?);
        let is_zero = |(row, &divisor): (usize, &f64)| divisor == 0.0 && !operands[1].is_null(row);
        if divides(self.op) && right.iter().enumerate().any(is_zero) {
            return None;
        }
        let mut results = match self.op {
            ArithmeticOp::Add => zip(left, right, |a, b| a + b),
            ArithmeticOp::Subtract => zip(left, right, |a, b| a - b),
            ArithmeticOp::Multiply => zip(left, right, |a, b| a * b),
            ArithmeticOp::Divide => zip(left, right, |a, b| a / b),
            _ => return None,
        };
        if self.single {
            results.iter_mut().for_each(|result| *result = self.round(*result));
        }
        Some(columns::strict_result(results, operands))
    }
}
