//! A cast that loses nothing keeps order and equality, so the constant can be converted in place of the column.
//! A scan can then test the column as it is stored.

use firesteel_plan::{ExprKind as K, *};
use firesteel_types::{DataType, Value, pow10};

pub const UNWRAP_CAST_IN_BINARY_COMPARISON: Rule<Plan> =
    super::expression_rule!("UnwrapCastInBinaryComparison", Patterns::CAST, simplify)
        .summary("Compares an integer or decimal with a constant in its own type, without widening it.");

fn simplify(expr: &Expr) -> Option<Expr> {
    match expr.parts() {
        (K::Comparison(op), [cast, constant]) => match (cast.as_literal(), constant.as_literal()) {
            (None, Some(constant)) => Widening::of(cast)?.compare(*op, constant),
            (Some(literal), None) => Widening::of(constant)?.compare(op.flipped(), literal),
            _ => None,
        },
        (K::InSet(set), [cast]) => {
            let widening = Widening::of(cast)?;
            let values: Vec<_> = set.values.iter().filter_map(|value| widening.exactly(value)).collect();
            let set = ValueSet { values, has_null: set.has_null };
            (!set.values.is_empty()).then(|| widening.value.wrap(K::InSet(set.into())))
        }
        _ => None,
    }
}

/// A cast that multiplies the unscaled `value` by `factor`.
struct Widening<'a> {
    value: &'a Expr,
    factor: i128,
    bounds: (i128, i128),
}

impl<'a> Widening<'a> {
    fn of(cast: &'a Expr) -> Option<Self> {
        let (K::Cast(Cast { to, .. }), [value]) = cast.parts() else { return None };
        let is_exact = |data_type: &DataType| data_type.is_numeric() && !data_type.is_floating();
        let from = value.data_type();
        if !is_exact(from) || !is_exact(to) {
            return None;
        }
        let (factor, bounds, room) = (pow10(to.scale().checked_sub(from.scale())?), from.bounds()?, to.bounds()?);
        let fits = bounds.0.checked_mul(factor)? >= room.0 && bounds.1.checked_mul(factor)? <= room.1;
        fits.then_some(Self { value, factor, bounds })
    }

    /// The greatest narrow value that does not exceed `constant`, and whether it is equal.
    fn floor(&self, constant: &Value) -> Option<(Value, bool)> {
        let wide = constant.as_flat().filter(|datum| !datum.is_null())?.i128();
        let floor =
            Some(wide.div_euclid(self.factor)).filter(|floor| (self.bounds.0..=self.bounds.1).contains(floor))?;
        let narrow =
            if self.value.data_type().is_integral() { Value::Int(floor as i64) } else { Value::Decimal(floor) };
        Some((narrow, wide % self.factor == 0))
    }

    fn exactly(&self, constant: &Value) -> Option<Value> {
        self.floor(constant).and_then(|(narrow, exact)| exact.then_some(narrow))
    }

    fn compare(&self, op: Comparison, constant: &Value) -> Option<Expr> {
        let (floor, exact) = self.floor(constant)?;
        let op = match op {
            _ if exact => op,
            Comparison::Less | Comparison::LessOrEqual => Comparison::LessOrEqual,
            Comparison::Greater | Comparison::GreaterOrEqual => Comparison::Greater,
            Comparison::Equal | Comparison::EqualNullSafe => return None,
        };
        Some(self.value.compare(op, &Expr::literal(floor, self.value.data_type().clone())))
    }
}
