//! Arithmetic on integers and ANSI intervals.

use firesteel_columns::Vector;
use firesteel_plan::ArithmeticOp;
use firesteel_plan::function::Kernel;
use firesteel_types::{DataType, Datum, Result};

use super::{Range, divides, loops, symbol, wrap, zero_divisor};
use crate::operator::Operator;

pub struct IntegerArithmetic {
    pub(super) op: ArithmeticOp,
    pub(super) range: Range,
}

impl IntegerArithmetic {
    /// With a negative divisor, Spark's sum of the remainder and the divisor can wrap, in 32 bits or more.
    fn pmod(&self, dividend: i64, divisor: i64) -> i64 {
        match dividend.wrapping_rem(divisor) {
            remainder @ 0.. => remainder,
            remainder => {
                let sum = wrap(i128::from(remainder) + i128::from(divisor), self.range.bounds.1.max(i32::MAX.into()));
                (sum as i64).wrapping_rem(divisor)
            }
        }
    }
}

impl Kernel for IntegerArithmetic {
    fn call<'a>(&self, arguments: &[Datum<'a>], _: &'a mut Vec<u8>) -> Result<Datum<'a>> {
        let (a, b) = (arguments[0].i64(), arguments[1].i64());
        if b == 0 && divides(self.op) {
            return zero_divisor(self.op, self.range.mode);
        }
        let result = match self.op {
            ArithmeticOp::Add => i128::from(a) + i128::from(b),
            ArithmeticOp::Subtract => i128::from(a) - i128::from(b),
            ArithmeticOp::Multiply => i128::from(a) * i128::from(b),
            ArithmeticOp::Divide | ArithmeticOp::IntegralDivide => a.checked_div(b).map_or(-i128::from(a), i128::from),
            ArithmeticOp::Remainder => a.wrapping_rem(b).into(),
            ArithmeticOp::Pmod => self.pmod(a, b).into(),
            ArithmeticOp::BitwiseAnd => (a & b).into(),
            ArithmeticOp::BitwiseOr => (a | b).into(),
            ArithmeticOp::BitwiseXor => (a ^ b).into(),
        };
        let condition = match self.range.data_type {
            DataType::Byte | DataType::Short => "BINARY_ARITHMETIC_OVERFLOW",
            _ => self.range.overflow(),
        };
        self.range.check(result, condition, || format!("{a} {} {b}", symbol(self.op)))
    }
}

impl Operator for IntegerArithmetic {
    fn vectorised(&self, operands: &[Vector]) -> Option<Vector> {
        loops::within(loops::combine(self.op, operands.try_into().ok()?)?, self.range.bounds)
    }
}
