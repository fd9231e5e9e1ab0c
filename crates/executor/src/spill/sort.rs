//! Sorts runs that fit in memory, and merges them.

use std::cmp::Ordering;
use std::collections::VecDeque;

use firesteel_columns::{Batch, BatchList, Facts};
use firesteel_runtime::sort::{SortKey, gallop, sort};
use firesteel_types::Result;

use crate::page_set::{Page, PageSet, PageWriter, StageRows};
use crate::stage_run::StageRun;

/// A sorted run: the rows that have been read and not yet merged, and the pages after them.
struct SortedRun {
    head: Batch,
    rest: VecDeque<Page>,
}

fn compare(keys: &[SortKey], (a, a_row): (&Batch, usize), (b, b_row): (&Batch, usize)) -> Ordering {
    let mut orders =
        keys.iter().map(|key| key.compare(a.columns[key.column].get(a_row), b.columns[key.column].get(b_row)));
    orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

/// Takes the rows that no unread row comes before. Of equal rows, an earlier run's come first.
fn take_least(runs: &mut [SortedRun], keys: &[SortKey]) -> Vec<Batch> {
    let last = |run: &SortedRun| (run.head.clone(), run.head.rows - 1);
    let ends = runs.iter().map(last).enumerate();
    let least = ends.min_by(|(_, a), (_, b)| compare(keys, (&a.0, a.1), (&b.0, b.1)));
    let Some((bounding, (bound, row))) = least else { return Vec::new() };
    let take = |(number, SortedRun { head, .. }): (usize, &mut SortedRun)| {
        let is_taken = |at| compare(keys, (head, at), (&bound, row)).then(number.cmp(&bounding)).is_le();
        let rows = gallop(0..head.rows, is_taken);
        let all = head.rows;
        let taken = (rows > 0).then(|| head.slice(0, rows))?;
        *head = head.slice(rows, all - rows);
        Some(taken)
    };
    runs.iter_mut().enumerate().filter_map(take).collect()
}

impl StageRun<'_> {
    pub fn sort_in_runs(&self, rows: StageRows, keys: &[SortKey]) -> Result<StageRows> {
        let facts: Vec<_> = rows.facts.iter().map(|facts| facts.with_lasting(false)).collect();
        let mut runs = self.sorted_runs(&rows, &facts, keys)?;
        drop(rows);
        let mut writer = PageWriter::new(&self.budget);
        let mut pages = Vec::new();
        loop {
            for run in runs.iter_mut().filter(|run| run.head.rows == 0) {
                run.head = run.rest.pop_front().map_or(Ok(Batch::default()), |page| page.read())?;
            }
            runs.retain(|run| run.head.rows > 0);
            if runs.is_empty() {
                return Ok(PageSet::new(facts, pages, Vec::new()));
            }
            let least = BatchList { facts: facts.clone(), batches: take_least(&mut runs, keys) };
            for batch in sort(&least, keys, &self.workers)?.batches {
                pages.push(writer.spill(&batch)?);
            }
        }
    }

    fn sorted_runs(&self, rows: &PageSet, facts: &[Facts], keys: &[SortKey]) -> Result<Vec<SortedRun>> {
        let room = self.working_bytes().max(1);
        let total = rows.bytes().max(1);
        // The merge holds a page of every run.
        let page_rows = (rows.rows() as f64 * (room as f64 / total as f64).powi(2)).max(64.0) as usize;
        let mut writer = PageWriter::new(&self.budget);
        let mut runs = Vec::new();
        let mut rest = &rows.pages[..];
        while !rest.is_empty() {
            let sizes = rest.iter().scan(0, |bytes, page| Some(std::mem::replace(bytes, *bytes + page.bytes)));
            let part = rest.split_off(..sizes.take_while(|before| *before < room).count()).unwrap_or_default();
            let batches = self.workers.map(part.len(), |at| part[at].read())?;
            let mut pages = VecDeque::new();
            for batch in sort(&BatchList { facts: facts.to_vec(), batches }, keys, &self.workers)?.batches {
                for start in (0..batch.rows).step_by(page_rows) {
                    pages.push_back(writer.spill(&batch.slice(start, page_rows.min(batch.rows - start)))?);
                }
            }
            runs.push(SortedRun { head: Batch::default(), rest: pages });
        }
        Ok(runs)
    }
}
