//! A recursive CTE: its step runs on the rows of the round before, until a round gives none.

use std::sync::Arc;

use firesteel_columns::{Batch, BatchList, Facts};
use firesteel_resources::Reservation;
use firesteel_types::{Result, bail};

use super::decoded;
use crate::page_set::{PageSet, StageRows};
use crate::schedule::Outcome;
use crate::stage_run::{StageOutput, StageRun};

/// The rounds that have run.
pub(crate) struct Recursion {
    pub latest: Arc<StageOutput>,
    /// A batch for each.
    rounds: Vec<Batch>,
    rows: u64,
    reservation: Reservation,
}

impl StageRun<'_> {
    /// Adds the rows of the anchor, or of the step's latest run.
    pub(super) fn add_round(
        &mut self,
        added: &StageRows,
        max_depth: Option<i64>,
        limit: Option<u64>,
    ) -> Result<Outcome> {
        let facts: Vec<_> = self.stage.types.iter().map(|data_type| Facts::of_type(data_type, true)).collect();
        let mut batch = decoded(&self.in_memory(added)?.concat(&self.workers)?, &added.facts);
        for (column, facts) in batch.columns.iter_mut().zip(&facts) {
            *column = column.conformed(facts);
        }
        let round = self.recursion.as_ref().map_or(0, |recursion| recursion.rounds.len() as u64) + 1;
        let latest = StageOutput::of_round(
            PageSet::unreserved(BatchList { facts: facts.clone(), batches: vec![batch.clone()] }),
            round,
        );
        let mut recursion = match self.recursion.take() {
            Some(recursion) => Recursion { latest, ..recursion },
            None => Recursion { latest, rounds: Vec::new(), rows: 0, reservation: self.budget.reservation() },
        };
        recursion.reservation.grow(batch.memory())?;
        recursion.rows += batch.rows as u64;
        let is_last = batch.rows == 0 || limit.is_some_and(|limit| recursion.rows >= limit);
        recursion.rounds.push(batch);
        if is_last {
            drop(recursion.reservation);
            return self.hold(BatchList { facts, batches: recursion.rounds }).map(Outcome::Finished);
        }
        let max_depth = max_depth.unwrap_or(self.conf.recursion_level_limit);
        if usize::try_from(max_depth).is_ok_and(|max_depth| recursion.rounds.len() > max_depth) {
            bail!(
                "RECURSION_LEVEL_LIMIT_EXCEEDED",
                "The recursion is still going after {max_depth} levels. Raise the limit with MAX RECURSION LEVEL or spark.sql.cteRecursionLevelLimit."
            );
        }
        let most = self.conf.recursion_row_limit;
        if limit.is_none() && u64::try_from(most).is_ok_and(|most| recursion.rows > most) {
            bail!(
                "RECURSION_ROW_LIMIT_EXCEEDED",
                "The recursion has given more than {most} rows. Add a LIMIT, or raise spark.sql.cteRecursionRowLimit."
            );
        }
        Ok(Outcome::Round(recursion))
    }
}
