//! Sinks that keep rows in the order of their morsels: all of them, the first few, or the least few.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use firesteel_pipeline::{StageLayout, Target};
use firesteel_runtime::sort::{SortKey, TopK};
use firesteel_runtime::{Batch, CHUNK_ROWS, Facts, Flow, Vector};
use firesteel_types::Result;

use crate::execution::Execution;
use crate::held::{Held, Page, PageWriter, Rows, between, footprint};
use crate::task::Task;

/// Joins the few rows that a selective scan leaves of each chunk, while they are in the cache. Later steps would pay for
/// each page, and some of them on one thread.
#[derive(Default)]
struct SmallBatches {
    batches: Vec<Batch>,
    rows: usize,
}

impl SmallBatches {
    /// A page's rows, once there are enough.
    fn push(&mut self, batch: Batch, facts: &[Facts]) -> Result<Option<Batch>> {
        self.rows += batch.rows;
        self.batches.push(batch);
        if self.rows < CHUNK_ROWS / 2 { Ok(None) } else { self.finish(facts) }
    }

    fn finish(&mut self, facts: &[Facts]) -> Result<Option<Batch>> {
        let rows = std::mem::take(&mut self.rows);
        if self.batches.len() < 2 {
            return Ok(self.batches.pop());
        }
        let column =
            |(at, facts): (usize, &Facts)| Vector::concat(facts.width, self.batches.iter().map(|it| &it.columns[at]));
        let joined = Batch::new(facts.iter().enumerate().map(column).collect::<Result<_>>()?, rows);
        self.batches.clear();
        Ok(Some(joined))
    }
}

impl Execution<'_> {
    pub fn collect(&self, tasks: &[Task], layout: StageLayout, limit: Option<u64>, offset: u64) -> Result<Rows> {
        let end = limit.map_or(usize::MAX, |limit| limit.saturating_add(offset) as usize);
        let (mut pages, mut reservations, total) = (Vec::new(), Vec::new(), AtomicUsize::new(0));
        let (budget, facts) = (&self.budget, &layout.facts);
        for task in tasks.iter().take_while(|_| total.load(Relaxed) < end) {
            let parts = task.workers(&self.workers).run(task.morsels(), |queue| {
                let (mut worker, mut found, mut writer) = (task.worker(), Vec::new(), PageWriter::new(budget));
                while let Some(morsel) = queue.take() {
                    let (mut rows, mut small) = (0, SmallBatches::default());
                    let mut keep = |batch: Option<Batch>| -> Result<()> {
                        found.extend(batch.map(|batch| writer.keep(batch, facts)).transpose()?.map(|it| (morsel, it)));
                        Ok(())
                    };
                    let mut take = |batch: Batch| {
                        rows += batch.rows;
                        keep(small.push(batch, facts)?)?;
                        Ok(if rows < end { Flow::Continue } else { Flow::Stop })
                    };
                    worker.morsel(morsel, &mut Target::Batches(&mut take), limit.is_some())?;
                    keep(small.finish(facts)?)?;
                    // Morsels are taken in order, so those already taken hold the first rows.
                    if total.fetch_add(rows, Relaxed) + rows >= end {
                        queue.close();
                    }
                }
                Ok((found, writer.reservation))
            })?;
            let (found, reserved): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
            let mut found: Vec<_> = found.into_iter().flatten().collect();
            found.sort_by_key(|(morsel, _)| *morsel);
            pages.extend(found.into_iter().map(|(_, page)| page));
            reservations.extend(reserved);
        }
        let pages = between(pages, offset as usize..end, facts)?;
        Ok(Held::new(layout.facts, pages, reservations))
    }

    /// The given `rows` of the order. It fails if those up to their end do not fit the budget.
    pub(super) fn top_k(
        &self,
        tasks: &[Task],
        layout: StageLayout,
        keys: &[SortKey],
        rows: Range<usize>,
    ) -> Result<Rows> {
        let (mut heaps, mut first_morsel) = (Vec::new(), 0);
        // A heap holds up to twice its rows, and copies them as it sorts. A small one is like any buffer for a chunk.
        let charged_rows = if rows.end > CHUNK_ROWS { 2 * rows.end } else { 0 };
        for task in tasks {
            heaps.extend(task.workers(&self.workers).run(task.morsels(), |queue| {
                let (mut worker, mut heap) = (task.worker(), TopK::new(&layout.facts, keys, rows.end));
                let (mut reservation, mut seen) = (self.budget.reservation(), 0);
                while let Some(morsel) = queue.take() {
                    let mut offer = |batch: Batch| {
                        if seen < charged_rows {
                            seen += batch.rows;
                            reservation.grow(2 * footprint(&batch, &layout.facts))?;
                        }
                        heap.push(batch, (first_morsel + morsel) as u64).map(|()| Flow::Continue)
                    };
                    worker.morsel(morsel, &mut Target::Batches(&mut offer), false)?;
                }
                Ok((heap, reservation))
            })?);
            first_morsel += task.morsels();
        }
        let (heaps, _reservations): (Vec<_>, Vec<_>) = heaps.into_iter().unzip();
        let least = if heaps.is_empty() { Vec::new() } else { vec![Page::of(TopK::finish(heaps)?, &layout.facts)] };
        let pages = between(least, rows, &layout.facts)?;
        Ok(Held::new(layout.facts, pages, Vec::new()))
    }
}
