//! Batches of rows, and the interface through which a pipeline reads them.

use firesteel_types::Result;

use crate::{Facts, Vector};

/// The most rows that pass through a pipeline at once.
pub const CHUNK_ROWS: usize = 2048;

/// Columns of equal length. There may be rows and no columns.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    pub columns: Vec<Vector>,
    pub rows: usize,
}

impl Batch {
    pub fn new(columns: Vec<Vector>, rows: usize) -> Self {
        Self { columns, rows }
    }

    pub fn slice(&self, start: usize, rows: usize) -> Self {
        Self { columns: self.columns.iter().map(|column| column.slice(start, rows)).collect(), rows }
    }

    pub fn take(&self, rows: &[u32]) -> Self {
        Self { columns: self.columns.iter().map(|column| column.take(rows)).collect(), rows: rows.len() }
    }

    pub fn memory(&self) -> usize {
        self.columns.iter().map(Vector::memory).sum()
    }
}

/// Some rows of a batch: at least one, at most [`CHUNK_ROWS`], strictly ascending.
#[derive(Clone, Copy, Debug)]
pub struct Chunk<'a> {
    pub columns: &'a [Vector],
    pub rows: &'a [u32],
}

impl Chunk<'_> {
    pub fn to_batch(self) -> Batch {
        Batch::new(self.columns.iter().map(|column| column.select(self.rows)).collect(), self.rows.len())
    }
}

/// A consumer's answer to a chunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Continue,
    /// It needs no more rows of this morsel.
    Stop,
}

/// What takes the chunks of a morsel.
pub type Consume<'a> = &'a mut dyn FnMut(Chunk) -> Result<Flow>;

/// One reading of a source, split into numbered morsels that any thread may take.
pub trait Scan: Send + Sync {
    /// The facts of each column of the chunks.
    fn facts(&self) -> &[Facts];
    fn morsels(&self) -> usize;
    /// No fewer than the rows that all morsels hold; `usize::MAX` if unknown.
    fn max_rows(&self) -> usize;
    /// Feeds a morsel's rows, in order, until they end or `consume` says stop.
    fn read(&self, morsel: usize, consume: Consume) -> Result<()>;
    /// Counters for `EXPLAIN ANALYZE`, such as the partitions that were pruned.
    fn metrics(&self) -> Vec<(&'static str, u64)> {
        Vec::new()
    }
}
