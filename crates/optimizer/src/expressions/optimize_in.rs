//! A list of constants becomes a set, and so does `a = 1 OR a = 2`.

use firesteel_plan::{ExprKind as K, *};
use firesteel_types::Value;
use rustc_hash::FxHashMap;

pub const OPTIMIZE_IN: Rule<Plan> = super::expression_rule!("OptimizeIn", Patterns::IN.or(Patterns::OR), simplify)
    .summary("Turns `IN` lists of constants, and `OR`s of equalities with constants, into set lookups.");

fn simplify(expr: &Expr) -> Option<Expr> {
    match expr.parts() {
        (K::In, [_]) => Some(Expr::boolean(false)),
        (K::In, [value, candidate]) => Some(value.equal(candidate)),
        (K::In, [value, candidates @ ..]) if !value.data_type().is_encoded() => {
            Some(member_of(value, candidates.iter().map(Expr::as_literal).collect::<Option<_>>()?))
        }
        (K::Or, operands) => merge(operands),
        _ => None,
    }
}

fn member_of(value: &Expr, constants: Vec<&Value>) -> Expr {
    let set = ValueSet::new(constants);
    match &set.values[..] {
        [only] if !set.has_null => value.equal(&Expr::literal(only.clone(), value.data_type().clone())),
        _ => value.wrap(K::InSet(set.into())),
    }
}

/// The value that a test looks for among constants, and those constants.
fn as_membership(test: &Expr) -> Option<(&Expr, &[Value])> {
    let (value, constants) = match test.parts() {
        (K::Comparison(Comparison::Equal), [value, constant]) => (value, std::slice::from_ref(constant.as_literal()?)),
        (K::InSet(set), [value]) if !set.has_null => (value, &set.values[..]),
        _ => return None,
    };
    (value.is_speculable() && !value.data_type().is_encoded()).then_some((value, constants))
}

fn merge(operands: &[Expr]) -> Option<Expr> {
    let (mut sets, mut tests) = (FxHashMap::<&Expr, Vec<&Value>>::default(), 0);
    for (value, constants) in operands.iter().filter_map(as_membership) {
        sets.entry(value).or_default().extend(constants);
        tests += 1;
    }
    (sets.len() < tests).then(|| {
        or(operands.iter().filter_map(|operand| match as_membership(operand) {
            Some((value, _)) => Some(member_of(value, sets.remove(value)?)),
            None => Some(operand.clone()),
        }))
    })
}
