//! A branch whose condition is a constant is always or never taken.

use firesteel_plan::*;

use crate::algebra::predicates::is_true;

pub const SIMPLIFY_CONDITIONALS: Rule<Plan> =
    super::expression_rule!("SimplifyConditionals", Patterns::CASE_WHEN, simplify)
        .summary("Removes the branches of `CASE` and `if` that no row can take.");

fn simplify(expr: &Expr) -> Option<Expr> {
    let (ExprKind::CaseWhen, children) = expr.parts() else { return None };
    let (branches, default) = children.as_chunks::<2>();
    branches.iter().find(|[test, _]| test.as_literal().is_some())?;
    let (mut kept, mut default) = (Vec::new(), default.first());
    for [test, value] in branches {
        if is_true(test) {
            default = Some(value);
            break;
        } else if test.as_literal().is_none() {
            kept.extend([test.clone(), value.clone()]);
        }
    }
    if kept.is_empty() {
        return Some(default.cloned().unwrap_or_else(|| Expr::null(expr.data_type().clone())));
    }
    kept.extend(default.cloned());
    Some(expr.with_children(kept))
}
