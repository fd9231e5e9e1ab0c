//! Splits a join's condition into the equalities that can be hashed or sorted, and the rest.

use firesteel_plan::{Comparison, Expr, ExprKind, JoinType, Patterns, Plan, TreeNode, and};

use crate::JoinKey;

pub(super) struct EquiJoin {
    pub keys: Vec<JoinKey>,
    pub condition: Option<Expr>,
    pub null_aware: bool,
}

/// The condition left whole, for a nested loop.
pub(super) fn none(condition: Option<&Expr>) -> EquiJoin {
    EquiJoin { keys: Vec::new(), condition: condition.cloned(), null_aware: false }
}

pub(super) fn extract(join_type: &JoinType, condition: Option<&Expr>, left: &Plan, right: &Plan) -> EquiJoin {
    if *join_type == JoinType::LeftAnti
        && let Some(key) = condition.and_then(not_in_equality).and_then(|equality| as_key(equality, left, right))
    {
        return EquiJoin { keys: vec![key], condition: None, null_aware: true };
    }
    let (mut keys, mut rest) = (Vec::new(), Vec::new());
    for conjunct in condition.map_or(&[][..], Expr::conjuncts) {
        match as_key(conjunct, left, right) {
            Some(key) => {
                keys.push(JoinKey {
                    left: guarded(key.left, &rest, left),
                    right: guarded(key.right, &rest, right),
                    ..key
                });
            }
            None => rest.push(conjunct),
        }
    }
    EquiJoin { keys, condition: (!rest.is_empty()).then(|| and(rest)), null_aware: false }
}

fn as_key(conjunct: &Expr, left: &Plan, right: &Plan) -> Option<JoinKey> {
    let (ExprKind::Comparison(op @ (Comparison::Equal | Comparison::EqualNullSafe)), [a, b]) = conjunct.parts() else {
        return None;
    };
    let reads = |side: &Plan, expr: &Expr| expr.contains(Patterns::ATTRIBUTE) && side.provides(expr);
    let (a, b) = [(a, b), (b, a)].into_iter().find(|(a, b)| reads(left, a) && reads(right, b))?;
    let null_safe = *op == Comparison::EqualNullSafe;
    conjunct.is_deterministic().then(|| JoinKey { left: a.clone(), right: b.clone(), null_safe })
}

/// A key is computed for every row, so one that can fail takes along the earlier conjuncts that shield it, as in
/// `ON l.b <> 0 AND l.a / l.b = r.c`.
fn guarded(key: Expr, earlier: &[&Expr], side: &Plan) -> Expr {
    if !key.can_fail() {
        return key;
    }
    let guards: Vec<_> = earlier.iter().copied().filter(|it| it.is_deterministic() && side.provides(it)).collect();
    if guards.is_empty() { key } else { and(guards).choose(&key, &Expr::null(key.data_type().clone())) }
}

/// The `a = b` of `(a = b) OR isnull(a = b)`, which is what `NOT IN` joins on.
fn not_in_equality(condition: &Expr) -> Option<&Expr> {
    let [equality, unknown] = condition.disjuncts() else { return None };
    let is_equality = *equality.kind() == ExprKind::Comparison(Comparison::Equal);
    (is_equality && *unknown.kind() == ExprKind::IsNull && unknown.children() == [equality.clone()]).then_some(equality)
}
