//! CSV: splitting records into fields, conversion to and from Spark's values, and schema inference.

mod dialect;
mod read;
mod write;

pub use dialect::{Dialect, Fields};
pub(crate) use read::grouped_decimal;
pub use read::{CsvReader, merge};
pub use write::CsvWriter;
