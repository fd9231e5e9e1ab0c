//! The least few rows: a heap for each thread.

use std::ops::Range;

use firesteel_columns::{Batch, CHUNK_ROWS, Flow};
use firesteel_pipeline::{StageLayout, Target};
use firesteel_runtime::sort::{SortKey, TopK};
use firesteel_types::Result;

use crate::page_set::{Page, PageSet, PageWriter, StageRows, between, footprint};
use crate::stage_run::StageRun;
use crate::wave::Wave;

/// A heap holds up to twice its rows, and copies them as it sorts.
const HEAP_FACTOR: usize = 2;

impl StageRun<'_> {
    /// The given `rows` of the order. A thread whose heap has no room to grow sends its further rows to disk, and
    /// those are then sorted together with the heaps' rows.
    pub(super) fn top_k(
        &self,
        waves: &[Wave],
        layout: StageLayout,
        keys: &[SortKey],
        rows: Range<usize>,
    ) -> Result<StageRows> {
        let facts = layout.facts;
        // A small heap is like any buffer for a chunk.
        let charged_rows = if rows.end > CHUNK_ROWS { rows.end.saturating_mul(HEAP_FACTOR) } else { 0 };
        let mut parts = Vec::new();
        let mut first_morsel = 0;
        for wave in waves {
            parts.extend(wave.workers(&self.workers).run(wave.morsels(), |queue| {
                let mut worker = wave.worker();
                let mut heap = TopK::new(&facts, keys, rows.end);
                let mut writer = PageWriter::new(&self.budget);
                let mut spilled = Vec::new();
                let mut seen = 0;
                while let Some(morsel) = queue.take() {
                    let mut offer = |batch: Batch| {
                        let bytes = if seen < charged_rows { HEAP_FACTOR * footprint(&batch, &facts) } else { 0 };
                        if spilled.is_empty() && (bytes == 0 || writer.reservation.try_grow(bytes)) {
                            seen += batch.rows;
                            heap.push(batch, (first_morsel + morsel) as u64)?;
                        } else {
                            let columns =
                                batch.columns.iter().zip(&facts).map(|(column, facts)| column.conformed(facts));
                            spilled.push(writer.spill(&Batch::new(columns.collect(), batch.rows))?);
                        }
                        Ok(Flow::Continue)
                    };
                    worker.morsel(morsel, &mut Target::Batches(&mut offer), false)?;
                }
                Ok((heap, spilled, writer.reservation))
            })?);
            first_morsel += wave.morsels();
        }
        let (heaps, spilled, reservations): (Vec<_>, Vec<_>, Vec<_>) = parts.into_iter().collect();
        let least = if heaps.is_empty() { None } else { Some(TopK::finish(heaps)?) };
        if spilled.iter().all(Vec::is_empty) {
            let pages = between(least.map(|batch| Page::of(batch, &facts)).into_iter().collect(), rows, &facts)?;
            return Ok(PageSet::new(facts, pages, Vec::new()));
        }
        let mut pages = Vec::new();
        let mut writer = PageWriter::new(&self.budget);
        if let Some(batch) = least {
            for start in (0..batch.rows).step_by(CHUNK_ROWS) {
                pages.push(writer.spill(&batch.slice(start, CHUNK_ROWS.min(batch.rows - start)))?);
            }
        }
        drop(reservations);
        pages.extend(spilled.into_iter().flatten());
        self.sort_in_runs(PageSet::new(facts, pages, Vec::new()), keys)?.slice(rows)
    }
}
