//! The pages of one flat column of one row group. A page that no wanted row is in is not read.

use std::ops::Range;
use std::sync::Arc;

use arrow::buffer::Buffer;
use firesteel_runtime::{Facts, Vector};
use firesteel_types::{Error, Result};
use parquet::basic::Encoding;
use parquet::column::page::{Page as StoredPage, PageReader};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;

use super::decode::{Hybrid, Validity, gather};
use super::footer::corrupt;
use super::io::Handle;
use super::physical::Physical;

/// A stretch of one column's rows.
pub(super) enum Page {
    /// A value for each row.
    Values(Vector),
    /// A position in the dictionary for each row that is not NULL.
    Codes(Hybrid, Option<Validity>),
}

pub(super) fn damaged() -> Error {
    corrupt("a page is corrupt")
}

/// Generated code relies on the facts, and those of a file come from its statistics, so every value is checked.
pub(super) fn contradiction() -> Error {
    corrupt(
        "a page is corrupt, or contradicts the file's statistics. spark.sql.parquet.filterPushdown=false ignores them",
    )
}

pub(super) struct Pages<'a> {
    handle: Arc<Handle>,
    chunk: &'a ColumnChunkMetaData,
    physical: Physical,
    facts: &'a Facts,
    reader: SerializedPageReader<Handle>,
    rows: usize,
    /// The first row of the page that the reader is at.
    next_row: usize,
}

impl<'a> Pages<'a> {
    pub fn new(
        handle: &Handle,
        chunk: &'a ColumnChunkMetaData,
        rows: usize,
        physical: Physical,
        facts: &'a Facts,
    ) -> Result<Self> {
        let handle = Arc::new(handle.clone());
        let reader = SerializedPageReader::new(handle.clone(), chunk, rows, None).map_err(corrupt)?;
        Ok(Self { handle, chunk, physical, facts, reader, rows, next_row: 0 })
    }

    /// Passes over pages until the next holds `row`, and gives its rows.
    pub fn seek(&mut self, row: usize) -> Result<Range<usize>> {
        loop {
            let header = self.reader.peek_next_page().map_err(corrupt)?.ok_or_else(damaged)?;
            let end = self.next_row.saturating_add(if header.is_dict { 0 } else { header.num_levels.unwrap_or(0) });
            if end > self.rows {
                return Err(damaged());
            }
            if row < end {
                return Ok(self.next_row..end);
            }
            self.reader.skip_next_page().map_err(corrupt)?;
            self.next_row = end;
        }
    }

    /// The entries of the chunk's dictionary.
    pub fn dictionary(&self) -> Result<Vector> {
        let mut reader =
            SerializedPageReader::new(self.handle.clone(), self.chunk, self.rows, None).map_err(corrupt)?;
        match reader.get_next_page().map_err(corrupt)? {
            Some(StoredPage::DictionaryPage { buf, num_values, .. }) => {
                self.physical.decode(buf.into(), num_values as usize, self.facts).ok_or_else(contradiction)
            }
            _ => Err(damaged()),
        }
    }

    /// Reads the page that [`Pages::seek`] found.
    pub fn read(&mut self) -> Result<Page> {
        let page = self.reader.get_next_page().map_err(corrupt)?.ok_or_else(damaged)?;
        let rows = page.num_values() as usize;
        self.next_row += rows;
        let (validity, values) = self.split(&page).ok_or_else(damaged)?;
        let validity = validity.filter(|validity| validity.count() < rows);
        if validity.is_some() && !self.facts.nullable {
            return Err(contradiction());
        }
        let count = validity.as_ref().map_or(rows, Validity::count);
        match page.encoding() {
            Encoding::PLAIN if self.facts.dictionary.is_none() => {
                let values = self.physical.decode(values, count, self.facts).ok_or_else(contradiction)?;
                let Some(validity) = validity else { return Ok(Page::Values(values)) };
                let positions: Vec<_> = (0..count as i32).collect();
                Ok(Page::Values(gather(&values, &validity.expand(0..rows, &positions, count as i32), true)))
            }
            Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY => {
                let width = values.first().copied().unwrap_or(0);
                let codes = Hybrid::parse(values.slice(values.len().min(1)), width, count).ok_or_else(damaged)?;
                Ok(Page::Codes(codes, validity))
            }
            _ => Err(contradiction()),
        }
    }

    /// A page's definition levels, if the column has them, and the bytes of its values.
    fn split(&self, page: &StoredPage) -> Option<(Option<Validity>, Buffer)> {
        let is_optional = self.chunk.column_descr().max_def_level() > 0;
        let bytes = page.buffer();
        let (start, length) = match page {
            StoredPage::DataPage { .. } if !is_optional => (0, 0),
            StoredPage::DataPage { def_level_encoding: Encoding::RLE, .. } => {
                (4, u32::from_le_bytes(*bytes.first_chunk()?))
            }
            StoredPage::DataPageV2 { rep_levels_byte_len, def_levels_byte_len, .. } => {
                (*rep_levels_byte_len as usize, *def_levels_byte_len)
            }
            _ => return None,
        };
        let levels = bytes.get(start..)?.get(..length as usize)?;
        let validity = if is_optional { Some(Validity::parse(levels, page.num_values() as usize)?) } else { None };
        Some((validity, bytes.slice(start + levels.len()..).into()))
    }
}
