//! A recursive CTE: its step runs on the rows of the round before, until a round gives none.

use firesteel_pipeline::{Sink, Stage};
use firesteel_runtime::{Batch, Facts, Pages};
use firesteel_types::{DataType, Error, Result, Value, bail};
use rustc_hash::FxHashSet;

use super::decoded;
use crate::execution::Execution;
use crate::held::Held;

impl Execution<'_> {
    pub(super) fn recurse(&mut self, stage: &Stage, anchor: &Pages) -> Result<Pages> {
        let Sink::Loop { id, step, distinct, max_depth, limit } = stage.sink else {
            return Err(Error::internal("A recursion has no step"));
        };
        let max_depth = max_depth.unwrap_or(self.conf.recursion_level_limit);
        let facts: Vec<_> = stage.types.iter().map(|data_type| Facts::of_type(data_type, true)).collect();
        let (mut all, mut seen) = (Pages { facts: facts.clone(), batches: Vec::new() }, FxHashSet::default());
        let (mut round, mut total) = (anchor.clone(), 0);
        let mut reservation = self.budget.reservation();
        for depth in 1.. {
            let mut batch = decoded(&round.concat(&self.workers)?, &round.facts);
            batch.columns.iter_mut().zip(&facts).for_each(|(column, facts)| *column = column.conformed(facts));
            if distinct {
                batch = unseen(&batch, &stage.types, &mut seen);
            }
            let remembered = if distinct { batch.rows * (1 + facts.len()) * size_of::<Value>() } else { 0 };
            reservation.grow(batch.memory() + remembered)?;
            total += batch.rows as u64;
            all.batches.push(batch.clone());
            if batch.rows == 0 || limit.is_some_and(|limit| total >= limit) {
                break;
            }
            if (0..depth).contains(&max_depth) {
                bail!(
                    "RECURSION_LEVEL_LIMIT_EXCEEDED",
                    "The recursion is still going after {max_depth} levels. Raise the limit with MAX RECURSION LEVEL or spark.sql.cteRecursionLevelLimit."
                );
            }
            let most = self.conf.recursion_row_limit;
            if limit.is_none() && u64::try_from(most).is_ok_and(|most| total > most) {
                bail!(
                    "RECURSION_ROW_LIMIT_EXCEEDED",
                    "The recursion has given more than {most} rows. Add a LIMIT, or raise spark.sql.cteRecursionRowLimit."
                );
            }
            self.loop_rows.insert(id, Held::unreserved(Pages { facts: facts.clone(), batches: vec![batch] }));
            round = self.stage(step)?.in_memory(&self.budget)?;
        }
        self.loop_rows.remove(&id);
        Ok(all)
    }
}

fn unseen(batch: &Batch, types: &[DataType], seen: &mut FxHashSet<Vec<Value>>) -> Batch {
    let values = |row: u32| {
        batch.columns.iter().zip(types).map(|(it, kind)| it.get(row as usize).to_value(kind).normalized()).collect()
    };
    batch.take(&(0..batch.rows as u32).filter(|row| seen.insert(values(*row))).collect::<Vec<_>>())
}
