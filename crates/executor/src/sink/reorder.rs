//! What the shuffled and sort-merge joins do with a whole side.

use firesteel_plan::Expr;
use firesteel_runtime::sort::merge_ranges;
use firesteel_runtime::{Batch, Facts, Pages, Vector, hash};
use firesteel_types::{DataType, Result};

use crate::build::evaluate;
use crate::execution::Execution;

/// A partition of this many rows of a join table stays in the cache.
const PARTITION_ROWS: usize = 1 << 14;

impl Execution<'_> {
    /// Orders the rows by the top bits of their keys' hash, which is also the order of a join table's buckets.
    pub(super) fn partition(&self, pages: &Pages, keys: &[usize]) -> Result<Pages> {
        let all = pages.concat(&self.workers)?;
        let bits = (all.rows / PARTITION_ROWS).clamp(self.conf.shuffle_partitions.clamp(2, 256), 1024).ilog2();
        let keys: Vec<_> = keys.iter().map(|key| pages.facts[*key].decode(&all.columns[*key])).collect();
        let mut partitions = vec![Vec::new(); 1 << bits];
        for (row, hash) in hash::hash_rows(&keys, all.rows).into_iter().enumerate() {
            partitions[(hash >> (64 - bits)) as usize].push(row as u32);
        }
        partitions.retain(|rows| !rows.is_empty());
        let batches = self.workers.for_rows(all.rows).map_items(partitions, |rows| Ok(all.take(&rows)))?;
        Ok(Pages { facts: pages.facts.clone(), batches })
    }

    /// Adds to each of the sorted rows the start and end of the build rows that have its keys.
    pub(super) fn merge(&mut self, pages: &Pages, keys: &[Expr], build: usize) -> Result<Pages> {
        let built = self.build_rows(build)?.in_memory(&self.budget)?;
        let (build_keys, null_safe): (Vec<_>, Vec<_>) = self.graph.builds[build].keys.iter().cloned().unzip();
        let parameters = &self.parameters;
        let key_batch = |keys: &[Expr], batch: &Batch, facts: &[Facts]| -> Result<Batch> {
            let columns = keys.iter().map(|key| evaluate(key, batch, facts, parameters)).collect::<Result<_>>()?;
            Ok(Batch::new(columns, batch.rows))
        };
        let sorted = key_batch(&build_keys, &built.concat(&self.workers)?, &built.facts)?;
        let positions: Vec<_> = (0..keys.len()).collect();
        let batches = self.workers.for_rows(pages.rows()).map(pages.batches.len(), |number| {
            let mut batch = pages.batches[number].clone();
            let (starts, ends) =
                merge_ranges(&key_batch(keys, &batch, &pages.facts)?, &positions, &sorted, &positions, &null_safe);
            let column = |bounds: Vec<u32>| Vector::new(bounds.into_iter().map(i64::from).collect::<Vec<_>>(), None);
            batch.columns.extend([column(starts), column(ends)]);
            Ok(batch)
        })?;
        let bound = Facts::of_type(&DataType::Long, false);
        Ok(Pages { facts: pages.facts.iter().cloned().chain([bound.clone(), bound]).collect(), batches })
    }
}
