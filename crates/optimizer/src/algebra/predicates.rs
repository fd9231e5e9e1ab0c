//! Taking conditions apart.

use firesteel_plan::{ExprKind as K, *};
use firesteel_types::Value;

pub fn is_true(expr: &Expr) -> bool {
    expr.as_literal() == Some(&Value::Boolean(true))
}

pub fn is_false(expr: &Expr) -> bool {
    expr.as_literal() == Some(&Value::Boolean(false))
}

pub fn is_null(expr: &Expr) -> bool {
    expr.as_literal().is_some_and(Value::is_null)
}

/// A join's conjuncts.
pub fn conjuncts_of(condition: &Option<Expr>) -> &[Expr] {
    condition.as_ref().map_or(&[], Expr::conjuncts)
}

/// A join's condition.
pub fn condition_of(conjuncts: Vec<Expr>) -> Option<Expr> {
    (!conjuncts.is_empty()).then(|| and(conjuncts))
}

/// The rows of `plan` that pass `conjuncts`, of which there may be none.
pub fn filtered(plan: &Plan, conjuncts: Vec<Expr>) -> Plan {
    condition_of(conjuncts).map_or_else(|| plan.clone(), |condition| plan.filter(condition))
}

/// The operands of `=` or `<=>`, and whether it is the latter.
pub fn as_equality(expr: &Expr) -> Option<(&Expr, &Expr, bool)> {
    match expr.parts() {
        (K::Comparison(Comparison::Equal), [a, b]) => Some((a, b, false)),
        (K::Comparison(Comparison::EqualNullSafe), [a, b]) => Some((a, b, true)),
        _ => None,
    }
}

/// An equality between two plans: its operand over `left`, its operand over `right`, and whether it is `<=>`.
pub fn as_join_key<'a>(conjunct: &'a Expr, left: &Plan, right: &Plan) -> Option<(&'a Expr, &'a Expr, bool)> {
    let (a, b, null_safe) = as_equality(conjunct)?;
    let over = |plan: &Plan, operand: &Expr| operand.contains(Patterns::ATTRIBUTE) && plan.provides(operand);
    let (a, b) = if over(left, a) { (a, b) } else { (b, a) };
    (over(left, a) && over(right, b)).then_some((a, b, null_safe))
}

/// The one column that an expression reads, if there is just one.
pub fn only_column(expr: &Expr) -> Option<&Attribute> {
    let mut columns = expr.attributes();
    let first = columns.next()?;
    columns.all(|column| column == first).then_some(first)
}

/// Whether any NULL child makes this node NULL.
pub fn is_strict(expr: &Expr) -> bool {
    match expr.kind() {
        K::Comparison(comparison) => *comparison != Comparison::EqualNullSafe,
        K::Function(function) => function.strict,
        K::Cast(_) | K::Arithmetic(_) | K::Unary(..) | K::CheckOverflow(..) | K::Not | K::InSet(_) => true,
        K::Like { .. } | K::StringPredicate(_) | K::NormalizeNaNAndZero | K::GetStructField(_) => true,
        _ => false,
    }
}

/// Adds the columns any one of which, by being NULL, makes `value` NULL.
pub fn add_strict_columns(value: &Expr, columns: &mut AttributeSet) {
    let operands = match value.parts() {
        (K::Attribute(column), _) => {
            columns.insert(column.id);
            return;
        }
        (K::In, [tested, _, ..]) => std::slice::from_ref(tested),
        (_, operands) if is_strict(value) => operands,
        _ => return,
    };
    with_stack(|| operands.iter().for_each(|operand| add_strict_columns(operand, columns)));
}

/// Adds the columns that cannot be NULL where `condition` is true.
pub fn add_null_rejected(condition: &Expr, columns: &mut AttributeSet) {
    let of = |operand: &Expr| {
        let mut rejected = AttributeSet::default();
        add_null_rejected(operand, &mut rejected);
        rejected
    };
    with_stack(|| match condition.parts() {
        (K::And, operands) => operands.iter().for_each(|operand| add_null_rejected(operand, columns)),
        (K::Or, operands) => columns.extend(operands.iter().map(of).reduce(|a, b| &a & &b).unwrap_or_default()),
        (K::IsNotNull, [value]) => add_strict_columns(value, columns),
        _ => add_strict_columns(condition, columns),
    })
}

/// A speculable condition that is true wherever `condition` is, made of the parts of it that are `usable`.
pub fn implied(condition: &Expr, usable: &dyn Fn(&Expr) -> bool) -> Option<Expr> {
    with_stack(|| match condition.parts() {
        (K::And, operands) => condition_of(operands.iter().filter_map(|operand| implied(operand, usable)).collect()),
        (K::Or, operands) => {
            operands.iter().map(|operand| implied(operand, usable)).collect::<Option<Vec<_>>>().map(or)
        }
        _ => (condition.is_speculable() && condition.contains(Patterns::ATTRIBUTE) && usable(condition))
            .then(|| condition.clone()),
    })
}

/// A speculable expression that agrees with `expr` on every row where `expr` raises no error.
pub fn without_errors(expr: &Expr) -> Option<Expr> {
    let lenient = expr.transform_up(Patterns::CAST.or(Patterns::ARITHMETIC), &mut |node| {
        Ok(match node.kind() {
            _ if !node.can_fail() => None,
            K::Arithmetic(arithmetic) if arithmetic.mode == EvalMode::Ansi && node.data_type().is_numeric() => {
                Some(node.with_kind(K::Arithmetic(Arithmetic { mode: EvalMode::Try, ..*arithmetic })))
            }
            K::Cast(cast) if cast.mode == EvalMode::Ansi => {
                Some(node.with_kind(K::Cast(Cast { mode: EvalMode::Try, ..cast.clone() })))
            }
            _ => None,
        })
    });
    Some(lenient.ok()?.unwrap_or_else(|| expr.clone())).filter(Expr::is_speculable)
}

/// Replaces each column by its position among `columns`, for the evaluator.
pub fn bind(expr: &Expr, columns: &Positions) -> Option<Expr> {
    const UNKNOWN: Patterns = Patterns::ATTRIBUTE
        .or(Patterns::PARAMETER)
        .or(Patterns::SUBQUERY)
        .or(Patterns::SUBQUERY_RESULT)
        .or(Patterns::OUTER_REFERENCE);
    let bound = expr
        .substitute(&mut |column| Some(Expr::bound(columns.get(column)?, column.data_type.clone(), column.nullable)));
    (!bound.contains(UNKNOWN)).then_some(bound)
}
