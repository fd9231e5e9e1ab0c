//! What the tables of one aggregate have in common.

use std::ops::Range;
use std::sync::Arc;

use firesteel_columns::fold::Fold;
use firesteel_types::{Error, Result};

use super::{DenseKey, GroupLayout, Grouping};

/// The most groups of a dense table that one task merges.
const DENSE_PARTITION_ROWS: usize = 1 << 14;

/// How a table's rows are laid out, found and shared out between the tasks that merge them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TableShape {
    pub(super) layout: Arc<GroupLayout>,
    pub(super) dense_keys: Vec<DenseKey>,
    pub(super) array_rows: usize,
    pub(super) partitions: usize,
    /// How many rows of the array are in each partition.
    pub(super) partition_rows: usize,
}

impl TableShape {
    /// A partition is chosen by one byte of a hash.
    pub const MAX_PARTITIONS: usize = 256;

    /// There are about as many `partitions` as are asked for, unless an array's own size decides.
    pub fn new(layout: Arc<GroupLayout>, dense_keys: &[DenseKey], partitions: usize) -> Result<Self> {
        let partitions = partitions.clamp(1, Self::MAX_PARTITIONS).next_power_of_two();
        let array_rows = match layout.grouping {
            Grouping::Global => 1,
            Grouping::Dense => dense_groups(&layout, dense_keys)?,
            Grouping::Hash => 0,
        };
        // Merging what is outside the rows takes time by its size, so then even a few groups are shared out.
        let grows = layout.states.iter().any(|state| state.fold.collects() || matches!(state.fold, Fold::Opaque(_)));
        let partition_rows = array_rows.div_ceil(if grows { partitions } else { 1 }).clamp(1, DENSE_PARTITION_ROWS);
        let partitions = if array_rows == 0 { partitions } else { array_rows.div_ceil(partition_rows) };
        Ok(Self { layout, dense_keys: dense_keys.to_vec(), array_rows, partitions, partition_rows })
    }

    pub fn layout(&self) -> &Arc<GroupLayout> {
        &self.layout
    }

    /// One for each key of a dense table.
    pub fn dense_keys(&self) -> &[DenseKey] {
        &self.dense_keys
    }

    /// How many rows a global or dense table has.
    pub fn array_rows(&self) -> usize {
        self.array_rows
    }

    pub fn partitions(&self) -> usize {
        self.partitions
    }

    /// The rows of the array that are in a partition.
    pub(super) fn range(&self, partition: usize) -> Range<usize> {
        let start = partition.saturating_mul(self.partition_rows).min(self.array_rows);
        start..self.array_rows.min(start + self.partition_rows)
    }
}

/// The error of a key that a dense table has no row for.
pub fn stray_key() -> Error {
    Error::internal("A grouping key is outside its measured range")
}

/// The rows that a dense table of these keys needs, which are numbered in 32 bits.
fn dense_groups(layout: &GroupLayout, keys: &[DenseKey]) -> Result<usize> {
    let counts_rows = layout.states.last().is_some_and(|state| state.fold == Fold::Count);
    let groups = keys.iter().try_fold(1, |stride, key| (key.stride == stride).then(|| key.groups()));
    match groups.and_then(|groups| u32::try_from(groups).ok()) {
        Some(groups @ 1..) if counts_rows && keys.len() == layout.keys.len() => Ok(groups as usize),
        _ => Err(Error::internal("A dense table's keys do not suit its layout")),
    }
}
