//! Converting to one case twice is converting once. `lower(upper(s))` stays: for `ß` it is `ss`.

use firesteel_plan::function::ScalarRole;
use firesteel_plan::*;

pub const SIMPLIFY_CASE_CONVERSION_EXPRESSIONS: Rule<Plan> =
    super::expression_rule!("SimplifyCaseConversionExpressions", Patterns::FUNCTION, simplify)
        .summary("Removes a repeated `upper` or `lower`.");

fn simplify(expr: &Expr) -> Option<Expr> {
    let (ExprKind::Function(function), [inner]) = expr.parts() else { return None };
    (matches!(function.role, ScalarRole::Upper | ScalarRole::Lower) && inner.kind() == expr.kind())
        .then(|| inner.clone())
}
