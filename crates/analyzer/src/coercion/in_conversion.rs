//! The value and the candidates of `IN` take one type, whether the candidates are a list or a query's rows.

use firesteel_plan::{Attribute, Expr, ExprKind, Patterns, Subquery, SubqueryKind};
use firesteel_types::coercion::{wider_common_type, wider_type};
use firesteel_types::{DataType, Result};

use super::{CoercionRule, cast_all};
use crate::scope::Scope;

pub const IN_CONVERSION: CoercionRule =
    CoercionRule::whole("InConversion", Patterns::IN.or(Patterns::SUBQUERY), coerce)
        .summary("Casts both sides of `IN` to the type that holds them all.")
        .required();

fn coerce(node: &Expr, scope: &Scope) -> Result<Option<Expr>> {
    match node.parts() {
        (ExprKind::In, operands) => {
            cast_all(node, wider_common_type(operands.iter().map(Expr::data_type), scope.conf.ansi()), scope)
        }
        (ExprKind::Subquery(subquery @ Subquery { kind: SubqueryKind::In, id: Some(_), .. }), values) => {
            Ok(coerce_subquery(subquery, values, scope).map(|(kind, values)| Expr::spanned(kind, values, node.span())))
        }
        _ => Ok(None),
    }
}

fn coerce_subquery(subquery: &Subquery, values: &[Expr], scope: &Scope) -> Option<(ExprKind, Vec<Expr>)> {
    let columns = subquery.plan.output();
    if columns.len() != values.len() {
        return None;
    }
    let wider =
        |(value, column): (&Expr, &Attribute)| wider_type(value.data_type(), &column.data_type, scope.conf.ansi());
    let types: Vec<DataType> = values.iter().zip(columns).map(wider).collect::<Option<_>>()?;
    let values = values.iter().zip(&types).map(|(value, to)| value.cast(to, &scope.conf)).collect();
    let plan = match columns.iter().zip(&types).all(|(column, to)| column.data_type == *to) {
        true => subquery.plan.clone(),
        false => subquery
            .plan
            .project(columns.iter().zip(&types).map(|(c, to)| scope.named(&c.expr().cast(to, &scope.conf))).collect()),
    };
    Some((ExprKind::Subquery(Subquery { plan, ..subquery.clone() }), values))
}
