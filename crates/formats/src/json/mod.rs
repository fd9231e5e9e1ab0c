//! JSON: a parser with Jackson's leniencies, conversion to and from Spark's columns, and schema inference.

mod document;
mod infer;
mod names;
mod parser;
mod read;
mod spare;
mod syntax;
#[cfg(test)]
mod tests;
mod words;
mod write;

pub use document::{Document, Kind, Node};
pub use infer::{JsonInference, Observed, merge};
pub use names::Names;
pub use read::{JsonReader, Members, Target};
pub use syntax::Syntax;
pub use write::{JsonWriter, write_string};
