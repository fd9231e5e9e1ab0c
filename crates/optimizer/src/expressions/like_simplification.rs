//! A pattern whose only wildcards are a `%` at either end needs no matcher.

use firesteel_plan::*;

pub const LIKE_SIMPLIFICATION: Rule<Plan> = super::expression_rule!("LikeSimplification", Patterns::LIKE, simplify)
    .summary("Turns simple `LIKE` patterns into equality, prefix, suffix and substring tests.");

fn simplify(expr: &Expr) -> Option<Expr> {
    let (ExprKind::Like { escape, ignore_case: false }, [value, pattern]) = expr.parts() else { return None };
    let pattern = pattern.as_literal()?.as_str()?;
    let text = pattern.trim_matches('%');
    if pattern.contains(*escape) || text.contains(['%', '_']) {
        return None;
    }
    let test = match (pattern.starts_with('%'), pattern.ends_with('%')) {
        (false, false) => ExprKind::Comparison(Comparison::Equal),
        (false, true) => ExprKind::StringPredicate(StringPredicate::StartsWith),
        (true, false) => ExprKind::StringPredicate(StringPredicate::EndsWith),
        (true, true) => ExprKind::StringPredicate(StringPredicate::Contains),
    };
    Some(Expr::new(test, vec![value.clone(), Expr::string(text)]))
}
