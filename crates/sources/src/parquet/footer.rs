//! What a file says about itself.

use std::fmt::Display;
use std::sync::Arc;

use firesteel_runtime::arrow::{MissingFields, fits, from_arrow_schema, from_arrow_type};
use firesteel_runtime::guarded;
use firesteel_types::{Conf, DataType, Error, Result, StructField, bail};
use parquet::arrow::arrow_reader::ArrowReaderMetadata;
use parquet::basic::{ColumnOrder, Encoding};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaDataReader};

use super::io::Handle;
use super::physical::Physical;
use crate::files::{DataFile, unreadable};
use crate::pruning::Zone;

#[derive(Debug)]
pub(super) struct Footer {
    pub view: ArrowReaderMetadata,
    /// The rows of each row group.
    pub rows: Vec<usize>,
}

/// Where a table's column is in one file.
#[derive(Debug)]
pub(super) enum Place {
    Missing,
    /// It cannot be read as the table's type. That is an error only for a query that reads it.
    Mismatch(Error),
    Stored {
        root: usize,
        /// The leaf and its form, if it can be decoded without Arrow's reader.
        flat: Option<(usize, Physical)>,
    },
}

/// The cause of a failure to read a file, before it is given the file's name.
pub(super) fn corrupt(cause: impl Display) -> Error {
    Error::new("FAILED_READ_FILE", cause.to_string())
}

/// Runs a step of reading `file`, and names the file if it fails. The parquet crate may panic on a corrupt one.
pub(super) fn reading<R>(file: &DataFile, step: impl FnOnce() -> Result<R>) -> Result<R> {
    guarded(step).map_err(|error| match error.condition() {
        named if named.starts_with("FAILED_READ_FILE.") => error,
        "INTERNAL_ERROR" => unreadable(&file.path, "it is corrupt"),
        _ => unreadable(&file.path, error.message()),
    })
}

impl Footer {
    pub fn read(file: &DataFile) -> Result<Self> {
        let handle = Handle::open(file)?;
        let parse = || {
            let metadata = ParquetMetaDataReader::new().parse_and_finish(&handle).map_err(corrupt)?;
            let count = |rows: i64| u32::try_from(rows).map(|rows| rows as usize).map_err(corrupt);
            let rows = metadata.row_groups().iter().map(|group| count(group.num_rows())).collect::<Result<_>>()?;
            Ok(Self { view: super::schema::arrow_view(Arc::new(metadata)).map_err(corrupt)?, rows })
        };
        guarded(parse).map_err(|error| {
            let (path, cause) = (file.path.display(), error.message());
            let message = format!("{path} is not a Parquet file, or is truncated or corrupt ({cause}).");
            Error::new("FAILED_READ_FILE.CANNOT_READ_FILE_FOOTER", message)
        })
    }

    pub fn fields(&self, file: &DataFile) -> Result<Vec<StructField>> {
        let named = |error: Error| format!("{}: {}", file.path.display(), error.message());
        from_arrow_schema(self.view.schema()).map_err(|error| Error::new("PARQUET_TYPE_ILLEGAL", named(error)))
    }

    pub fn place(&self, file: &DataFile, field: &StructField, conf: &Conf) -> Place {
        self.find(file, field, conf).unwrap_or_else(Place::Mismatch)
    }

    fn find(&self, file: &DataFile, field: &StructField, conf: &Conf) -> Result<Place> {
        let (path, name, wanted) = (file.path.display(), &field.name, &field.data_type);
        let mut matches =
            self.view.schema().fields().iter().enumerate().filter(|(_, it)| conf.same_name(it.name(), name));
        let Some((root, stored)) = matches.next() else { return Ok(Place::Missing) };
        if matches.next().is_some() {
            return Err(unreadable(&file.path, format_args!("more than one of its columns matches `{name}`")));
        }
        let is_timestamp = |data_type: &DataType| matches!(data_type, DataType::Timestamp | DataType::TimestampNtz);
        let can_read = |found: &DataType| {
            fits(found, wanted, MissingFields::Null) || (is_timestamp(found) && is_timestamp(wanted))
        };
        match from_arrow_type(stored.data_type()) {
            Ok(found) if can_read(&found) => {}
            found => {
                let found = found.map_or_else(|_| stored.data_type().to_string(), |found| found.to_string());
                bail!(
                    "FAILED_READ_FILE.PARQUET_COLUMN_DATA_TYPE_MISMATCH",
                    "`{name}` is {found} in {path}, and cannot be read as {wanted}."
                );
            }
        }
        let leaves = self.view.parquet_schema();
        let leaf = (root..leaves.num_columns()).find(|leaf| leaves.get_column_root_idx(*leaf) == root);
        let flat = leaf.and_then(|leaf| Some((leaf, Physical::of(&leaves.column(leaf), stored.data_type(), wanted)?)));
        Ok(Place::Stored { root, flat })
    }

    pub fn chunk(&self, group: usize, leaf: usize) -> &ColumnChunkMetaData {
        self.view.metadata().row_group(group).column(leaf)
    }

    /// What the statistics promise about one column of one row group.
    pub fn zone(&self, group: usize, place: &Place, data_type: &DataType) -> Zone {
        let (leaf, physical) = match place {
            Place::Missing => return Zone { values: false, nans: false, ..Zone::UNKNOWN },
            Place::Stored { flat: Some(flat), .. } => *flat,
            _ => return Zone::UNKNOWN,
        };
        let chunk = self.chunk(group, leaf);
        let is_optional = chunk.column_descr().max_def_level() > 0;
        let Some(statistics) = chunk.statistics() else { return Zone { nulls: is_optional, ..Zone::UNKNOWN } };
        // Old writers compared bytes as signed.
        let order = self.view.metadata().file_metadata().column_order(leaf);
        let is_ordered = !matches!(physical, Physical::Bytes | Physical::BigEndian(_))
            || (!statistics.is_min_max_deprecated() && matches!(order, ColumnOrder::TYPE_DEFINED_ORDER(_)));
        let bound = |bytes: Option<&[u8]>| physical.bound(bytes?, data_type);
        let bounds = bound(statistics.min_bytes_opt()).zip(bound(statistics.max_bytes_opt()));
        Zone {
            bounds: bounds.filter(|(low, high)| is_ordered && low.compare(high).is_le()),
            nulls: is_optional && statistics.null_count_opt() != Some(0),
            values: statistics.null_count_opt() != Some(self.rows[group] as u64),
            nans: statistics.nan_count_opt() != Some(0),
        }
    }
}

/// Whether a chunk's pages are all in encodings that are decoded without Arrow's reader.
#[expect(deprecated, reason = "writers list BIT_PACKED for levels that a column does not have")]
pub(super) fn has_simple_pages(chunk: &ColumnChunkMetaData) -> bool {
    use Encoding::{BIT_PACKED, PLAIN, PLAIN_DICTIONARY, RLE, RLE_DICTIONARY};
    let has = |encoding| chunk.encodings_mask().is_set(encoding);
    chunk.encodings().all(|encoding| matches!(encoding, PLAIN | PLAIN_DICTIONARY | RLE_DICTIONARY | RLE | BIT_PACKED))
        && (has(RLE) || !has(BIT_PACKED))
}

/// Whether a chunk says that every value is in its dictionary.
pub(super) fn is_all_coded(chunk: &ColumnChunkMetaData) -> bool {
    let is_coded = |encoding| matches!(encoding, Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY);
    has_simple_pages(chunk) && chunk.page_encoding_stats_mask().is_some_and(|used| used.encodings().all(is_coded))
}
