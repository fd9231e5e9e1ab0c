//! Settles what a NULL constant, or an operand that is never NULL, decides.

use firesteel_plan::{ExprKind as K, *};

use crate::algebra::predicates::{is_null, is_strict};

const PATTERNS: Patterns = Patterns::NULL_LITERAL.or(Patterns::NULL_CHECK).or(Patterns::COALESCE);

pub const NULL_PROPAGATION: Rule<Plan> = super::expression_rule!("NullPropagation", PATTERNS, simplify)
    .summary("Replaces expressions whose result follows from a NULL, or from an operand that cannot be NULL.");

fn simplify(expr: &Expr) -> Option<Expr> {
    let null = || Expr::null(expr.data_type().clone());
    let never_null = |value: &Expr| !value.nullable() && !value.can_fail();
    match expr.parts() {
        (K::IsNull, [value]) if never_null(value) => Some(Expr::boolean(false)),
        (K::IsNotNull, [value]) if never_null(value) => Some(Expr::boolean(true)),
        (K::Comparison(Comparison::EqualNullSafe), [a, b]) if is_null(a) => Some(b.is_null()),
        (K::Comparison(Comparison::EqualNullSafe), [a, b]) if is_null(b) => Some(a.is_null()),
        (K::In, [value, _, ..]) if is_null(value) => Some(null()),
        (K::Coalesce, values) => {
            let reached = values.iter().position(|value| !value.nullable()).map_or(values.len(), |last| last + 1);
            let mut kept: Vec<_> = values.iter().take(reached).filter(|value| !is_null(value)).cloned().collect();
            match kept.len() {
                0 | 1 => Some(kept.pop().unwrap_or_else(null)),
                count => (count < values.len()).then(|| expr.with_children(kept)),
            }
        }
        (_, operands) if is_strict(expr) && operands.iter().any(is_null) => Some(null()),
        _ => None,
    }
}
