//! Aggregation. Each thread absorbs rows into its own [`GroupTable`], and [`merge`] combines them.
//!
//! A group is a row of keys and states that starts as zeros and never moves. Compiled code updates it in place.

mod collected;
mod directory;
mod finish;
mod heap;
mod layout;
mod log;
mod merge;
mod row;
mod table;
#[cfg(test)]
mod tests;

pub use directory::{Directory, TAG_MASK, TAG_SHIFT};
pub use layout::{DenseKey, Field, GroupLayout, Grouping, Stamp, State};
pub use merge::merge;
pub use table::{GroupTable, stray_key};
