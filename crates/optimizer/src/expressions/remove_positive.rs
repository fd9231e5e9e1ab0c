//! `+a` is `a`.

use firesteel_plan::*;

pub const REMOVE_POSITIVE: Rule<Plan> =
    super::expression_rule!("RemovePositive", Patterns::UNARY, simplify).summary("Removes unary plus.");

fn simplify(expr: &Expr) -> Option<Expr> {
    let (ExprKind::Unary(UnaryOp::Positive, _), [value]) = expr.parts() else { return None };
    Some(value.clone())
}
