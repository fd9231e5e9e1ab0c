//! Expands the functions that `CREATE FUNCTION ... RETURN` makes, with the arguments in place of the parameters.

use std::rc::Rc;
use std::sync::Arc;

use firesteel_plan::{Attribute, Expr, ExprKind, Name, Patterns, Plan, Subquery, TreeNode, with_stack};
use firesteel_types::coercion::can_cast;
use firesteel_types::{DataType, Error, Result, bail};
use itertools::Itertools;

use crate::catalog::{Catalog, SqlFunction, SqlFunctionBody, TableIdentifier};
use crate::columns::{Columns, visible};
use crate::errors::{about, quoted};
use crate::scope::Scope;

/// A temporary function first, and then one of a database.
pub fn find<'a>(name: &[Name], scope: &'a Scope) -> Option<(&'a TableIdentifier, &'a Arc<SqlFunction>)> {
    let temporary = if let [only] = name { Some(TableIdentifier::temporary(only)) } else { None };
    let mut candidates =
        temporary.filter(|_| scope.sees_temporary).into_iter().chain(Catalog::qualify_in(name, &scope.database).ok());
    candidates.find_map(|id| scope.catalog().functions.get_key_value(&id))
}

/// A call of a scalar function; `None` if there is no function of that name.
pub fn scalar(name: &[Name], arguments: &[Expr], scope: &Scope) -> Result<Option<Expr>> {
    let Some((id, function)) = find(name, scope) else { return Ok(None) };
    let SqlFunctionBody::Scalar(body, declared) = &function.body else {
        bail!("NOT_A_SCALAR_FUNCTION", "{id} gives a table, so it belongs in FROM.");
    };
    let (inner, parameters) = enter(id, function, scope)?;
    let values = in_order(id, function, arguments, &inner)?;
    let body = with_stack(|| inner.resolve_expression(body, &parameters)).map_err(Error::without_span)?;
    let body = declared.as_ref().map_or(Ok(body.clone()), |declared| converted(&body, declared, scope))?;
    let uses = |parameter: &Attribute| body.attributes().filter(|used| *used == parameter).count();
    if let Some((_, value)) = parameters.iter().zip(&values).find(|(p, value)| !value.is_deterministic() && uses(p) > 1)
    {
        return Err(Error::unsupported(format_args!("{} as an argument that {id} uses twice", value.pretty_sql())));
    }
    let value_of =
        |column: &Attribute| parameters.iter().position(|parameter| parameter == column).map(|at| values[at].clone());
    let text = format!("{}({})", id.parts().join("."), arguments.iter().map(Expr::pretty_sql).join(", "));
    Ok(Some(instantiate(&body, &value_of)?.wrap(ExprKind::RuntimeReplaceable(text.into()))))
}

/// A call of a table function; `None` if there is no function of that name.
pub fn table(name: &[Name], arguments: &[Expr], scope: &Scope) -> Result<Option<Plan>> {
    let Some((id, function)) = find(name, scope) else { return Ok(None) };
    let SqlFunctionBody::Table(body, declared) = &function.body else {
        bail!("NOT_A_TABLE_FUNCTION", "{id} gives one value, so it cannot be in FROM.");
    };
    let (mut inner, parameters) = enter(id, function, scope)?;
    inner.arguments = Some(Rc::new((parameters, in_order(id, function, arguments, &inner)?)));
    let query = visible(&with_stack(|| inner.resolve(body)).map_err(Error::without_span)?);
    let Some(declared) = declared else { return Ok(Some(query)) };
    if declared.len() != query.output().len() {
        let condition = "USER_DEFINED_FUNCTIONS.RETURN_COLUMN_COUNT_MISMATCH";
        bail!(condition, "{id} declares {} columns, but its query has {}.", declared.len(), query.output().len());
    }
    let columns = query.output().iter().zip(declared);
    let columns =
        columns.map(|(from, to)| Ok(scope.alias(&converted(&from.expr(), &to.data_type, scope)?, to.name.clone())));
    Ok(Some(query.project(columns.collect::<Result<_>>()?)))
}

/// The scope of the function's body, and its parameters as columns.
fn enter(id: &TableIdentifier, function: &SqlFunction, scope: &Scope) -> Result<(Scope, Columns)> {
    if scope.expanding.contains(id) {
        bail!("USER_DEFINED_FUNCTIONS.CYCLIC_FUNCTION_REFERENCE", "The function {id} calls itself.");
    }
    let parameters = function.parameters.iter().map(|(name, data_type, _)| Attribute {
        qualifier: Some([id.name.clone()].into()),
        ..Attribute::new(scope.next_id(), name.clone(), data_type.clone(), true)
    });
    Ok((scope.of_definition(id), Columns::of([&Plan::empty(&parameters.collect_vec())])))
}

/// A value for each parameter, by position, by name or by default.
fn in_order(id: &TableIdentifier, function: &SqlFunction, arguments: &[Expr], scope: &Scope) -> Result<Vec<Expr>> {
    let parameters = &function.parameters;
    let wrong_count = || {
        let message = format!("{id} takes {} arguments, but was given {}.", parameters.len(), arguments.len());
        Error::new("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", message)
    };
    let (mut given, mut any_named) = (vec![None; parameters.len()], false);
    for (position, argument) in arguments.iter().enumerate() {
        let (position, value) = match argument.parts() {
            (ExprKind::NamedArgument(name), [value]) => {
                any_named = true;
                let Some(position) = parameters.iter().position(|(other, ..)| scope.conf.same_name(other, name)) else {
                    bail!("UNRECOGNIZED_PARAMETER_NAME", "{id} has no parameter {}.", quoted(&[name]));
                };
                (position, value)
            }
            _ if any_named => {
                bail!("UNEXPECTED_POSITIONAL_ARGUMENT", "In a call of {id}, named arguments must come last.")
            }
            _ => (position, argument),
        };
        if given.get_mut(position).ok_or_else(wrong_count)?.replace(value.clone()).is_some() {
            bail!(
                "DUPLICATE_ROUTINE_PARAMETER_ASSIGNMENT.BOTH_POSITIONAL_AND_NAMED",
                "A parameter of {id} is given twice."
            );
        }
    }
    let value =
        |((name, data_type, default), given): (&(Name, DataType, Option<Expr>), Option<Expr>)| match (given, default) {
            (Some(value), _) => converted(&value, data_type, scope),
            (None, Some(default)) => {
                converted(&scope.resolve_expression(default, &Columns::default())?, data_type, scope)
            }
            (None, None) if any_named => {
                bail!("REQUIRED_PARAMETER_NOT_FOUND", "{id} needs a value for {}.", quoted(&[name]))
            }
            (None, None) => Err(wrong_count()),
        };
    parameters.iter().zip(given).map(value).collect()
}

fn converted(value: &Expr, to: &DataType, scope: &Scope) -> Result<Expr> {
    if !can_cast(value.data_type(), to, scope.conf.ansi()) {
        return Err(about(value, "DATATYPE_MISMATCH.CAST_WITHOUT_SUGGESTION", format!("cannot be cast to {to}")));
    }
    Ok(value.cast(to, &scope.conf))
}

/// `body` with values for its parameters, which its subqueries see as outer references.
fn instantiate(body: &Expr, value_of: &dyn Fn(&Attribute) -> Option<Expr>) -> Result<Expr> {
    let mut inside = |node: &Expr| {
        let ExprKind::OuterReference(parameter) = node.kind() else { return Ok(None) };
        let Some(value) = value_of(parameter) else { return Ok(None) };
        const LOCAL: Patterns =
            Patterns::AGGREGATE_EXPRESSION.or(Patterns::WINDOW_EXPRESSION).or(Patterns::LAMBDA_VARIABLE);
        if !value.is_deterministic() || value.contains(LOCAL) {
            return Err(Error::unsupported(format_args!(
                "{} as the argument of a function with a subquery",
                value.pretty_sql()
            )));
        }
        Ok(Some(value.substitute(&mut |column| Some(Expr::leaf(ExprKind::OuterReference(column.clone()))))))
    };
    let instantiated =
        body.transform_up(Patterns::ATTRIBUTE.or(Patterns::SUBQUERY), &mut |node| match node.kind() {
            ExprKind::Attribute(parameter) => Ok(value_of(parameter)),
            ExprKind::Subquery(subquery) => {
                let plan = subquery.plan.transform_all_expressions(Patterns::OUTER_REFERENCE, &mut inside)?;
                Ok(plan.map(|plan| node.with_kind(ExprKind::Subquery(Subquery { plan, ..subquery.clone() }))))
            }
            _ => Ok(None),
        })?;
    Ok(instantiated.unwrap_or_else(|| body.clone()))
}
