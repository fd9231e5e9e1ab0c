//! Evaluates windows over a few whole partitions at a time.

use firesteel_pipeline::Stage;
use firesteel_plan::{Expr, ExprKind};
use firesteel_runtime::{Batch, Facts, Pages, Vector};
use firesteel_types::Result;

use super::Parts;
use crate::build::evaluate;
use crate::held::{Held, PageWriter, Rows};
use crate::stage_run::StageRun;

impl StageRun<'_> {
    /// It fails if one partition exceeds the budget.
    pub fn windows_in_parts(&self, rows: &Held, stage: &Stage, functions: &[Expr]) -> Result<Rows> {
        let keys = match functions.first().map(Expr::parts) {
            Some((ExprKind::Window(spec), [_, rest @ ..])) => &rest[..spec.partition_keys],
            _ => &[],
        };
        let types = stage.types.iter().chain(functions.iter().map(Expr::data_type));
        let mut output = Parts::new(types, PageWriter::new(&self.budget));
        let mut run = |batches: Vec<Batch>| {
            let sorted = Pages { facts: rows.facts.clone(), batches };
            let done = crate::window::evaluate(&sorted, functions, &self.parameters, &self.workers)?;
            done.batches.iter().try_for_each(|batch| output.add(batch, &done.facts))
        };
        let (mut pending, mut bytes, mut reservation) = (Vec::new(), 0, self.budget.reservation());
        for page in &rows.pages {
            let mut batch = page.read()?;
            if bytes > self.working_bytes()
                && let Some(start) = self.partition_start(pending.last(), &batch, keys, &rows.facts)?
            {
                pending.push(batch.slice(0, start));
                run(std::mem::take(&mut pending))?;
                (batch, bytes, reservation) = (batch.slice(start, batch.rows - start), 0, self.budget.reservation());
            }
            reservation.grow(page.bytes)?;
            bytes += page.bytes;
            pending.extend((batch.rows > 0).then_some(batch));
        }
        run(pending)?;
        Ok(output.finish())
    }

    /// The first row of `batch` that is not in the partition of the last row before it.
    fn partition_start(
        &self,
        before: Option<&Batch>,
        batch: &Batch,
        keys: &[Expr],
        facts: &[Facts],
    ) -> Result<Option<usize>> {
        let Some(before) = before else { return Ok(None) };
        let values = |batch: &Batch| {
            keys.iter().map(|key| evaluate(key, batch, facts, &self.parameters)).collect::<Result<Vec<Vector>>>()
        };
        let (last, next) = (values(&before.slice(before.rows - 1, 1))?, values(batch)?);
        Ok((0..batch.rows)
            .find(|row| last.iter().zip(&next).any(|(last, next)| last.get(0).compare(next.get(*row)).is_ne())))
    }
}
