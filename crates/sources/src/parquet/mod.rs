//! Parquet files.
//!
//! Flat columns in the plain and dictionary encodings are decoded here, straight to narrow vectors and only for the
//! rows that the predicates keep. Every other column goes through Arrow's reader.

mod column;
mod decode;
mod footer;
mod general;
mod io;
mod pages;
mod physical;
mod reader;
mod scan;
mod schema;

pub(crate) use reader::ParquetReader;
