//! Gives `:name` and `?` their values. It is a step of name resolution, so it reaches wherever names do.

use firesteel_plan::{Expr, Name};

use crate::scope::Scope;

/// The value of a marker.
pub fn bind_parameter(marker: &Result<Name, usize>, scope: &Scope) -> Option<Expr> {
    let parameters = &scope.analyzer.parameters;
    match marker {
        Ok(name) => parameters.named.iter().find(|(given, _)| given == name).map(|(_, value)| value.clone()),
        Err(position) => parameters.positional.get(*position).cloned(),
    }
}
