//! Join tables, group tables and sorting: what both back ends fill and read.
#![allow(unsafe_code)]

pub mod group;
mod join_table;
mod range_index;
mod ranks;
pub mod sort;

pub use join_table::{IndexKind, JoinTable, JoinUse, TablePart};
pub use range_index::{Interval, Overlaps, RangeIndex};
pub use ranks::Ranks;
