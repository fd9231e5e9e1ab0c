//! Rules that read less of structs, arrays and maps.

mod nested_column_aliasing;
mod schema_pruning;
mod usages;

pub use nested_column_aliasing::NESTED_COLUMN_ALIASING;
pub use schema_pruning::SCHEMA_PRUNING;
