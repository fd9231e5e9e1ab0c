//! Takes a part of a nested value from the expression that builds it, so that the rest is never computed.

use firesteel_plan::function::ScalarRole;
use firesteel_plan::{ExprKind as K, *};
use firesteel_types::Value;

const PATTERNS: Patterns = Patterns::EXTRACT_VALUE.or(Patterns::FUNCTION);

pub const SIMPLIFY_EXTRACT_VALUE_OPS: Rule<Plan> =
    super::expression_rule!("SimplifyExtractValueOps", PATTERNS, simplify).summary(
        "Replaces a field or an element of a struct or array that is built on the spot with its own expression.",
    );

fn simplify(expr: &Expr) -> Option<Expr> {
    let has_role = |call: &Expr, role| matches!(call.kind(), K::Function(function) if function.role == role);
    match expr.parts() {
        (K::GetStructField(position), [value]) if matches!(value.kind(), K::CreateStruct(_)) => {
            value.children().get(*position).cloned()
        }
        // An index that is out of range is left to raise its error.
        (_, [array, index]) if has_role(expr, ScalarRole::Item) && has_role(array, ScalarRole::CreateArray) => {
            let Value::Int(index) = index.as_literal()? else { return None };
            array.children().get(usize::try_from(*index).ok()?).cloned()
        }
        _ => None,
    }
}
