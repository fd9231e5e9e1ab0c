//! Naming, renaming and replacing columns.

use firesteel_plan::*;
use firesteel_types::DataType;
use rustc_hash::FxHashMap;

/// A reference to each column.
pub fn references(columns: &[Attribute]) -> Vec<Expr> {
    columns.iter().map(Attribute::expr).collect()
}

/// The id of the column that a list item gives.
pub fn id_of(item: &Expr) -> Option<ExprId> {
    match item.kind() {
        ExprKind::Attribute(column) => Some(column.id),
        ExprKind::Alias { id, .. } => Some(*id),
        _ => None,
    }
}

/// A list item that gives `value` as `column`.
pub fn named_as(value: &Expr, column: &Attribute) -> Expr {
    if value.as_attribute() == Some(column) { value.clone() } else { value.alias(column.name.clone(), column.id) }
}

/// A list item that gives `value` as a new column, and that column.
pub fn new_column(value: &Expr, name: impl Into<Name>, context: &RuleContext) -> (Expr, Attribute) {
    let column = Attribute::new(context.ids.next(), name, value.data_type().clone(), value.nullable());
    (named_as(value, &column), column)
}

/// `plan`, with `items` after its own columns.
pub fn append(plan: &Plan, items: Vec<Expr>) -> Plan {
    if items.is_empty() { plan.clone() } else { plan.project([references(plan.output()), items].concat()) }
}

/// `plan` with just the columns that have these ids, in this order.
pub fn select(plan: &Plan, columns: &[Attribute]) -> Plan {
    if plan.output() == columns { plan.clone() } else { plan.project(references(columns)) }
}

/// `plan`, whose columns become `columns` by position.
pub fn rename(plan: &Plan, columns: &[Attribute]) -> Plan {
    if plan.output() == columns {
        return plan.clone();
    }
    plan.project(plan.output().iter().zip(columns).map(|(old, new)| named_as(&old.expr(), new)).collect())
}

/// Whether repeating it costs nothing.
pub fn is_trivial(value: &Expr) -> bool {
    use ExprKind::*;
    matches!(value.kind(), Attribute(_) | Literal(..) | Parameter(..) | SubqueryResult(..))
}

/// Whether values that are equal are also the same. `0.0` and `-0.0` are not, nor maps in different orders.
pub fn has_one_form(value: &Expr) -> bool {
    !value.data_type().exists(&|inner| inner.is_floating() || matches!(inner, DataType::Map(..)))
}

/// Rewrites each of a node's own expressions, at its root.
pub fn map_expressions(plan: &Plan, rewrite: &mut dyn FnMut(&Expr) -> Expr) -> Plan {
    let changed = plan.map_expressions(&mut |expr| Ok(Some(rewrite(expr)).filter(|new| !new.ptr_eq(expr))));
    changed.ok().flatten().unwrap_or_else(|| plan.clone())
}

/// Values to compute in a projection beneath an operator, each once.
#[derive(Default)]
pub struct Extracted {
    pub items: Vec<Expr>,
    columns: FxHashMap<Expr, Attribute>,
}

impl Extracted {
    /// The column that will hold `value`.
    pub fn column(&mut self, value: &Expr, name: &str, context: &RuleContext) -> Attribute {
        if let Some(column) = value.as_attribute().or_else(|| self.columns.get(value)) {
            return column.clone();
        }
        let (item, column) = new_column(value, name, context);
        self.items.push(item);
        self.columns.insert(value.clone(), column.clone());
        column
    }
}

/// Values that stand in for columns.
#[derive(Default)]
pub struct Substitution(FxHashMap<ExprId, Expr>);

impl Substitution {
    /// What the aliases of a list stand for.
    pub fn of_aliases(list: &[Expr]) -> Self {
        let aliases = list.iter().filter(|item| item.as_attribute().is_none());
        Self(aliases.filter_map(|item| Some((id_of(item)?, item.unaliased().clone()))).collect())
    }

    /// Each of `to` stands in for the column at the same position in `from`.
    pub fn by_position(from: &[Attribute], to: &[Attribute]) -> Self {
        Self(from.iter().zip(to).map(|(from, to)| (from.id, to.expr())).collect())
    }

    /// Each of `values` stands in for the column at the same position.
    pub fn of_values(columns: &[Attribute], values: &[Expr]) -> Self {
        Self(columns.iter().map(|column| column.id).zip(values.iter().cloned()).collect())
    }

    pub fn insert(&mut self, column: ExprId, value: Expr) {
        self.0.insert(column, value);
    }

    pub fn get(&self, column: ExprId) -> Option<&Expr> {
        self.0.get(&column)
    }

    pub fn apply(&self, expr: &Expr) -> Expr {
        if self.0.is_empty() { expr.clone() } else { expr.substitute(&mut |column| self.get(column.id).cloned()) }
    }

    /// As [`Self::apply`], for a list item, which keeps its id.
    pub fn apply_to_item(&self, item: &Expr) -> Expr {
        match item.as_attribute() {
            Some(column) => self.get(column.id).map_or_else(|| item.clone(), |value| named_as(value, column)),
            None => self.apply(item),
        }
    }
}
