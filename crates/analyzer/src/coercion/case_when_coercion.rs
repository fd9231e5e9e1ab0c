//! The values that a conditional chooses between take the type that holds them all.

use firesteel_plan::{Expr, ExprKind, Patterns};
use firesteel_types::coercion::wider_common_type;
use firesteel_types::{DataType, Result};

use super::{CoercionRule, cast_children};
use crate::scope::Scope;

pub const CASE_WHEN_COERCION: CoercionRule =
    CoercionRule::whole("CaseWhenCoercion", Patterns::CASE_WHEN.or(Patterns::COALESCE), coerce)
        .summary("Casts the branches of `CASE`, `if` and `coalesce` to one type.")
        .required();

fn coerce(node: &Expr, scope: &Scope) -> Result<Option<Expr>> {
    let (kind @ (ExprKind::CaseWhen | ExprKind::Coalesce), children) = node.parts() else { return Ok(None) };
    let is_test =
        |position: usize| *kind == ExprKind::CaseWhen && position.is_multiple_of(2) && position + 1 < children.len();
    let values = children.iter().enumerate().filter(|(position, _)| !is_test(*position));
    let common = wider_common_type(values.map(|(_, value)| value.data_type()), scope.conf.ansi());
    cast_children(node, scope, |position, from| match is_test(position) {
        true => (*from == DataType::Null).then_some(DataType::Boolean),
        false => common.clone(),
    })
}
