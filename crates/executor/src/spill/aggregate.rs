//! An aggregate's groups on disk. A table that has no room writes all of its groups, by partition, and goes on empty.
//! Each partition is merged afterwards, so no row is read twice.

use std::sync::{Arc, OnceLock};

use firesteel_columns::Batch;
use firesteel_resources::{MemoryBudget, Workers};
use firesteel_runtime::group::{GroupTable, MERGE_BYTES_PER_BYTE, Overflow, Pass, TableShape, merge_fragments};
use firesteel_types::Result;
use parking_lot::Mutex;

use crate::page_set::{Extent, Page, PageWriter, SpillFile};
use crate::stage_run::StageRun;

/// Tables spill once this part of the budget is in use, and the merge takes as much. The rest is for the stage's other
/// operators, and for the groups that a table adds before it can spill.
const GROUPS_SHARE: usize = 2;
/// Together the tables may always take this part of the budget. Else others' use of it would make them spill every row.
const ASSURED_SHARE: usize = 16;
/// A partition that would need more passes is mostly one group, which no pass can split.
const MAX_PASSES: usize = 64;

pub(crate) struct SpilledGroups {
    budget: Arc<MemoryBudget>,
    assured_bytes: usize,
    /// It is made for the first fragment.
    file: OnceLock<Result<SpillFile>>,
    /// Each partition's fragments, in the order in which they were written.
    fragments: Mutex<Vec<Vec<Extent>>>,
}

impl SpilledGroups {
    pub fn new(shape: &TableShape, budget: &Arc<MemoryBudget>, threads: usize) -> Self {
        Self {
            budget: budget.clone(),
            assured_bytes: budget.limit() / ASSURED_SHARE / threads,
            file: OnceLock::new(),
            fragments: Mutex::new(vec![Vec::new(); shape.partitions()]),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.file.get().is_none()
    }

    fn file(&self) -> Result<&SpillFile> {
        self.file.get_or_init(SpillFile::new).as_ref().map_err(Clone::clone)
    }
}

impl Overflow for SpilledGroups {
    fn is_wanted(&self, bytes: usize) -> bool {
        bytes > self.assured_bytes && self.budget.used() > self.budget.limit() / GROUPS_SHARE
    }

    fn write(&self, partition: usize, fragment: &[u8]) -> Result<()> {
        let extent = self.file()?.append(fragment, &self.budget)?;
        self.fragments.lock()[partition].push(extent);
        Ok(())
    }
}

impl StageRun<'_> {
    /// Merges `tables` with what they have spilled. `finish` gives each batch of groups its final form, and a summary.
    pub fn merge_spilled<S: Send>(
        &self,
        shape: &TableShape,
        tables: Vec<GroupTable>,
        spilled: &SpilledGroups,
        finish: impl Fn(Batch) -> (Batch, S) + Sync,
    ) -> Result<Vec<(Page, S)>> {
        self.workers.map_items(tables, |mut table| table.spill())?;
        let file = spilled.file()?;
        let partitions = std::mem::take(&mut *spilled.fragments.lock());
        let need = |fragments: &Vec<Extent>| MERGE_BYTES_PER_BYTE * fragments.iter().map(|it| it.length).sum::<usize>();
        // Fewer threads cost less than more passes do.
        let limit = self.budget.limit();
        let room = (limit / GROUPS_SHARE).min(limit.saturating_sub(self.budget.used())).max(1);
        let largest = partitions.iter().map(need).max().unwrap_or(0).max(1);
        let workers = Workers::new(self.workers.threads().min(room / largest));
        let mut passes = Vec::new();
        for (partition, fragments) in partitions.iter().enumerate() {
            let of = need(fragments).div_ceil(room).min(MAX_PASSES);
            passes.extend((0..of).map(|number| (partition, Pass { number, of })));
        }
        let pages = workers.run(passes.len(), |queue| {
            let mut writer = PageWriter::new(&self.budget);
            let mut pages = Vec::new();
            while let Some(number) = queue.take() {
                let (partition, pass) = passes[number];
                let fragments = partitions[partition].iter().map(|extent| {
                    self.back_ends.interrupt.check()?;
                    file.read(*extent)
                });
                let groups = merge_fragments(shape, partition, pass, fragments, self.budget.reservation())?;
                if groups.rows > 0 {
                    let (groups, summary) = finish(groups);
                    pages.push((writer.spill(&groups)?, summary));
                }
            }
            Ok(pages)
        })?;
        Ok(pages.into_iter().flatten().collect())
    }
}
