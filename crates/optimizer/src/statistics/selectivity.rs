//! The share of rows that pass a condition, supposing that values are spread evenly and columns are independent.

use firesteel_plan::{ExprKind as K, *};

use super::Estimator;
use super::columns::position;
use crate::algebra::predicates::is_true;

/// For a comparison about which nothing is known.
const UNKNOWN_COMPARISON: f64 = 1.0 / 3.0;
const UNKNOWN_PATTERN: f64 = 0.1;
/// An equality on a computed value is taken to pass no fewer rows than this.
const COMPUTED_EQUALITY: f64 = 0.01;

impl Estimator {
    /// The share of `input`'s rows that pass `conjuncts`.
    pub(crate) fn selectivity(&self, input: &Plan, conjuncts: &[Expr]) -> f64 {
        self.selectivity_by_sample(input, conjuncts).unwrap_or_else(|| self.selectivity_by_formula(input, conjuncts))
    }

    pub(super) fn selectivity_by_formula(&self, input: &Plan, conjuncts: &[Expr]) -> f64 {
        // Bounds on one column are not independent: together they leave an interval of its range.
        let (mut intervals, mut share) = (Vec::<(ExprId, f64, f64)>::new(), 1.0);
        for conjunct in conjuncts {
            let Some((id, low, high)) = self.interval(input, conjunct) else {
                share *= with_stack(|| self.share_passing(input, conjunct));
                continue;
            };
            match intervals.iter_mut().find(|known| known.0 == id) {
                Some(known) => *known = (id, known.1.max(low), known.2.min(high)),
                None => intervals.push((id, low, high)),
            }
        }
        let width = |(id, low, high): &(ExprId, f64, f64)| (high - low).max(1.0 / self.column(input, *id).distinct);
        share * intervals.iter().map(width).product::<f64>()
    }

    /// The part of a column's range, from 0 to 1, that a comparison with a constant leaves.
    fn interval(&self, input: &Plan, test: &Expr) -> Option<(ExprId, f64, f64)> {
        use Comparison::*;
        let (K::Comparison(op @ (Less | LessOrEqual | Greater | GreaterOrEqual)), [a, b]) = test.parts() else {
            return None;
        };
        let (op, column, bound) = if a.as_literal().is_some() { (op.flipped(), b, a) } else { (*op, a, b) };
        let (id, bound) = (column.as_attribute()?.id, position(bound.as_literal()?)?);
        let (least, greatest) = self.column(input, id).range?;
        let step = if column.data_type().is_floating() { f64::MIN_POSITIVE } else { 1.0 };
        let edge = if matches!(op, LessOrEqual | Greater) { bound + step } else { bound };
        let below = Some((edge - least) / (greatest - least + step)).filter(|share| !share.is_nan())?.clamp(0.0, 1.0);
        Some(if matches!(op, Less | LessOrEqual) { (id, 0.0, below) } else { (id, below, 1.0) })
    }

    fn share_passing(&self, input: &Plan, test: &Expr) -> f64 {
        let of = |test: &Expr| self.selectivity_by_formula(input, test.conjuncts());
        let one_value = |value: &Expr| {
            let share = 1.0 / self.value(input, value).distinct;
            if value.as_attribute().is_some() { share } else { share.max(COMPUTED_EQUALITY) }
        };
        let share = match test.parts() {
            (K::Literal(..), _) => f64::from(is_true(test)),
            (K::Or, operands) => 1.0 - operands.iter().map(|operand| 1.0 - of(operand)).product::<f64>(),
            (K::Not, [operand]) => (1.0 - of(operand)).max(COMPUTED_EQUALITY),
            (K::Coalesce, [first, ..]) => of(first),
            (K::IsNull, [value]) => self.value(input, value).nulls.max(COMPUTED_EQUALITY),
            (K::IsNotNull, [value]) => 1.0 - self.value(input, value).nulls,
            (K::Comparison(Comparison::Equal | Comparison::EqualNullSafe), [a, b]) => one_value(a).min(one_value(b)),
            (K::InSet(set), [value]) => one_value(value) * set.values.len() as f64,
            (K::In, [value, candidates @ ..]) => one_value(value) * candidates.len() as f64,
            (K::Like { .. } | K::StringPredicate(_), _) => UNKNOWN_PATTERN,
            (K::Attribute(_), _) => 0.5,
            _ => UNKNOWN_COMPARISON,
        };
        share.clamp(0.0, 1.0)
    }
}
