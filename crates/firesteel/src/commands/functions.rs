//! `CREATE FUNCTION` and `DROP FUNCTION`.

use std::sync::Arc;

use firesteel_analyzer::Catalog;
use firesteel_analyzer::catalog::{SqlFunction, SqlFunctionBody, TableIdentifier};
use firesteel_analyzer::parser::{self, CreateFunction, FunctionBody, Statement};
use firesteel_analyzer::quoted;
use firesteel_plan::Name;
use firesteel_types::text::sql_type;
use firesteel_types::{Result, StructField, bail};
use itertools::Itertools;

use super::views;
use crate::state::State;
use crate::{Session, ddl};

fn identifier(catalog: &Catalog, name: &[Name], temporary: bool) -> Result<TableIdentifier> {
    match name {
        [name] if temporary => Ok(TableIdentifier::temporary(name)),
        _ if temporary => bail!("INVALID_SQL_SYNTAX.MULTI_PART_NAME", "A temporary function's name has no database."),
        _ => catalog.qualify(name),
    }
}

pub(crate) fn definition(create: CreateFunction) -> SqlFunction {
    let text = ddl::function(&create);
    let parameters = create.parameters.into_iter().map(|it| (it.name, it.data_type, it.default.map(|(expr, _)| expr)));
    let body = match create.body {
        FunctionBody::Scalar { returns, expr } => SqlFunctionBody::Scalar(expr, returns),
        FunctionBody::Table { columns, query } => {
            let fields =
                columns.into_iter().map(|column| StructField::new(column.name, column.data_type, true)).collect_vec();
            SqlFunctionBody::Table(query, (!fields.is_empty()).then_some(fields))
        }
    };
    SqlFunction { parameters: parameters.collect(), body, text }
}

pub(super) fn create(session: &Session, create: CreateFunction) -> Result<()> {
    let state = session.state();
    let id = identifier(&state.catalog, &create.name, create.temporary)?;
    if let Some(twice) = create.parameters.iter().map(|it| it.name.to_lowercase()).duplicates().next() {
        bail!("DUPLICATE_ROUTINE_PARAMETER_NAMES", "{id} has two parameters named {}.", quoted(&[twice]));
    }
    if !create.parameters.is_sorted_by_key(|it| it.default.is_some()) {
        bail!(
            "USER_DEFINED_FUNCTIONS.NOT_A_VALID_DEFAULT_PARAMETER_POSITION",
            "Parameters with defaults must come last."
        );
    }
    let (replace, if_not_exists) = (create.replace, create.if_not_exists);
    let function = Arc::new(definition(create));
    session.update_objects(id.is_temporary(), |catalog| {
        id.database.as_ref().map(|database| catalog.database(database)).transpose()?;
        match catalog.functions.contains_key(&id) {
            true if if_not_exists => return Ok(()),
            true if !replace => bail!("ROUTINE_ALREADY_EXISTS", "The function {id} already exists."),
            _ => catalog.functions.insert(id.clone(), function.clone()),
        };
        check(&State { catalog: Arc::new(catalog.clone()), ..State::clone(&state) }, &id, &function)
    })
}

/// Analyzes a call, which analyzes the body.
fn check(state: &State, id: &TableIdentifier, function: &SqlFunction) -> Result<()> {
    let arguments =
        function.parameters.iter().map(|(_, data_type, _)| format!("CAST(NULL AS {})", sql_type(data_type))).join(", ");
    let from = if matches!(function.body, SqlFunctionBody::Table(..)) { "* FROM " } else { "" };
    let Statement::Query(call) = parser::parse_statement(&format!("SELECT {from}{id}({arguments})"), &state.conf)?
    else {
        return Ok(());
    };
    state.analyze(&call).map_err(|error| error.without_span())?;
    if id.is_temporary() { Ok(()) } else { views::check_lasting(state, id, &call) }
}

pub(super) fn drop(session: &Session, name: &[Name], temporary: bool, if_exists: bool) -> Result<()> {
    session.update_objects(temporary, |catalog| {
        match catalog.functions.remove(&identifier(catalog, name, temporary)?) {
            None if !if_exists => bail!("ROUTINE_NOT_FOUND", "There is no function {} to drop.", quoted(name)),
            _ => Ok(()),
        }
    })
}
