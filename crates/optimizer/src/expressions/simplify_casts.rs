//! A cast to the type that a value has does nothing.

use firesteel_plan::*;

pub const SIMPLIFY_CASTS: Rule<Plan> = super::expression_rule!("SimplifyCasts", Patterns::CAST, simplify)
    .summary("Removes casts to the type that a value already has.");

fn simplify(expr: &Expr) -> Option<Expr> {
    let (ExprKind::Cast(cast), [value]) = expr.parts() else { return None };
    (*value.data_type() == cast.to).then(|| value.clone())
}
