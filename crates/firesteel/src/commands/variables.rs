//! Session variables.

use std::sync::Arc;

use firesteel_analyzer::catalog::Variable;
use firesteel_analyzer::parser::MultipartName;
use firesteel_analyzer::quoted;
use firesteel_plan::{Expr, Name, Plan};
use firesteel_types::{DataType, Error, Result, Value, bail};
use itertools::Itertools;

use crate::run::Arguments;
use crate::state::State;
use crate::{QueryExecution, Rows, Session};

fn key(name: &[Name]) -> Option<Name> {
    let (last, qualifier) = name.split_last()?;
    let qualifier = qualifier.join(".").to_lowercase();
    ["", "session", "system.session"].contains(&qualifier.as_str()).then(|| last.to_lowercase().into())
}

fn unresolved(name: &[Name]) -> Error {
    Error::new("UNRESOLVED_VARIABLE", format!("There is no variable {}.", quoted(name)))
}

/// The one row of an analyzed query as literals, which are NULL if it has no row.
fn only_row(query: &QueryExecution) -> Result<Vec<Expr>> {
    let rows = Rows::new(query.layout()?.clone(), query.execute(&Arguments::none(query.state().interrupt()))?);
    if rows.len() > 1 {
        bail!("ROW_SUBQUERY_TOO_MANY_ROWS", "The query that sets variables gave more than one row.");
    }
    let value = |at| rows.iter().next().map_or(Value::Null, |row| row.value(at));
    Ok(rows.fields().iter().enumerate().map(|(at, field)| Expr::literal(value(at), field.data_type.clone())).collect())
}

fn assigned(state: &State, query: &Plan, targets: &[Expr]) -> Result<Vec<Expr>> {
    let context = Arc::new(state.rule_context());
    let plan = state.analyzer(context.clone()).analyze_assignment(query, targets)?;
    only_row(&QueryExecution::of_analyzed(state.clone(), context, plan))
}

pub(super) fn declare(
    session: &Session,
    replace: bool,
    names: &[MultipartName],
    data_type: Option<DataType>,
    default: Option<Expr>,
) -> Result<()> {
    let state = session.state();
    let default = default.unwrap_or_else(|| Expr::null(DataType::Null));
    let query = Plan::one_row().project(vec![firesteel_analyzer::parser::named(default)]);
    let value = match data_type {
        Some(data_type) => {
            assigned(&state, &query, &[Expr::null(data_type)]).map_err(|error| match error.condition() {
                "DATATYPE_MISMATCH.CAST_WITHOUT_SUGGESTION" => {
                    Error::new("INVALID_DEFAULT_VALUE.DATA_TYPE", error.message())
                }
                _ => error,
            })?
        }
        None => only_row(&state.query(query))?,
    };
    session.update_catalog(|catalog| {
        for (name, value) in names.iter().cartesian_product(&value) {
            let variable = Variable { value: value.clone(), default: value.clone() };
            if catalog.variables.insert(key(name).ok_or_else(|| unresolved(name))?, variable).is_some() && !replace {
                bail!("VARIABLE_ALREADY_EXISTS", "The variable {} already exists.", quoted(name));
            }
        }
        Ok(())
    })
}

pub(super) fn set(session: &Session, names: &[MultipartName], query: Plan) -> Result<()> {
    let state = session.state();
    let find = |name: &MultipartName| {
        key(name).and_then(|key| state.catalog.variables.get_key_value(&key)).ok_or_else(|| unresolved(name))
    };
    let variables: Vec<_> = names.iter().map(find).try_collect()?;
    if let Some(twice) = variables.iter().map(|(key, _)| key).duplicates().next() {
        bail!("DUPLICATE_ASSIGNMENTS", "The variable {} is set twice.", quoted(&[twice]));
    }
    let values =
        assigned(&state, &query, &variables.iter().map(|(_, variable)| variable.default.clone()).collect_vec())?;
    session.update_catalog(|catalog| {
        let changed = variables
            .into_iter()
            .zip(values)
            .map(|((key, old), value)| (key.clone(), Variable { value, ..old.clone() }));
        catalog.variables.extend(changed);
        Ok(())
    })
}

pub(super) fn drop(session: &Session, name: &[Name], if_exists: bool) -> Result<()> {
    session.update_catalog(|catalog| match key(name).and_then(|key| catalog.variables.remove(&key)) {
        None if !if_exists => bail!("VARIABLE_NOT_FOUND", "There is no variable {}.", quoted(name)),
        _ => Ok(()),
    })
}
