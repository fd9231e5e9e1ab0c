//! What each operator does with more rows than the budget holds.

mod aggregate;
mod join;
mod join_parts;
mod merge_join;
mod partition;
mod sort;
mod window;

use firesteel_columns::{Batch, Facts};
use firesteel_types::{DataType, Result};

pub(crate) use self::aggregate::SpilledGroups;
use crate::page_set::{Page, PageSet, PageWriter, StageRows};
use crate::stage_run::StageRun;

/// An operator works on this part of the budget at a time, since it makes copies and indexes of it.
const WORKING_SHARE: usize = 6;

/// Joins results that were made apart, and so may have different facts, into one.
struct PlainPages<'a> {
    facts: Vec<Facts>,
    pages: Vec<Page>,
    writer: PageWriter<'a>,
}

impl<'a> PlainPages<'a> {
    fn new<'t>(types: impl IntoIterator<Item = &'t DataType>, writer: PageWriter<'a>) -> Self {
        Self { facts: types.into_iter().map(|it| Facts::of_type(it, true)).collect(), pages: Vec::new(), writer }
    }

    fn add(&mut self, batch: &Batch, facts: &[Facts]) -> Result<()> {
        let columns = batch.columns.iter().zip(facts).zip(&self.facts);
        let plain = columns.map(|((column, from), to)| from.decode(column).conformed(to));
        // Kept in memory, a slice or a string would keep alive all of what it came from.
        self.pages.push(self.writer.spill(&Batch::new(plain.collect(), batch.rows))?);
        Ok(())
    }

    fn add_all(&mut self, rows: &PageSet) -> Result<()> {
        rows.pages.iter().try_for_each(|page| self.add(&page.read()?, &rows.facts))
    }

    fn finish(self) -> StageRows {
        PageSet::new(self.facts, self.pages, Vec::new())
    }
}

impl StageRun<'_> {
    fn working_bytes(&self) -> usize {
        self.budget.limit() / WORKING_SHARE
    }

    /// Whether a sort or a window must take the rows in parts.
    pub fn is_oversized(&self, rows: &PageSet) -> bool {
        rows.is_spilled() || rows.bytes() > self.working_bytes()
    }
}
