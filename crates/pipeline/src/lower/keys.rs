//! A grouping key as flat columns, and the key from those again.

use firesteel_eval::{from_byte_form, to_byte_form};
use firesteel_plan::{Expr, ExprKind, TreeNode};
use firesteel_types::DataType;

use super::branch::reference;

/// A struct of more fields is grouped by its byte form, which keeps the program small.
const MAX_FIELDS: usize = 16;

/// Adds the columns that stand for `key`, and gives its value over the positions of `columns`.
///
/// Group rows compare floats by their bits, and arrays by their byte form. A struct is its fields, and whether it is NULL.
pub(super) fn add_key(key: &Expr, columns: &mut Vec<Expr>) -> Expr {
    let key = key.unaliased();
    match (key.data_type(), key.parts()) {
        (_, (ExprKind::CreateStruct(_), fields)) if (1..=MAX_FIELDS).contains(&fields.len()) => {
            key.with_children(fields.iter().map(|field| add_key(field, columns)).collect())
        }
        (DataType::Struct(fields), _) if fields.len() <= MAX_FIELDS && is_column_or_field(key) => {
            let field = |position| add_key(&key.wrap(ExprKind::GetStructField(position)), columns);
            let values = (0..fields.len()).map(field).collect();
            let whole = Expr::new(ExprKind::CreateStruct(fields.iter().map(|it| it.name.clone()).collect()), values);
            add_column(key.is_null(), columns).choose(&Expr::null(whole.data_type().clone()), &whole)
        }
        (nested, _) if nested.is_nested() => from_byte_form(&add_column(to_byte_form(key), columns), nested),
        (flat, (kind, _)) if flat.is_floating() && *kind != ExprKind::NormalizeNaNAndZero => {
            add_column(key.wrap(ExprKind::NormalizeNaNAndZero), columns)
        }
        _ => add_column(key.clone(), columns),
    }
}

fn add_column(value: Expr, columns: &mut Vec<Expr>) -> Expr {
    let column = reference(columns.len(), value.data_type());
    columns.push(value);
    column
}

/// Whether reading it once for each of its fields costs nothing more.
fn is_column_or_field(key: &Expr) -> bool {
    match key.parts() {
        (ExprKind::GetStructField(_), [parent]) => is_column_or_field(parent),
        _ => key.as_attribute().is_some(),
    }
}
