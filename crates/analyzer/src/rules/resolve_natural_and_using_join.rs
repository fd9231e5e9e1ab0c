//! Joins on the named columns, and shows each key once and first. The sides' own keys stay, hidden.

use firesteel_plan::{Attribute, Expr, ExprKind, JoinType, Name, Patterns, Plan, PlanKind, and};
use firesteel_types::{Result, bail};
use itertools::Itertools;

use super::AnalyzerRule;
use crate::columns::Columns;
use crate::errors::quoted;
use crate::scope::Scope;

pub const RESOLVE_NATURAL_AND_USING_JOIN: AnalyzerRule =
    AnalyzerRule::whole("ResolveNaturalAndUsingJoin", Patterns::UNRESOLVED_PLAN, resolve)
        .summary("Turns a `USING` or `NATURAL` join into an equi-join whose keys appear once.")
        .required();

fn resolve(plan: &Plan, scope: &Scope) -> Result<Option<Plan>> {
    let (PlanKind::UnresolvedUsingJoin { join_type, names, .. }, [left, right]) = plan.parts() else { return Ok(None) };
    let names = names.clone().unwrap_or_else(|| common_names(left, right, scope));
    let (left_keys, right_keys) = (keys(&names, left, "left", scope)?, keys(&names, right, "right", scope)?);
    let equalities =
        left_keys.iter().zip(&right_keys).map(|(left, right)| scope.coerced(left.expr().equal(&right.expr())));
    let equalities = equalities.collect::<Result<Vec<_>>>()?;
    let join = left.join(right, join_type.clone(), (!equalities.is_empty()).then(|| and(equalities)));

    let joined = |key: &Attribute| join.output().iter().find(|column| *column == key).unwrap_or(key).expr();
    let merged = |(left, right): (&Attribute, &Attribute)| match join_type {
        JoinType::RightOuter => Ok(joined(right)),
        JoinType::FullOuter => {
            let either = scope.coerced(Expr::new(ExprKind::Coalesce, vec![joined(left), joined(right)]))?;
            Ok(scope.alias(&either, left.name.clone()))
        }
        _ => Ok(joined(left)),
    };
    let mut list = left_keys.iter().zip(&right_keys).map(merged).collect::<Result<Vec<_>>>()?;
    let shown: Vec<_> = list.iter().filter_map(Expr::as_attribute).cloned().collect();
    let is_key = |column: &Attribute| left_keys.contains(column) || right_keys.contains(column);
    let others = join.output().iter().filter(|column| !shown.contains(column));
    let others = others.map(|column| Attribute { hidden: column.hidden || is_key(column), ..column.clone() });
    list.extend(others.sorted_by_key(|column| column.hidden).map(|column| column.expr()));
    Ok(Some(join.project(list)))
}

fn common_names(left: &Plan, right: &Plan, scope: &Scope) -> Vec<Name> {
    let names = |side: &Plan| side.output().iter().filter(|c| !c.hidden).map(|c| c.name.clone()).collect_vec();
    let right = names(right);
    names(left)
        .into_iter()
        .filter(|name| right.iter().any(|other| scope.conf.same_name(name, other)))
        .unique()
        .collect()
}

fn keys(names: &[Name], side: &Plan, which: &str, scope: &Scope) -> Result<Vec<Attribute>> {
    let columns = Columns::of([side]);
    let key =
        |name: &Name| match columns.iter().find(|column| !column.hidden && scope.conf.same_name(&column.name, name)) {
            Some(found) => Ok(found.clone()),
            None => bail!(
                "UNRESOLVED_USING_COLUMN_FOR_JOIN",
                "The {which} side of the join has no column {}. It has {}.",
                quoted(&[name]),
                columns.iter().filter(|column| !column.hidden).map(|column| quoted(&[&column.name])).join(", ")
            ),
        };
    names.iter().map(key).collect()
}
