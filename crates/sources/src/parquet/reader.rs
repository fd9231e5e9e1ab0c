//! The Parquet files of one table: their footers, and what those tell about each column.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use firesteel_plan::table::{ColumnStatistics, ScanRequest};
use firesteel_runtime::{Dictionary, Facts, Scan, Vector, Width, Workers};
use firesteel_types::{Conf, DataType, Error, Result, StructField, Value, bail};

use super::column::{ColumnReader, Selection, Source, WINDOW_ROWS};
use super::footer::{Footer, Place, has_simple_pages, is_all_coded, reading};
use super::general::Batches;
use super::io::Handle;
use super::pages::Pages;
use super::scan::ParquetScan;
use crate::estimate::{enclosing, excerpts, locate, repays_dictionary};
use crate::files::{DataFile, FileIndex, FileSource, Options, Reader, setting};
use crate::pruning::Zone;

/// A string column's dictionaries are merged only if there are few enough, and small enough, to read at once.
const MERGED_GROUPS: usize = 1024;
const MERGED_BYTES: i64 = 1 << 20;

#[derive(Debug)]
pub(crate) struct ParquetReader {
    pub(super) index: FileIndex,
    pub(super) groups: Vec<RowGroup>,
    pub(super) conf: Conf,
    footers: Vec<Footer>,
    trusts_statistics: bool,
    columns: Vec<OnceLock<Column>>,
    merged: Vec<OnceLock<Option<Merged>>>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct RowGroup {
    pub file: usize,
    /// Its number within the file.
    number: usize,
    pub rows: usize,
}

/// What the footers say about one column.
#[derive(Debug)]
struct Column {
    /// By file.
    places: Vec<Place>,
    /// By row group.
    zones: Vec<Zone>,
    facts: Facts,
}

/// One dictionary for all of a string column.
#[derive(Debug)]
struct Merged {
    facts: Facts,
    /// For each row group, the code of each entry of its own dictionary.
    codes: Vec<Vector>,
}

fn infer_schema(files: &[DataFile], footers: &[Footer], merges: bool, conf: &Conf) -> Result<Vec<StructField>> {
    let Some(first) = files.first() else {
        bail!(
            "UNABLE_TO_INFER_SCHEMA",
            "There are no Parquet files to take a schema from. Give one, or check the path."
        );
    };
    let mut schema = footers[0].fields(first)?;
    for (file, footer) in files.iter().zip(footers).skip(1).filter(|_| merges) {
        schema = super::schema::merge(&schema, &footer.fields(file)?, conf).map_err(|error| {
            Error::new("CANNOT_MERGE_SCHEMAS", format!("With {}, {}.", file.path.display(), error.message()))
        })?;
    }
    Ok(schema)
}

impl ParquetReader {
    pub fn open(source: &FileSource, files: Vec<DataFile>, conf: &Conf) -> Result<Arc<dyn Reader>> {
        let footers = Workers::new(conf.threads).map(files.len(), |file| Footer::read(&files[file]))?;
        let merges =
            Options(&source.options).flag("mergeSchema", setting(conf, "spark.sql.parquet.mergeSchema", false)?)?;
        let schema = source.schema.clone().map_or_else(|| infer_schema(&files, &footers, merges, conf), Ok)?;
        let index = FileIndex::new(source, &schema, files, conf)?;
        let groups = footers.iter().enumerate().flat_map(|(file, footer)| {
            footer.rows.iter().enumerate().map(move |(number, &rows)| RowGroup { file, number, rows })
        });
        Ok(Arc::new(Self {
            groups: groups.filter(|group| group.rows > 0).collect(),
            conf: conf.clone(),
            trusts_statistics: setting(conf, "spark.sql.parquet.filterPushdown", true)?,
            columns: index.schema.iter().map(|_| OnceLock::new()).collect(),
            merged: index.schema.iter().map(|_| OnceLock::new()).collect(),
            footers,
            index,
        }))
    }

    fn column(&self, column: usize) -> &Column {
        self.columns[column].get_or_init(|| {
            let field = &self.index.schema[column];
            let files = self.footers.iter().zip(&self.index.files);
            let places: Vec<_> = files.map(|(footer, file)| footer.place(file, field, &self.conf)).collect();
            let is_known = self.trusts_statistics && self.index.partition_values(column).is_none();
            let zone = |group: &RowGroup| match is_known {
                true => self.footers[group.file].zone(group.number, &places[group.file], &field.data_type),
                false => Zone::UNKNOWN,
            };
            let zones: Vec<_> = self.groups.iter().map(zone).collect();
            let mut facts = Facts::of_type(&field.data_type, zones.iter().any(|zone| zone.nulls));
            let ranges: Option<Vec<_>> = zones.iter().filter(|zone| zone.values).map(Zone::range).collect();
            if let Some((range, (least, greatest))) = ranges.and_then(enclosing).zip(facts.range)
                && range.0 >= least
                && range.1 <= greatest
            {
                (facts.width, facts.range) = (Width::of_range(range), Some(range));
            }
            Column { places, zones, facts }
        })
    }

    pub(super) fn zone(&self, group: usize, column: usize) -> &Zone {
        &self.column(column).zones[group]
    }

    fn merged(&self, column: usize) -> Option<&Merged> {
        let is_string = self.index.schema[column].data_type == DataType::String;
        let may_merge = is_string && self.trusts_statistics && self.groups.len() <= MERGED_GROUPS;
        let is_stored = || self.index.partition_values(column).is_none();
        self.merged[column].get_or_init(|| (may_merge && is_stored()).then(|| self.merge(column)).flatten()).as_ref()
    }

    /// A file that cannot be read gives `None` here, and its error when it is scanned.
    fn merge(&self, column: usize) -> Option<Merged> {
        let Column { places, facts, .. } = self.column(column);
        let chunks = self.groups.iter().map(|group| {
            let Place::Stored { flat: Some((leaf, physical)), .. } = places[group.file] else { return None };
            let chunk = self.footers[group.file].chunk(group.number, leaf);
            let bytes = chunk.data_page_offset().checked_sub(chunk.dictionary_page_offset()?)?;
            is_all_coded(chunk).then_some((group, chunk, physical, bytes.clamp(0, MERGED_BYTES)))
        });
        let chunks: Vec<_> = chunks.collect::<Option<_>>()?;
        if chunks.iter().map(|(.., bytes)| bytes).sum::<i64>() >= MERGED_BYTES {
            return None;
        }
        let read = chunks.into_iter().map(|(group, chunk, physical, _)| {
            let file = &self.index.files[group.file];
            reading(file, || Pages::new(&Handle::open(file)?, chunk, group.rows, physical, facts)?.dictionary()).ok()
        });
        let own: Vec<_> = read.map(|entries| entries?.strings().cloned()).collect::<Option<_>>()?;
        let dictionary = Dictionary::new(own.iter().flat_map(|entries| entries.iter()).collect());
        let (range, width) = (dictionary.range(), Width::of_range(dictionary.range()));
        let codes = own.iter().map(|entries| {
            let codes = entries.iter().map(|entry| dictionary.search(entry).unwrap_or(0) as i32);
            Vector::new(codes.collect::<Vec<_>>(), None).with_width(width)
        });
        let codes =
            repays_dictionary(dictionary.entries().len(), self.row_count() as usize).then(|| codes.collect())?;
        let facts = Facts { width, range: Some(range), dictionary: Some(Arc::new(dictionary)), ..facts.clone() };
        Some(Merged { facts, codes })
    }

    /// A reader of `rows` of one column of a row group, whose file is open as `handle`.
    pub(super) fn column_reader(
        &self,
        handle: &Handle,
        group: usize,
        column: usize,
        rows: Range<usize>,
    ) -> Result<ColumnReader<'_>> {
        let RowGroup { file, number, rows: group_rows } = self.groups[group];
        let window = rows.len().min(WINDOW_ROWS);
        if let Some(constant) = self.index.constant(file, column, window) {
            return Ok(ColumnReader::new(Source::Constant(constant), None));
        }
        let (footer, data_type, merged) =
            (&self.footers[file], &self.index.schema[column].data_type, self.merged(column));
        let facts = merged.map_or(&self.column(column).facts, |merged| &merged.facts);
        let source = match self.column(column).places[file] {
            Place::Missing => Source::Constant(Vector::repeat(data_type, &Value::Null, window).with_width(facts.width)),
            Place::Mismatch(ref error) => return Err(error.clone()),
            Place::Stored { flat: Some((leaf, physical)), .. } if has_simple_pages(footer.chunk(number, leaf)) => {
                Source::Flat(Box::new(Pages::new(handle, footer.chunk(number, leaf), group_rows, physical, facts)?))
            }
            Place::Stored { root, .. } => {
                Source::General(Box::new(Batches::new(handle, footer, (number, root), rows, data_type, facts)?))
            }
        };
        Ok(ColumnReader::new(source, merged.map(|merged| merged.codes[group].clone())))
    }

    /// Some stretches of one column of a row group, in ascending order.
    fn read_stretches(&self, group: usize, column: usize, stretches: &[Range<usize>]) -> Result<Vec<Vector>> {
        let file = &self.index.files[self.groups[group].file];
        let rows = stretches.first().map_or(0, |first| first.start)..stretches.last().map_or(0, |last| last.end);
        let mut reader = self.column_reader(&Handle::open(file)?, group, column, rows)?;
        let read = |stretch: &Range<usize>| {
            let (mut start, mut windows) = (stretch.start, Vec::new());
            while start < stretch.end {
                let end = reader.seek(start)?.min(stretch.end);
                windows.push(reader.values(&Selection { window: start..end, offsets: None })?);
                start = end;
            }
            let values = Vector::concat(Width::I8, &windows)?;
            Ok(self.merged(column).map_or(values.clone(), |merged| merged.facts.decode(&values)))
        };
        stretches.iter().map(read).collect()
    }
}

impl Reader for ParquetReader {
    fn index(&self) -> &FileIndex {
        &self.index
    }

    fn row_count(&self) -> u64 {
        self.groups.iter().map(|group| group.rows as u64).sum()
    }

    fn facts(&self, column: usize) -> Facts {
        self.merged(column).map_or(&self.column(column).facts, |merged| &merged.facts).clone()
    }

    fn excerpts(&self, column: usize) -> Option<Vec<Vector>> {
        let (rows, lengths) = (self.row_count() as usize, self.groups.iter().map(|group| group.rows));
        let pieces: Vec<_> = excerpts(rows).into_iter().flat_map(|wanted| locate(wanted, lengths.clone())).collect();
        let read = pieces.chunk_by(|a, b| a.0 == b.0).map(|pieces| {
            let (group, stretches): (_, Vec<_>) = (pieces[0].0, pieces.iter().map(|(_, rows)| rows.clone()).collect());
            reading(&self.index.files[self.groups[group].file], || self.read_stretches(group, column, &stretches)).ok()
        });
        Some(read.collect::<Option<Vec<_>>>()?.concat())
    }

    fn refine(&self, column: usize, statistics: &mut ColumnStatistics) {
        let zones = self.column(column).zones.iter().filter(|zone| zone.values);
        let Some(bounds) = zones.map(|zone| zone.bounds.as_ref()).collect::<Option<Vec<_>>>() else { return };
        let lows = bounds.iter().map(|bounds| &bounds.0).chain(&statistics.min);
        statistics.min = lows.min_by(|a, b| a.compare(b)).cloned();
        let highs = bounds.iter().map(|bounds| &bounds.1).chain(&statistics.max);
        statistics.max = highs.max_by(|a, b| a.compare(b)).cloned();
        if let Some((low, high)) = self.column(column).facts.range {
            let span = u64::try_from(high.abs_diff(low).saturating_add(1)).unwrap_or(u64::MAX);
            statistics.distinct = statistics.distinct.map(|distinct| distinct.min(span));
        }
    }

    fn scan(self: Arc<Self>, request: ScanRequest, facts: Vec<Facts>) -> Result<Arc<dyn Scan>> {
        Ok(Arc::new(ParquetScan::new(self, request, facts)?))
    }
}
