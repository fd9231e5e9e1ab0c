//! A table over the caller's Arrow batches.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use firesteel_columns::arrow::{MissingFields, fits, from_arrow_pruned, from_arrow_schema};
use firesteel_columns::{Batch, Consume, Facts, Scan, Selector, Vector};
use firesteel_plan::table::{
    ColumnStatistics, ColumnUsage, Parts, RowCount, ScanRequest, TableSnapshot, Uniqueness, Usage,
};
use firesteel_types::{Result, StructField, bail};

use super::segments::field;
use crate::estimate::{Profile, excerpts, locate};

/// The caller's batches, which are not copied. A scan converts only the columns that it reads, a morsel at a time.
#[derive(Clone, Debug)]
pub struct ArrowTable(Arc<Batches>);

#[derive(Debug)]
struct Batches {
    identity: u64,
    schema: Vec<StructField>,
    parts: Parts,
    batches: Vec<RecordBatch>,
    rows: usize,
    has_nulls: Vec<bool>,
    profiles: Vec<OnceLock<Option<Profile>>>,
}

impl ArrowTable {
    /// Each batch must have the columns of `schema`, in order. Their encodings may differ.
    pub fn new(schema: &Schema, batches: Vec<RecordBatch>) -> Result<Self> {
        Self::with_fields(from_arrow_schema(schema)?, batches)
    }

    /// As [`ArrowTable::new`], with the columns read as Spark types that they fit.
    pub fn with_fields(schema: Vec<StructField>, batches: Vec<RecordBatch>) -> Result<Self> {
        let mut has_nulls = vec![false; schema.len()];
        for (number, batch) in batches.iter().enumerate() {
            let found = from_arrow_schema(batch.schema_ref())?;
            if found.len() != schema.len() {
                bail!("INVALID_ARROW_DATA", "Batch {number} has {} columns, not {}.", found.len(), schema.len());
            }
            for (position, (found, field)) in found.iter().zip(&schema).enumerate() {
                let (name, from, to) = (&field.name, &found.data_type, &field.data_type);
                if !fits(from, to, MissingFields::Refused) {
                    bail!("INVALID_ARROW_DATA", "Column `{name}` of batch {number} is {from}, not {to}.");
                }
                has_nulls[position] |= batch.column(position).logical_null_count() > 0;
                if has_nulls[position] && !field.nullable {
                    bail!(
                        "INVALID_ARROW_DATA",
                        "Column `{name}` of batch {number} has a NULL, which its schema forbids."
                    );
                }
            }
        }
        let rows = batches.iter().map(RecordBatch::num_rows).sum();
        let parts = Parts::of(&schema);
        let profiles = parts.slots();
        Ok(Self(Arc::new(Batches {
            identity: super::fresh_identity(),
            schema,
            parts,
            batches,
            rows,
            has_nulls,
            profiles,
        })))
    }
}

impl Batches {
    fn read(&self, column: usize, batch: usize, rows: Range<usize>, usage: &Usage) -> Result<Vector> {
        let Some(parent) = self.parts[column].parent else {
            let array = self.batches[batch].column(column).slice(rows.start, rows.len());
            return from_arrow_pruned(&array, &self.schema[column].data_type, usage);
        };
        let position = column - self.parts[parent].children.start;
        let structs = self.read(parent, batch, rows, &usage.clone().within(position))?;
        Ok(field(&structs, position, &self.parts[column].field.data_type))
    }

    fn profile(&self, column: usize) -> Option<&Profile> {
        let build = || {
            // Excerpts of a nested column would be of all its fields, of which a query may use few.
            let data_type = Some(&self.parts[column].field.data_type).filter(|it| !it.is_nested())?;
            let lengths = self.batches.iter().map(RecordBatch::num_rows);
            let pieces = excerpts(self.rows).into_iter().flat_map(|wanted| locate(wanted, lengths.clone()));
            let stretches: Result<Vec<_>> =
                pieces.map(|(batch, rows)| self.read(column, batch, rows, &Usage::Whole)).collect();
            Some(Profile::of_excerpts(&stretches.ok()?, RowCount::Exact(self.rows as u64), data_type))
        };
        self.profiles[column].get_or_init(build).as_ref()
    }
}

impl TableSnapshot for ArrowTable {
    fn identity(&self) -> u64 {
        self.0.identity
    }

    fn format(&self) -> &str {
        "arrow"
    }

    fn schema(&self) -> &[StructField] {
        &self.0.schema
    }

    fn parts(&self) -> Option<&Parts> {
        Some(&self.0.parts)
    }

    fn row_count(&self) -> RowCount {
        RowCount::Exact(self.0.rows as u64)
    }

    fn statistics(&self, column: usize) -> ColumnStatistics {
        self.0.profile(column).map(|profile| profile.statistics.clone()).unwrap_or_default()
    }

    fn uniqueness(&self, column: usize) -> Uniqueness {
        self.0.profile(column).map(|profile| profile.uniqueness).unwrap_or_default()
    }

    fn sample(&self, columns: &[usize]) -> Option<Batch> {
        Profile::samples(columns.iter().map(|column| self.0.profile(*column)))
    }

    fn facts(&self, column: usize) -> Facts {
        Facts::of_type(&self.0.parts[column].field.data_type, self.0.has_nulls.get(column).is_none_or(|found| *found))
    }

    fn scan(&self, request: ScanRequest) -> Result<Arc<dyn Scan>> {
        Ok(Arc::new(ArrowScan {
            table: self.0.clone(),
            facts: request.columns.iter().map(|column| self.facts(*column)).collect(),
            morsels: super::morsels(self.0.batches.iter().map(RecordBatch::num_rows).enumerate()),
            columns: request.columns,
            usage: request.usage,
            selector: Selector::new(request.predicates),
        }))
    }
}

struct ArrowScan {
    table: Arc<Batches>,
    columns: Vec<usize>,
    usage: ColumnUsage,
    facts: Vec<Facts>,
    morsels: Vec<(usize, Range<usize>)>,
    selector: Selector,
}

impl Scan for ArrowScan {
    fn facts(&self) -> &[Facts] {
        &self.facts
    }

    fn morsels(&self) -> usize {
        self.morsels.len()
    }

    fn max_rows(&self) -> usize {
        self.table.rows
    }

    fn read(&self, morsel: usize, consume: Consume) -> Result<()> {
        let (batch, rows) = &self.morsels[morsel];
        let columns =
            self.columns.iter().map(|column| self.table.read(*column, *batch, rows.clone(), self.usage.of(*column)));
        self.selector.run(&columns.collect::<Result<Vec<_>>>()?, 0..rows.len(), consume).map(drop)
    }
}
