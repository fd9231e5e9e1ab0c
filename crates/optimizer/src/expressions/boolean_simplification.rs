//! Laws that hold with three truth values. `a OR NOT a` is not among them.

use firesteel_plan::{ExprKind as K, *};
use firesteel_types::Result;
use rustc_hash::FxHashSet;

use crate::algebra::predicates::{is_false, is_true};

const PATTERNS: Patterns = Patterns::AND.or(Patterns::OR).or(Patterns::NOT);

pub const BOOLEAN_SIMPLIFICATION: Rule<Plan> = super::expression_rule!("BooleanSimplification", PATTERNS, simplify)
    .summary("Drops constant and repeated operands of `AND` and `OR`, pushes `NOT` inward, and factors `OR`.");

/// The same simplification, for one expression.
pub fn simplify_booleans(expr: &Expr) -> Result<Expr> {
    Ok(expr.transform_up(PATTERNS, &mut |node| Ok(simplify(node)))?.unwrap_or_else(|| expr.clone()))
}

fn simplify(expr: &Expr) -> Option<Expr> {
    match expr.parts() {
        (K::And, operands) if operands.iter().any(is_false) => Some(Expr::boolean(false)),
        (K::Or, operands) if operands.iter().any(is_true) => Some(Expr::boolean(true)),
        (K::And, operands) => needed(operands, is_true).map(and),
        (K::Or, operands) => needed(operands, is_false).map(or).or_else(|| factor(operands)),
        (K::Not, [operand]) => opposite(operand),
        _ => None,
    }
}

/// The operands that are neither `neutral` nor repeats, unless that is all of them.
fn needed(operands: &[Expr], neutral: fn(&Expr) -> bool) -> Option<Vec<&Expr>> {
    let mut seen = FxHashSet::with_capacity_and_hasher(operands.len(), Default::default());
    let kept =
        operands.iter().filter(|operand| !neutral(operand) && (seen.insert(*operand) || !operand.is_deterministic()));
    Some(kept.collect::<Vec<_>>()).filter(|kept| kept.len() < operands.len())
}

/// `NOT expr` without the `NOT`. Comparisons flip even for floats, because NaN has a place in Spark's order.
fn opposite(expr: &Expr) -> Option<Expr> {
    let negated = |operand: &Expr| with_stack(|| opposite(operand)).unwrap_or_else(|| operand.negate());
    Some(match expr.parts() {
        (K::Not, [operand]) => operand.clone(),
        (K::IsNull, [value]) => value.is_not_null(),
        (K::IsNotNull, [value]) => value.is_null(),
        (K::And, operands) => or(operands.iter().map(negated)),
        (K::Or, operands) => and(operands.iter().map(negated)),
        (K::Comparison(Comparison::Less), [a, b]) => a.compare(Comparison::GreaterOrEqual, b),
        (K::Comparison(Comparison::LessOrEqual), [a, b]) => a.compare(Comparison::Greater, b),
        (K::Comparison(Comparison::Greater), [a, b]) => a.compare(Comparison::LessOrEqual, b),
        (K::Comparison(Comparison::GreaterOrEqual), [a, b]) => a.compare(Comparison::Less, b),
        _ => return None,
    })
}

/// `(a AND b) OR (a AND c)` is `a AND (b OR c)`. A fallible `a` moves only if nothing that stays came before it.
fn factor(branches: &[Expr]) -> Option<Expr> {
    let (first, others) = branches.split_first()?;
    let mut common: Vec<&Expr> = Vec::new();
    for (at, conjunct) in first.conjuncts().iter().enumerate() {
        let leads = || common.len() == at && others.iter().all(|other| other.conjuncts().get(at) == Some(conjunct));
        let shared = conjunct.is_deterministic() && others.iter().all(|other| other.conjuncts().contains(conjunct));
        if shared && (!conjunct.can_fail() || leads()) {
            common.push(conjunct);
        }
    }
    if common.is_empty() {
        return None;
    }
    let rest = |branch: &Expr| and(branch.conjuncts().iter().filter(|conjunct| !common.contains(conjunct)));
    let rest: Vec<_> = branches.iter().map(rest).collect();
    let rest = (!rest.iter().any(is_true)).then(|| or(rest));
    Some(and(common.into_iter().chain(&rest)))
}
