//! What a shuffled join's exchange does with a whole side.

use firesteel_runtime::{Pages, hash};
use firesteel_types::Result;

use crate::stage_run::StageRun;

/// A partition of this many rows of a join table stays in the cache.
const PARTITION_ROWS: usize = 1 << 14;

impl StageRun<'_> {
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
}
