//! Turns a build side's rows into its join table.

use std::sync::Arc;

use firesteel_eval::{Evaluator, Input};
use firesteel_pipeline::{Build, Pipeline, StageId, as_register, registers_of};
use firesteel_plan::Expr;
use firesteel_runtime::{Batch, Dictionary, Facts, JoinTable, JoinUse, Pages, Reservation, Vector};
use firesteel_types::{Result, Value};
use rustc_hash::FxHashMap;

use crate::execution::Execution;
use crate::held::Rows;

/// A build side that has run.
pub(crate) struct Built {
    pub rows: Rows,
    /// The table, its key columns and its share of the budget, once a probe has asked for it.
    table: Option<(Arc<JoinTable>, Vec<usize>, Reservation)>,
}

impl Built {
    pub fn new(rows: Rows) -> Self {
        Self { rows, table: None }
    }
}

/// The values of `expr` over a batch whose columns may be codes.
pub(crate) fn evaluate(expr: &Expr, batch: &Batch, facts: &[Facts], parameters: &[Value]) -> Result<Vector> {
    let mut columns = batch.columns.clone();
    registers_of(expr).for_each(|column| columns[column] = facts[column].decode(&batch.columns[column]));
    Evaluator::new(expr)?.evaluate(&Input { columns: &columns, rows: batch.rows, parameters })
}

/// Finds strings' codes in a dictionary.
pub(crate) struct Encoder<'a> {
    dictionary: &'a Dictionary,
    /// Made when there are so many strings to find that searching for each would cost more.
    index: Option<FxHashMap<&'a [u8], i32>>,
}

impl<'a> Encoder<'a> {
    pub fn new(dictionary: &'a Dictionary, strings: usize) -> Self {
        let entries = dictionary.entries();
        let index = || (0..entries.len()).map(|code| (entries.get(code).bytes(), code as i32)).collect();
        Self { dictionary, index: (8 * strings > entries.len()).then(index) }
    }

    /// For each string, its code, or -1, which equals no code.
    pub fn encode(&self, strings: &Vector) -> Vector {
        let code = |row| match (&self.index, strings.get(row).bytes()) {
            (Some(index), text) => index.get(text).copied().unwrap_or(-1),
            (None, text) => self.dictionary.search(text).map_or(-1, |code| code as i32),
        };
        Vector::new((0..strings.len()).map(code).collect::<Vec<_>>(), strings.nulls().cloned())
    }
}

impl Execution<'_> {
    pub fn build_rows(&mut self, build: usize) -> Result<Rows> {
        if let Some(built) = self.builds.get(&build) {
            return Ok(built.rows.clone());
        }
        let rows = self.stage(self.graph.builds[build].stage)?;
        self.builds.insert(build, Built::new(rows.clone()));
        Ok(rows)
    }

    /// The table and its key columns, for a probe whose keys are codes of `dictionaries`.
    pub fn join_table(
        &mut self,
        id: usize,
        dictionaries: &[Option<Arc<Dictionary>>],
    ) -> Result<(Arc<JoinTable>, Vec<usize>)> {
        let rows = self.build_rows(id)?;
        if let Some((table, keys, _)) = self.builds.get(&id).and_then(|built| built.table.as_ref()) {
            return Ok((table.clone(), keys.clone()));
        }
        let Build { keys, payload, merged, marked, existence, probes, .. } = &self.graph.builds[id];
        // A table that several probes share, or that outlives a round, cannot suit one dictionary.
        let dictionaries = if *probes == 1 && !self.in_recursion() { dictionaries } else { &[] };
        let (mut pages, mut columns) = (rows.in_memory(&self.budget)?, Vec::new());
        for (position, (key, null_safe)) in keys.iter().enumerate().filter(|_| !merged) {
            let wanted = dictionaries.get(position).and_then(Option::as_ref);
            columns.push((self.key_column(&mut pages, key, wanted)?, *null_safe));
        }
        let usage = JoinUse { keys: &columns, payload, merged: *merged, marked: *marked, existence: *existence };
        let table = Arc::new(JoinTable::build(&pages, usage, &self.workers)?);
        let (columns, mut reservation): (Vec<_>, _) =
            (columns.iter().map(|key| key.0).collect(), self.budget.reservation());
        reservation.grow(table.memory())?;
        self.builds.insert(id, Built { rows, table: Some((table.clone(), columns.clone(), reservation)) });
        Ok((table, columns))
    }

    /// The column that holds `key` as the probe will give it, which is added if need be.
    fn key_column(&self, pages: &mut Pages, key: &Expr, wanted: Option<&Arc<Dictionary>>) -> Result<usize> {
        let held = |column: usize| pages.facts[column].dictionary.as_ref();
        if let Some(column) =
            as_register(key).filter(|column| held(*column).map(Arc::as_ptr) == wanted.map(Arc::as_ptr))
        {
            return Ok(column);
        }
        let encoder = wanted.map(|dictionary| Encoder::new(dictionary, pages.rows()));
        let mut facts =
            Facts::of_type(if wanted.is_some() { &firesteel_types::DataType::Integer } else { key.data_type() }, false);
        let (all, parameters) = (&*pages, &self.parameters);
        let values = self.workers.for_rows(all.rows()).map(all.batches.len(), |batch| {
            let values = evaluate(key, &all.batches[batch], &all.facts, parameters)?;
            Ok(encoder.as_ref().map_or_else(|| values.conformed(&facts), |encoder| encoder.encode(&values)))
        })?;
        (facts.nullable, facts.dictionary) = (values.iter().any(Vector::has_nulls), wanted.cloned());
        pages.batches.iter_mut().zip(values).for_each(|(batch, values)| batch.columns.push(values));
        pages.facts.push(facts);
        Ok(pages.facts.len() - 1)
    }

    /// Drops a finished stage's tables, but for those that the next round of a recursion can use as they are.
    pub fn release_builds(&mut self, stage: StageId) {
        for &id in self.graph.stages[stage].pipelines.iter().flat_map(Pipeline::chain).flat_map(|it| &it.builds) {
            let build = &self.graph.builds[id];
            if !self.in_recursion() || build.marked || self.graph.stages[build.stage].volatile {
                self.builds.remove(&id);
            }
        }
    }
}
