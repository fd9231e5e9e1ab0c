//! A table that `INSERT` writes to, kept in memory.

use std::sync::{Arc, OnceLock};

use firesteel_plan::table::{Bucketing, ColumnStatistics, ScanRequest, Table};
use firesteel_runtime::{Batch, Facts, Scan, Vector};
use firesteel_types::{Result, StructField, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::segments::{Column, Pending, Segment, SegmentScan, concat};
use crate::estimate::{Profile, measure, sample};
use crate::partitioning::{WriteMode, split_by_values};
use crate::pruning::{live_partitions, partition_metrics};

/// An immutable snapshot. A write makes another, which shares the segments that it keeps.
#[derive(Debug)]
pub struct MemoryTable {
    identity: u64,
    schema: Vec<StructField>,
    partition_columns: Vec<usize>,
    bucketing: Option<Bucketing>,
    partitions: Vec<Partition>,
    rows: usize,
    facts: OnceLock<Vec<Facts>>,
    profiles: Vec<OnceLock<Profile>>,
}

/// A table with no partition columns has at most one.
#[derive(Clone, Debug)]
struct Partition {
    values: Vec<Value>,
    segments: Vec<Arc<Segment>>,
}

impl MemoryTable {
    /// A table with no rows.
    pub fn new(schema: Vec<StructField>, partition_columns: Vec<usize>, bucketing: Option<Bucketing>) -> Self {
        let profiles = schema.iter().map(|_| OnceLock::new()).collect();
        let (identity, facts) = (super::fresh_identity(), OnceLock::new());
        Self { identity, schema, partition_columns, bucketing, partitions: Vec::new(), rows: 0, facts, profiles }
    }

    /// The table after writing `batches`, which have all its columns and no dictionary codes.
    pub fn write(&self, batches: Vec<Batch>, mode: &WriteMode) -> Result<Self> {
        let added = self.partition(batches)?;
        let written: FxHashSet<_> = added.iter().map(|partition| &partition.values[..]).collect();
        let is_kept =
            |old: &&Partition| !mode.replaces(&self.partition_columns, &old.values, written.contains(&old.values[..]));
        let mut partitions: Vec<_> = self.partitions.iter().filter(is_kept).cloned().collect();
        let places: FxHashMap<_, _> =
            partitions.iter().map(|partition| partition.values.clone()).zip(0usize..).collect();
        for partition in added {
            match places.get(&partition.values) {
                Some(place) => partitions[*place].segments.extend(partition.segments),
                None => partitions.push(partition),
            }
        }
        let rows = partitions.iter().flat_map(|partition| &partition.segments).map(|segment| segment.rows).sum();
        Ok(Self {
            partitions,
            rows,
            ..Self::new(self.schema.clone(), self.partition_columns.clone(), self.bucketing.clone())
        })
    }

    /// The table with a partition of no rows, which it must not have yet.
    pub fn with_partition(&self, values: Vec<Value>) -> Self {
        let is_new = self.partitions.iter().all(|partition| partition.values != values);
        let partitions =
            self.partitions.iter().cloned().chain(is_new.then(|| Partition { values, segments: Vec::new() })).collect();
        let empty = Self::new(self.schema.clone(), self.partition_columns.clone(), self.bucketing.clone());
        Self { partitions, rows: self.rows, ..empty }
    }

    /// The values of the partition columns, for each partition.
    pub fn partitions(&self) -> Vec<Vec<Value>> {
        self.partitions.iter().map(|partition| partition.values.clone()).collect()
    }

    fn partition(&self, batches: Vec<Batch>) -> Result<Vec<Partition>> {
        let mut places = FxHashMap::default();
        let mut partitions: Vec<(Partition, Pending)> = Vec::new();
        for batch in &batches {
            for (values, rows) in split_by_values(batch, &self.partition_columns, &self.schema) {
                let place = *places.entry(values.clone()).or_insert_with(|| {
                    partitions.push((Partition { values, segments: Vec::new() }, Pending::default()));
                    partitions.len() - 1
                });
                let (partition, pending) = &mut partitions[place];
                partition.segments.extend(pending.push(rows).map(|full| self.segment(&full)).transpose()?);
            }
        }
        let finish = |(mut partition, mut pending): (Partition, Pending)| {
            partition.segments.extend(pending.take().map(|rest| self.segment(&rest)).transpose()?);
            Ok(partition)
        };
        partitions.into_iter().map(finish).collect()
    }

    fn segment(&self, batches: &[Batch]) -> Result<Arc<Segment>> {
        let Batch { columns, rows } = concat(batches)?;
        let column = |(vector, field): (Vector, &StructField)| Column::new(vector.plain(&field.data_type).compact());
        Ok(Arc::new(Segment { columns: columns.into_iter().zip(&self.schema).map(column).collect(), rows }))
    }

    fn parts(&self, column: usize) -> impl Iterator<Item = &Column> + Clone {
        self.partitions.iter().flat_map(|partition| &partition.segments).map(move |segment| &segment.columns[column])
    }

    fn all_facts(&self) -> &[Facts] {
        let facts =
            |(at, field): (usize, &StructField)| Column::facts(self.parts(at), &Facts::of_type(&field.data_type, true));
        self.facts.get_or_init(|| self.schema.iter().enumerate().map(facts).collect())
    }

    fn profile(&self, column: usize) -> &Profile {
        self.profiles[column].get_or_init(|| {
            let parts: Vec<_> = self.parts(column).map(|part| part.vector.clone()).collect();
            let data_type = &self.schema[column].data_type;
            Profile { statistics: measure(&parts, data_type), sample: sample(&parts, &Facts::of_type(data_type, true)) }
        })
    }
}

impl Table for MemoryTable {
    fn identity(&self) -> u64 {
        self.identity
    }

    fn format(&self) -> &str {
        "memory"
    }

    fn schema(&self) -> &[StructField] {
        &self.schema
    }

    fn row_count(&self) -> u64 {
        self.rows as u64
    }

    fn statistics(&self, column: usize) -> ColumnStatistics {
        self.profile(column).statistics.clone()
    }

    fn sample(&self, columns: &[usize]) -> Option<Batch> {
        Profile::samples(columns.iter().map(|column| Some(self.profile(*column))))
    }

    fn facts(&self, column: usize) -> Facts {
        self.all_facts()[column].clone()
    }

    fn scan(&self, request: ScanRequest) -> Result<Arc<dyn Scan>> {
        let values = self.partition_columns.iter().enumerate().map(|(at, column)| {
            let values = self.partitions.iter().map(|partition| &partition.values[at]);
            Vector::from_values(&self.schema[*column].data_type, values)
        });
        let values = Batch::new(values.collect(), self.partitions.len());
        let live = live_partitions(&request, &self.partition_columns, &values)?;
        let kept = self.partitions.iter().zip(&live).filter(|(_, live)| **live);
        let segments = kept.flat_map(|(partition, _)| partition.segments.iter().cloned()).collect();
        let metrics = if self.partition_columns.is_empty() { Vec::new() } else { partition_metrics(&live) };
        Ok(Arc::new(SegmentScan::new(segments, self.all_facts(), request, metrics)))
    }

    fn partition_columns(&self) -> &[usize] {
        &self.partition_columns
    }

    fn bucketing(&self) -> Option<&Bucketing> {
        self.bucketing.as_ref()
    }
}
