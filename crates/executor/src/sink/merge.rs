//! Finds for each streamed row of a sort-merge join the run of build rows that have its keys.

use std::sync::Arc;

use firesteel_columns::{Batch, BatchList, Facts, Vector};
use firesteel_plan::Expr;
use firesteel_runtime::sort::merge_ranges;
use firesteel_types::{DataType, Result, Value};

use crate::build::evaluate;
use crate::page_set::{PageSet, StageRows};
use crate::stage_run::StageRun;

/// The starts and the ends of some rows' runs.
type Runs = [Vec<i64>; 2];

/// The keys of a join's two sides.
pub(crate) struct Matcher<'a> {
    streamed: &'a [Expr],
    built: Vec<Expr>,
    null_safe: Vec<bool>,
    parameters: Arc<Vec<Value>>,
}

impl Matcher<'_> {
    pub fn streamed_keys(&self, batch: &Batch, facts: &[Facts]) -> Result<Batch> {
        self.values(self.streamed, batch, facts)
    }

    pub fn built_keys(&self, batch: &Batch, facts: &[Facts]) -> Result<Batch> {
        self.values(&self.built, batch, facts)
    }

    fn values(&self, keys: &[Expr], batch: &Batch, facts: &[Facts]) -> Result<Batch> {
        let columns = keys.iter().map(|key| evaluate(key, batch, facts, &self.parameters)).collect::<Result<_>>()?;
        Ok(Batch::new(columns, batch.rows))
    }

    pub fn runs(&self, streamed_keys: &Batch, built_keys: &Batch) -> Runs {
        let positions: Vec<_> = (0..self.built.len()).collect();
        let (starts, ends) = merge_ranges(streamed_keys, &positions, built_keys, &positions, &self.null_safe);
        [starts, ends].map(|bounds| bounds.into_iter().map(i64::from).collect())
    }

    /// The facts of streamed rows that have their runs.
    pub fn facts(&self, streamed: &[Facts]) -> Vec<Facts> {
        let bound = Facts::of_type(&DataType::Long, false);
        [streamed, &[bound.clone(), bound]].concat()
    }
}

pub(crate) fn with_runs(mut batch: Batch, runs: Runs) -> Batch {
    batch.columns.extend(runs.map(|bounds| Vector::new(bounds, None)));
    batch
}

impl StageRun<'_> {
    /// Adds to each of the sorted rows the start and end of its run.
    pub(super) fn merge(&self, streamed: StageRows, keys: &[Expr], build: usize) -> Result<StageRows> {
        let built = self.build_rows(build)?;
        let (build_keys, null_safe) = self.graph.builds[build].keys.iter().cloned().unzip();
        let matcher = Matcher { streamed: keys, built: build_keys, null_safe, parameters: self.parameters.clone() };
        if self.is_oversized(&streamed) || self.is_oversized(&built) {
            return self.merge_in_pages(&streamed, &built, &matcher);
        }
        let pages = self.merge_at_once(&streamed, &built, &matcher)?;
        drop(streamed);
        self.hold(pages)
    }

    fn merge_at_once(&self, streamed: &PageSet, built: &PageSet, matcher: &Matcher) -> Result<BatchList> {
        let sorted = matcher.built_keys(&self.in_memory(built)?.concat(&self.workers)?, &built.facts)?;
        let batches = self.workers.for_rows(streamed.rows()).map(streamed.pages.len(), |number| {
            let batch = streamed.pages[number].read()?;
            let runs = matcher.runs(&matcher.streamed_keys(&batch, &streamed.facts)?, &sorted);
            Ok(with_runs(batch, runs))
        })?;
        Ok(BatchList { facts: matcher.facts(&streamed.facts), batches })
    }
}
