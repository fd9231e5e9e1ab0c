//! Runs a stage's pipelines into its sink.

mod aggregate;
mod collect;
mod merge;
mod partition;
mod recursion;
mod stream;

use firesteel_pipeline::{Sink, Stage, StageId, StageLayout};
use firesteel_runtime::{Batch, Facts, OUT_OF_MEMORY, Pages, sort};
use firesteel_types::Result;

pub(crate) use self::merge::{Matcher, with_runs};
use crate::execution::Execution;
use crate::held::{Held, Page, PageWriter, Rows, footprint};
use crate::task::Task;

pub(crate) fn decoded(batch: &Batch, facts: &[Facts]) -> Batch {
    Batch::new(batch.columns.iter().zip(facts).map(|(column, facts)| facts.decode(column)).collect(), batch.rows)
}

impl<'a> Execution<'a> {
    pub fn run_stage(&mut self, id: StageId) -> Result<Rows> {
        let graph = self.graph.clone();
        let stage = &graph.stages[id];
        let rows = match &stage.sink {
            &Sink::Aggregate { keys, ref states, ordered } => {
                return match self.with_tasks(id, |this, tasks, layout| this.aggregate(tasks, layout, keys, ordered)) {
                    Err(error) if keys > 0 && error.condition() == OUT_OF_MEMORY && !self.in_recursion() => {
                        self.aggregate_in_parts(id, keys, states, ordered)
                    }
                    grouped => grouped,
                };
            }
            Sink::TopK { keys, limit, offset } => {
                let rows = *offset as usize..limit.saturating_add(*offset) as usize;
                return match self.with_tasks(id, |this, tasks, layout| this.top_k(tasks, layout, keys, rows.clone())) {
                    Err(error) if error.condition() == OUT_OF_MEMORY => {
                        let all = self.all_rows(id, stage)?;
                        self.sort_in_runs(all, keys)?.slice(rows)
                    }
                    least => least,
                };
            }
            &Sink::Collect { limit, offset } if !stage.sink.is_plain() => {
                return self.with_tasks(id, |this, tasks, layout| this.collect(tasks, layout, limit, offset));
            }
            _ => self.all_rows(id, stage)?,
        };
        self.run_subqueries(&stage.subqueries[..if stage.sink.evaluates() { stage.subqueries.len() } else { 0 }])?;
        match &stage.sink {
            Sink::Collect { .. } => return Ok(rows),
            Sink::Merge { keys, build } => return self.merge(rows, keys, *build),
            // Partitioning only speeds up the join that follows.
            Sink::Partition(_) if self.is_oversized(&rows) => return Ok(rows),
            Sink::Sort(keys) if self.is_oversized(&rows) => return self.sort_in_runs(rows, keys),
            Sink::Window(functions) if self.is_oversized(&rows) => {
                return self.windows_in_parts(&rows, stage, functions);
            }
            _ => {}
        }
        let input = rows.in_memory(&self.budget)?;
        let pages = match &stage.sink {
            Sink::Partition(keys) => self.partition(&input, keys)?,
            Sink::Sort(keys) => sort::sort(&input, keys, &self.workers)?,
            Sink::Window(functions) => crate::window::evaluate(&input, functions, &self.parameters, &self.workers)?,
            _ => self.recurse(stage, &input)?,
        };
        drop((input, rows));
        self.hold(pages)
    }

    /// The rows that a stage's pipelines give, in order.
    fn all_rows(&mut self, id: StageId, stage: &Stage) -> Result<Rows> {
        match stage.passed_source().map(|source| self.held_rows(source)).transpose()?.flatten() {
            Some(rows) if rows.facts.len() == stage.types.len() => Ok(rows),
            Some(rows) => {
                let (facts, mut writer) = (&rows.facts[..stage.types.len()], PageWriter::new(&self.budget));
                let mut narrow = |page: &Page| {
                    writer.keep(Batch::new(page.read()?.columns[..facts.len()].to_vec(), page.rows), facts)
                };
                let pages = rows.pages.iter().map(&mut narrow).collect::<Result<_>>()?;
                Ok(Held::new(facts.to_vec(), pages, vec![writer.reservation]))
            }
            None => self.with_tasks(id, |this, tasks, layout| this.collect(tasks, layout, None, 0)),
        }
    }

    fn with_tasks<R>(&mut self, id: StageId, run: impl FnOnce(&Self, &[Task], StageLayout) -> Result<R>) -> Result<R> {
        let (tasks, layout) = self.prepare(id)?;
        let result = run(self, &tasks, layout)?;
        tasks.iter().for_each(|task| task.record(&mut self.metrics));
        self.release_builds(id);
        Ok(result)
    }

    /// Charges pages to the budget. If they would crowd out the operators that read them, they go to disk.
    fn hold(&self, pages: Pages) -> Result<Rows> {
        let bytes: usize = pages.batches.iter().map(|batch| footprint(batch, &pages.facts)).sum();
        if self.budget.used().saturating_add(bytes) <= self.budget.limit() / 2 {
            return Held::reserved(pages, &self.budget);
        }
        let mut writer = PageWriter::new(&self.budget);
        let spilled = pages.batches.iter().map(|batch| writer.spill(batch)).collect::<Result<_>>()?;
        Ok(Held::new(pages.facts, spilled, Vec::new()))
    }
}
