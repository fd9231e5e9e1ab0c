//! The rows that a sink holds.

use firesteel_types::{Result, bail};

use crate::{Batch, Facts, OUT_OF_MEMORY, Vector, Workers};

/// Batches in order, which all have the same facts. A page is a batch of any size.
#[derive(Clone, Debug, Default)]
pub struct Pages {
    pub facts: Vec<Facts>,
    pub batches: Vec<Batch>,
}

impl Pages {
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
        let rows = self.rows();
        if rows >= u32::MAX as usize {
            bail!(OUT_OF_MEMORY, "A sort or a join's build side is limited to {} rows.", u32::MAX - 1);
        }
        let columns = workers.for_rows(rows).map(self.facts.len(), |position| self.column(position))?;
        Ok(Batch::new(columns, rows))
    }
}
