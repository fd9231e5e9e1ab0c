//! The rows that a sink holds.

use firesteel_resources::{OUT_OF_MEMORY, Workers};
use firesteel_types::{Result, bail};

use crate::{Batch, Facts, Vector};

/// Batches in order, which all have the same facts. A page is a batch of any size.
#[derive(Clone, Debug, Default)]
pub struct BatchList {
    pub facts: Vec<Facts>,
    pub batches: Vec<Batch>,
}

impl BatchList {
    pub fn rows(&self) -> usize {
        self.batches.iter().map(|batch| batch.rows).sum()
    }

    /// One column of all the rows.
    pub fn column(&self, position: usize) -> Result<Vector> {
        let parts = self.batches.iter().map(|batch| &batch.columns[position]);
        let facts = &self.facts[position];
        if self.batches.is_empty() { Ok(facts.empty()) } else { Vector::concat(facts.width, parts) }
    }

    /// All the rows as one batch.
    pub fn concat(&self, workers: &Workers) -> Result<Batch> {
        self.concat_columns(&(0..self.facts.len()).collect::<Vec<_>>(), workers)
    }

    /// As [`BatchList::concat`], with only the columns at `positions`.
    pub fn concat_columns(&self, positions: &[usize], workers: &Workers) -> Result<Batch> {
        let rows = self.rows();
        if rows >= u32::MAX as usize {
            bail!(OUT_OF_MEMORY, "A sort or a join's build side is limited to {} rows.", u32::MAX - 1);
        }
        let columns = self.columns(positions, workers)?;
        Ok(Batch::new(columns, rows))
    }
}
