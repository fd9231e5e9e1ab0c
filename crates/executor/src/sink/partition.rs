//! What a shuffled join's exchange does with a whole side.

use firesteel_columns::{BatchList, Facts, Vector, hash};
use firesteel_runtime::sort::{SortKey, sort};
use firesteel_types::{DataType, Result};

use crate::stage_run::StageRun;

/// A partition of this many rows of a join table stays in the cache.
const PARTITION_ROWS: usize = 1 << 14;

impl StageRun<'_> {
    /// Orders the rows by the top bits of their keys' hash, which is also the order of a join table's buckets.
    pub(super) fn partition(&self, pages: &BatchList, keys: &[usize]) -> Result<BatchList> {
        let bits = (pages.rows() / PARTITION_ROWS).clamp(self.conf.shuffle_partitions.clamp(2, 256), 1024).ilog2();
        let batches = self.workers.for_rows(pages.rows()).map(pages.batches.len(), |number| {
            let mut batch = pages.batches[number].clone();
            let keys: Vec<_> = keys.iter().map(|key| pages.facts[*key].decode(&batch.columns[*key])).collect();
            let partitions = hash::hash_rows(&keys, batch.rows).into_iter().map(|hash| (hash >> (64 - bits)) as i16);
            batch.columns.push(Vector::new(partitions.collect::<Vec<_>>(), None));
            Ok(batch)
        })?;
        let facts = [&pages.facts[..], &[Facts::of_type(&DataType::Short, false)]].concat();
        let order = SortKey { column: pages.facts.len(), ascending: true, nulls_first: true };
        let mut batches = sort(&BatchList { facts, batches }, &[order], &self.workers)?.batches;
        batches.iter_mut().for_each(|batch| batch.columns.truncate(order.column));
        Ok(BatchList { facts: pages.facts.clone(), batches })
    }
}
