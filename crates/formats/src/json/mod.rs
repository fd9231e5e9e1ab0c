//! JSON: a parser with Jackson's leniencies, conversion to and from Spark's values, and schema inference.

mod document;
mod infer;
mod parser;
mod read;
#[cfg(test)]
mod tests;
mod write;

pub use document::{Document, Kind, Node};
pub use infer::{JsonInference, merge};
pub use parser::Syntax;
pub use read::JsonReader;
pub use write::{JsonWriter, write_string};
