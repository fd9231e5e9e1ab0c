//! One column of one row group, of any type and encoding, through Arrow's reader.

use std::ops::Range;

use firesteel_runtime::arrow::from_arrow;
use firesteel_runtime::{Facts, Vector};
use firesteel_types::{DataType, Result};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};

use super::column::WINDOW_ROWS;
use super::footer::{Footer, corrupt};
use super::io::Handle;
use super::pages::{contradiction, damaged};
use super::physical::narrowed;

pub(super) struct Batches<'a> {
    reader: ParquetRecordBatchReader,
    data_type: &'a DataType,
    facts: &'a Facts,
    /// The rows that the reader has yet to give.
    rows: Range<usize>,
}

impl<'a> Batches<'a> {
    /// Reads `rows` of the column at `root` in row group `group`.
    pub fn new(
        handle: &Handle,
        footer: &Footer,
        (group, root): (usize, usize),
        rows: Range<usize>,
        data_type: &'a DataType,
        facts: &'a Facts,
    ) -> Result<Self> {
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(handle.clone(), footer.view.clone())
            .with_projection(ProjectionMask::roots(footer.view.parquet_schema(), [root]))
            .with_row_groups(vec![group])
            .with_batch_size(WINDOW_ROWS);
        let is_whole = rows.len() == footer.rows[group];
        let builder = if is_whole { builder } else { builder.with_offset(rows.start).with_limit(rows.len()) };
        Ok(Self { reader: builder.build().map_err(corrupt)?, data_type, facts, rows })
    }

    /// Passes over batches until the next holds `row`, and gives its rows.
    pub fn seek(&mut self, row: usize) -> Result<Range<usize>> {
        while row >= self.rows.start + WINDOW_ROWS {
            self.next()?;
        }
        Ok(self.rows.start..self.rows.end.min(self.rows.start + WINDOW_ROWS))
    }

    fn next(&mut self) -> Result<arrow::array::ArrayRef> {
        let batch = self.reader.next().ok_or_else(damaged)?.map_err(corrupt)?;
        let expected = self.rows.len().min(WINDOW_ROWS);
        self.rows.start += expected;
        batch.columns().first().filter(|column| column.len() == expected).cloned().ok_or_else(damaged)
    }

    /// Reads the batch that [`Batches::seek`] found.
    pub fn read(&mut self) -> Result<Vector> {
        let vector = from_arrow(&self.next()?, self.data_type)?;
        narrowed(vector, self.facts)
            .filter(|vector| self.facts.nullable || !vector.has_nulls())
            .ok_or_else(contradiction)
    }
}
