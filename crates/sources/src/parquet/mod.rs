//! Parquet files.
//!
//! Leaves in the plain and dictionary encodings are decoded here, straight to narrow vectors. One that is in no list can
//! be a column of its own, and is then decoded only for the rows that the predicates keep. Every other leaf goes through
//! Arrow's reader.

mod assembly;
mod column;
mod decode;
mod footer;
mod general;
mod io;
mod levels;
mod pages;
mod physical;
mod place;
mod reader;
mod scan;
mod schema;

pub(crate) use reader::ParquetReader;
