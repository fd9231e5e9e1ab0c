//! TPC-H for firesteel's shell, benchmarks and tests: generated tables, the 22 queries and their answers.
//!
//! All of it comes from the `tpchgen` crates. Figures measured with it are not audited TPC results.
#![forbid(unsafe_code)]

mod queries;
mod tables;

pub use queries::{Query, queries};
pub use tables::{Comments, TABLES, load, register};
