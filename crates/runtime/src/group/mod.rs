//! Aggregation. Each thread absorbs rows into its own [`GroupTable`], and [`merge`] combines them.
//!
//! A group is a row of keys and states that starts as zeros and never moves. Compiled code updates it in place.

mod directory;
mod layout;
mod merge;
mod row;
mod table;
#[cfg(test)]
mod tests;

pub use directory::{Directory, TAG_MASK, TAG_SHIFT};
pub use layout::{DenseKey, Field, GroupLayout, Grouping, State};
pub use merge::merge;
pub use table::{GroupTable, stray_key};
