//! Splits an aggregate's input by the hash of its keys, and aggregates one part at a time.

use firesteel_pipeline::{SinkState, StageId, Target};
use firesteel_runtime::{Batch, Facts, Flow, Pages, Workers, hash};
use firesteel_types::Result;

use super::{Parts, staged_pipeline};
use crate::execution::Execution;
use crate::held::{Held, Page, PageWriter, Rows, footprint};
use crate::task::Task;

/// So the groups may take this many times the budget.
const PARTS: usize = 64;
/// The most that a thread gathers before it splits and writes it.
const BUFFER_BYTES: usize = 8 << 20;

impl Execution<'_> {
    pub fn aggregate_in_parts(
        &mut self,
        id: StageId,
        keys: usize,
        states: &[SinkState],
        ordered: bool,
    ) -> Result<Rows> {
        let graph = self.graph.clone();
        let stage = &graph.stages[id];
        let (tasks, layout) = self.prepare_for(id, None)?;
        let workers = if ordered { Workers::new(1) } else { self.workers };
        let mut inputs = vec![Vec::new(); PARTS];
        for task in &tasks {
            for (part, page) in self.split(task, &layout.facts, keys, &workers)? {
                inputs[part].push(page);
            }
        }
        drop(tasks);
        self.release_builds(id);
        let (budget, pipeline) = (self.budget.clone(), staged_pipeline(&stage.types));
        let types = stage.types[..keys].iter().chain(states.iter().map(|state| &state.data_type));
        let mut groups = Parts::new(types, PageWriter::new(&budget));
        for pages in inputs.into_iter().filter(|pages| !pages.is_empty()) {
            self.staged = Some(Held::new(layout.facts.clone(), pages, Vec::new()));
            let (tasks, layout) =
                self.tasks(&[&pipeline], &stage.types, Some(&stage.sink), stage.estimated_rows / PARTS as f64)?;
            groups.add_all(&*self.aggregate(&tasks, layout, keys, ordered)?)?;
        }
        Ok(groups.finish())
    }

    /// The task's rows on disk, each page with its part.
    fn split(&self, task: &Task, facts: &[Facts], keys: usize, workers: &Workers) -> Result<Vec<(usize, Page)>> {
        let (budget, room) = (&self.budget, BUFFER_BYTES.min(self.working_bytes() / workers.threads()));
        let found = task.workers(workers).run(task.morsels(), |queue| {
            let (mut worker, mut writer, mut pages) = (task.worker(), PageWriter::new(budget), Vec::new());
            let (mut buffer, mut bytes) = (Pages { facts: facts.to_vec(), batches: Vec::new() }, 0);
            let mut flush = |buffer: &mut Pages| {
                let all = buffer.concat(&Workers::new(1))?;
                buffer.batches.clear();
                let mut parts = vec![Vec::new(); PARTS];
                for (row, hash) in hash::hash_rows(&all.columns[..keys], all.rows).into_iter().enumerate() {
                    // Bits that neither a group table's partitions nor its directory use.
                    parts[(hash >> 40) as usize % PARTS].push(row as u32);
                }
                let mut filled = parts.iter().enumerate().filter(|(_, rows)| !rows.is_empty());
                filled.try_for_each(|(part, rows)| writer.spill(&all.take(rows)).map(|page| pages.push((part, page))))
            };
            let mut gather = |batch: Batch| {
                bytes += footprint(&batch, facts);
                buffer.batches.push(batch);
                if bytes > room {
                    bytes = 0;
                    flush(&mut buffer)?;
                }
                Ok(Flow::Continue)
            };
            while let Some(morsel) = queue.take() {
                worker.morsel(morsel, &mut Target::Batches(&mut gather), false)?;
            }
            flush(&mut buffer)?;
            Ok(pages)
        })?;
        Ok(found.concat())
    }
}
