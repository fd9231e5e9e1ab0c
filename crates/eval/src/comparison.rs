//! `=`, `<=>`, `<`, `<=`, `>` and `>=`.

use firesteel_columns::{Int, Strings, Values, Vector, with_ints};
use firesteel_plan::Comparison;
use firesteel_plan::function::Kernel;
use firesteel_types::{Datum, Result};

use crate::columns::{self, zip};
use crate::logic::boolean;
use crate::operator::Operator;

pub struct Compare(pub Comparison);

impl Compare {
    pub fn holds(&self, left: Datum, right: Datum) -> bool {
        self.0.holds(left.compare(right))
    }
}

impl Kernel for Compare {
    fn call<'a>(&self, arguments: &[Datum<'a>], _: &'a mut Vec<u8>) -> Result<Datum<'a>> {
        Ok(boolean(self.holds(arguments[0], arguments[1])))
    }
}

impl Operator for Compare {
    fn is_strict(&self) -> bool {
        self.0 != Comparison::EqualNullSafe
    }

    fn vectorised(&self, operands: &[Vector]) -> Option<Vector> {
        let [left, right] = operands else { return None };
        if !self.is_strict() && operands.iter().any(Vector::has_nulls) {
            return None;
        }
        // Every comparison is `=` or `<`, perhaps with its operands exchanged and its answer negated.
        let (equal, left, right, negated) = match self.0 {
            Comparison::Equal | Comparison::EqualNullSafe => (true, left, right, false),
            Comparison::Less => (false, left, right, false),
            Comparison::Greater => (false, right, left, false),
            Comparison::LessOrEqual => (false, right, left, true),
            Comparison::GreaterOrEqual => (false, left, right, true),
        };
        let mut answers = match (left.values(), right.values()) {
            (Values::F64(left), Values::F64(right)) => floats(equal, left, right),
            (Values::Str(left), Values::Str(right)) => strings(equal, left, right),
            _ => {
                let width = left.width().max(right.width());
                let (left, right) = (left.with_width(width), right.with_width(width));
                with_ints!(left.values(), left => integers(equal, left, &right), _ => return None)
            }
        };
        if negated {
            answers.iter_mut().for_each(|answer| *answer ^= 1);
        }
        Some(columns::strict_result(answers, operands))
    }
}

/// `right` has the width of `left`.
fn integers<T: Int>(equal: bool, left: &[T], right: &Vector) -> Vec<i8> {
    let right = with_ints!(right.values(), right => right.inner().typed_data::<T>(), _ => &[]);
    if equal { zip(left, right, |a, b| (a == b).into()) } else { zip(left, right, |a, b| (a < b).into()) }
}

/// The order of `compare_floats`, without its branches.
fn floats(equal: bool, left: &[f64], right: &[f64]) -> Vec<i8> {
    if equal {
        zip(left, right, |a, b| ((a == b) | (a.is_nan() & b.is_nan())).into())
    } else {
        zip(left, right, |a, b| ((a < b) | (!a.is_nan() & b.is_nan())).into())
    }
}

fn strings(equal: bool, left: &Strings, right: &Strings) -> Vec<i8> {
    let (left_step, right_step) = (usize::from(left.len() > 1), usize::from(right.len() > 1));
    let pairs = (0..left.len().max(right.len())).map(|row| (row * left_step, row * right_step));
    match right.views() {
        [constant] if equal && constant.is_inline() => {
            left.views().iter().map(|view| (view == constant).into()).collect()
        }
        _ if equal => pairs.map(|(a, b)| left.equals(a, right, b).into()).collect(),
        _ => pairs.map(|(a, b)| (left.get(a) < right.get(b)).into()).collect(),
    }
}
