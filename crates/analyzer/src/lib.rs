//! Catalyst's analyzer: syntax to a resolved, checked plan.
#![forbid(unsafe_code)]

pub mod catalog;
mod errors;
pub mod parser;

pub use catalog::{Catalog, SessionCatalog};
