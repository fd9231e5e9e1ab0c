//! What a name in the catalog stands for.

use std::collections::BTreeMap;
use std::sync::Arc;

use firesteel_plan::table::{Bucketing, Table};
use firesteel_plan::{Expr, Name, Plan};
use firesteel_types::{Conf, DataType, StructField};

/// A table or a view.
#[derive(Clone, Debug)]
pub enum CatalogEntry {
    /// Also a temporary view straight over files or batches.
    Table(Arc<CatalogTable>),
    View(Arc<View>),
}

/// A table's definition, and its rows as of the last write.
#[derive(Clone, Debug)]
pub struct CatalogTable {
    pub definition: TableDefinition,
    pub data: Arc<dyn Table>,
}

/// What `CREATE TABLE` said.
#[derive(Clone, Debug, Default)]
pub struct TableDefinition {
    /// As declared, so with `char` and `varchar`. Partition columns come last.
    pub schema: Vec<StructField>,
    /// `parquet` and the like.
    pub provider: String,
    pub options: BTreeMap<String, String>,
    pub location: Option<String>,
    /// Dropping the table leaves its files.
    pub external: bool,
    pub partition_columns: Vec<usize>,
    pub bucketing: Option<Bucketing>,
    pub comment: Option<String>,
    pub properties: BTreeMap<String, String>,
    /// By position in `schema`.
    pub column_comments: BTreeMap<usize, String>,
    /// Unresolved `DEFAULT` expressions, by position in `schema`.
    pub column_defaults: BTreeMap<usize, Expr>,
}

/// A named query. It is analyzed anew at each use, so it sees the latest rows and gets fresh ids.
#[derive(Clone, Debug)]
pub struct View {
    /// Unresolved.
    pub plan: Plan,
    /// The query as written.
    pub text: Option<String>,
    /// The database that was current when it was made. `None` reads names in the user's current database.
    pub database: Option<Name>,
    /// The query's columns when it was made, which later changes to its tables do not add to. `None` takes them all.
    pub query_columns: Option<Vec<StructField>>,
    /// The names that `CREATE VIEW v (a, b)` gave the columns; empty if it gave none.
    pub column_names: Vec<Name>,
    /// The settings when it was made. `None` analyzes it under the user's.
    pub conf: Option<Arc<Conf>>,
    pub comment: Option<String>,
    pub properties: BTreeMap<String, String>,
}

impl View {
    /// A view that is just its plan.
    pub fn new(plan: Plan) -> Self {
        let (text, database, query_columns, column_names, conf, comment, properties) = Default::default();
        Self { plan, text, database, query_columns, column_names, conf, comment, properties }
    }
}

/// A function made by `CREATE FUNCTION ... RETURN`.
#[derive(Clone, Debug)]
pub struct SqlFunction {
    /// Each parameter's name, type and unresolved default.
    pub parameters: Vec<(Name, DataType, Option<Expr>)>,
    pub body: SqlFunctionBody,
}

/// An unresolved body, with the result that it declares, if any.
#[derive(Clone, Debug)]
pub enum SqlFunctionBody {
    Scalar(Expr, Option<DataType>),
    Table(Plan, Option<Vec<StructField>>),
}

/// A session variable.
#[derive(Clone, Debug)]
pub struct Variable {
    /// A literal.
    pub value: Expr,
    /// The literal that `SET VAR v = DEFAULT` gives it.
    pub default: Expr,
}

impl CatalogEntry {
    pub fn table(definition: TableDefinition, data: Arc<dyn Table>) -> Self {
        Self::Table(Arc::new(CatalogTable { definition, data }))
    }

    /// A table whose definition is only what its data says.
    pub fn of_data(data: Arc<dyn Table>) -> Self {
        let (schema, provider) = (data.schema().to_vec(), data.format().to_owned());
        Self::table(TableDefinition { schema, provider, ..Default::default() }, data)
    }

    pub fn view(view: View) -> Self {
        Self::View(Arc::new(view))
    }
}
