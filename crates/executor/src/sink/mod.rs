//! Runs a stage's pipelines into its sink.

mod aggregate;
mod collect;
mod recursion;
mod reorder;
mod stream;

use std::sync::Arc;

use firesteel_pipeline::{Pipeline, Sink, Stage, StageId, StageLayout};
use firesteel_runtime::{Batch, Facts, Owner, Pages, sort};
use firesteel_types::Result;

use crate::execution::{Execution, Held, Rows};
use crate::task::Task;

pub(crate) fn decoded(batch: &Batch, facts: &[Facts]) -> Batch {
    Batch::new(batch.columns.iter().zip(facts).map(|(column, facts)| facts.decode(column)).collect(), batch.rows)
}

/// What keeps alive one column's strings in all of `batches`, so that later sinks need not copy them.
fn owner(batches: &[Batch], column: usize) -> Option<Owner> {
    let owners = batches.iter().map(|batch| Some(batch.columns[column].strings()?.owner().clone()));
    Some(Arc::new(owners.collect::<Option<Vec<_>>>()?))
}

impl<'a> Execution<'a> {
    pub fn run_stage(&mut self, id: StageId) -> Result<Rows> {
        let graph = self.graph.clone();
        let stage = &graph.stages[id];
        let rows = match &stage.sink {
            Sink::Aggregate { keys, ordered, .. } => {
                return self.with_tasks(id, |this, tasks, layout| this.aggregate(tasks, layout, *keys, *ordered));
            }
            Sink::TopK { keys, limit, offset } => {
                return self.with_tasks(id, |this, tasks, layout| this.top_k(tasks, layout, keys, *limit, *offset));
            }
            &Sink::Collect { limit, offset } if !stage.sink.is_plain() => {
                return self.with_tasks(id, |this, tasks, layout| this.collect(tasks, layout, limit, offset));
            }
            _ => self.all_rows(id, stage)?,
        };
        self.run_subqueries(&stage.subqueries[..if stage.sink.evaluates() { stage.subqueries.len() } else { 0 }])?;
        let pages = match &stage.sink {
            Sink::Partition(keys) => self.partition(&rows, keys)?,
            Sink::Sort(keys) => sort::sort(&rows, keys, &self.workers)?,
            Sink::Window(functions) => crate::window::evaluate(&rows, functions, &self.parameters, &self.workers)?,
            Sink::Merge { keys, build } => self.merge(&rows, keys, *build)?,
            Sink::Loop { .. } => self.recurse(stage, &rows)?,
            _ => return Ok(rows),
        };
        drop(rows);
        self.hold(pages)
    }

    /// The rows that a stage's pipelines give, in order.
    fn all_rows(&mut self, id: StageId, stage: &Stage) -> Result<Rows> {
        match stage.passed_source().map(|source| self.held_rows(source)).transpose()?.flatten() {
            Some(rows) if rows.facts.len() == stage.types.len() => Ok(rows),
            Some(rows) => {
                let narrow = |batch: &Batch| Batch::new(batch.columns[..stage.types.len()].to_vec(), batch.rows);
                self.hold(Pages {
                    facts: rows.facts[..stage.types.len()].to_vec(),
                    batches: rows.batches.iter().map(narrow).collect(),
                })
            }
            None => self.with_tasks(id, |this, tasks, layout| this.collect(tasks, layout, None, 0)),
        }
    }

    fn with_tasks<R>(&mut self, id: StageId, run: impl FnOnce(&Self, &[Task], StageLayout) -> Result<R>) -> Result<R> {
        let (tasks, layout) = self.prepare(id)?;
        let result = run(self, &tasks, layout)?;
        tasks.iter().for_each(|task| task.record(&mut self.metrics));
        let graph = self.graph.clone();
        self.release_builds(
            graph.stages[id].pipelines.iter().flat_map(Pipeline::chain).flat_map(|it| it.builds.iter().copied()),
        );
        Ok(result)
    }

    /// Charges pages to the budget.
    fn hold(&self, pages: Pages) -> Result<Rows> {
        let mut reservation = self.budget.reservation();
        reservation.grow(
            pages.batches.iter().flat_map(|batch| &batch.columns).map(|column| column.payload_bytes().len()).sum(),
        )?;
        Ok(Arc::new(Held { pages, _reservations: vec![reservation] }))
    }
}
