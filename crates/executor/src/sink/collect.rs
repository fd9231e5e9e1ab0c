//! The sink that keeps rows in the order of their morsels: all of them, or the first few.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use firesteel_columns::{Batch, CHUNK_ROWS, Facts, Flow, Vector};
use firesteel_pipeline::{StageLayout, Target};
use firesteel_types::Result;

use crate::page_set::{PageSet, PageWriter, StageRows, between};
use crate::stage_run::StageRun;
use crate::wave::Wave;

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

impl StageRun<'_> {
    pub fn collect(&self, waves: &[Wave], layout: StageLayout, limit: Option<u64>, offset: u64) -> Result<StageRows> {
        let end = limit.map_or(usize::MAX, |limit| limit.saturating_add(offset) as usize);
        let mut pages = Vec::new();
        let mut reservations = Vec::new();
        let total = AtomicUsize::new(0);
        let budget = &self.budget;
        let facts = &layout.facts;
        for wave in waves.iter().take_while(|_| total.load(Relaxed) < end) {
            let parts = wave.workers(&self.workers).run(wave.morsels(), |queue| {
                let mut worker = wave.worker();
                let mut found = Vec::new();
                let mut writer = PageWriter::new(budget);
                while let Some(morsel) = queue.take() {
                    let mut rows = 0;
                    let mut small = SmallBatches::default();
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
        Ok(PageSet::new(layout.facts, pages, reservations))
    }
}
