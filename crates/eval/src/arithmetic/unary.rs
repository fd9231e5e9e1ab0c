//! Negation, absolute value and complement, and the check of a sum's range.

use firesteel_columns::Vector;
use firesteel_plan::function::Kernel;
use firesteel_plan::{ArithmeticOp, EvalMode, UnaryOp};
use firesteel_types::{CalendarInterval, DataType, Datum, Error, Result, Value};

use super::{Range, loops, reject};
use crate::columns;
use crate::operator::Operator;

pub struct Unary {
    op: UnaryOp,
    range: Range,
}

impl Unary {
    pub fn new(op: UnaryOp, mode: EvalMode, data_type: &DataType) -> Self {
        Self { op, range: Range::new(data_type, mode) }
    }

    #[inline]
    fn float(&self, value: f64) -> f64 {
        if self.op == UnaryOp::Abs { value.abs() } else { -value }
    }

    fn negate_interval<'a>(&self, bytes: &[u8], out: &'a mut Vec<u8>) -> Result<Datum<'a>> {
        let CalendarInterval { months, days, micros } = CalendarInterval::from_bytes(bytes);
        if self.range.mode != EvalMode::Legacy && (months == i32::MIN || days == i32::MIN || micros == i64::MIN) {
            return reject(self.range.mode, || Error::new("ARITHMETIC_OVERFLOW", "The negated interval overflows."));
        }
        let (months, days, micros) = (months.wrapping_neg(), days.wrapping_neg(), micros.wrapping_neg());
        Ok(Value::Interval(CalendarInterval { months, days, micros }).to_datum(out))
    }
}

impl Kernel for Unary {
    fn call<'a>(&self, arguments: &[Datum<'a>], out: &'a mut Vec<u8>) -> Result<Datum<'a>> {
        let value = arguments[0].i128();
        match (self.op, arguments[0]) {
            (UnaryOp::Positive, same) => Ok(same),
            (_, Datum::Float(value)) => Ok(Datum::Float(self.float(value))),
            (_, Datum::Bytes(interval)) => self.negate_interval(interval, out),
            (UnaryOp::BitwiseNot, integer) => Ok(Datum::Int(!integer.i64())),
            (UnaryOp::Abs, _) => {
                self.range.check(value.wrapping_abs(), "ARITHMETIC_OVERFLOW", || format!("abs({value})"))
            }
            (UnaryOp::Minus, _) => {
                self.range.check(value.wrapping_neg(), self.range.overflow(), || format!("-({value})"))
            }
        }
    }
}

impl Operator for Unary {
    fn vectorised(&self, operands: &[Vector]) -> Option<Vector> {
        let operand = &operands[0];
        match (self.op, operand.f64s()) {
            (UnaryOp::Positive, _) => Some(operand.clone()),
            (_, Some(values)) => {
                Some(columns::strict_result(values.iter().map(|&x| self.float(x)).collect::<Vec<_>>(), operands))
            }
            (UnaryOp::Minus, _) if operand.width().is_int() => {
                let negated = loops::combine(ArithmeticOp::Subtract, &[Vector::new(vec![0i8], None), operand.clone()]);
                loops::within(negated?, self.range.bounds)
            }
            _ => None,
        }
    }
}

pub struct CheckOverflow(Range);

impl CheckOverflow {
    pub fn new(data_type: &DataType, mode: EvalMode) -> Self {
        Self(Range::new(data_type, mode))
    }
}

impl Kernel for CheckOverflow {
    fn call<'a>(&self, arguments: &[Datum<'a>], _: &'a mut Vec<u8>) -> Result<Datum<'a>> {
        self.0.check(arguments[0].i128(), self.0.overflow(), || "The sum".to_owned())
    }
}

impl Operator for CheckOverflow {
    fn vectorised(&self, operands: &[Vector]) -> Option<Vector> {
        loops::within(operands[0].clone(), self.0.bounds)
    }
}
