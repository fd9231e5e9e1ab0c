//! Sinks that keep rows in the order of their morsels: all of them, the first few, or the least few.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use firesteel_pipeline::{StageLayout, Target};
use firesteel_runtime::sort::{SortKey, TopK};
use firesteel_runtime::{Batch, Facts, Flow, Pages, Width};
use firesteel_types::Result;

use super::owner;
use crate::execution::{Execution, Held, Rows};
use crate::task::Task;

/// The rows of `batches` after the first `offset` and before `end`.
fn between(batches: Vec<Batch>, offset: usize, end: usize) -> Vec<Batch> {
    let mut next = 0;
    let part = |batch: Batch| {
        let first = next;
        next = first + batch.rows;
        let (from, to) = (offset.clamp(first, next) - first, end.clamp(first, next) - first);
        (from < to).then(|| if to - from == batch.rows { batch } else { batch.slice(from, to - from) })
    };
    batches.into_iter().filter_map(part).collect()
}

/// The bytes that a sink's copy of `batch` takes.
pub(super) fn footprint(batch: &Batch, facts: &[Facts]) -> usize {
    let bytes = |(column, facts): (&firesteel_runtime::Vector, &Facts)| match facts.owner {
        Some(_) => column.payload_bytes().len(),
        None => column.memory(),
    };
    batch.columns.iter().zip(facts).map(bytes).sum()
}

fn pages(mut facts: Vec<Facts>, batches: Vec<Batch>) -> Pages {
    for (column, facts) in facts.iter_mut().enumerate().filter(|(_, it)| it.width == Width::Str && it.owner.is_none()) {
        facts.owner = owner(&batches, column);
    }
    Pages { facts, batches }
}

impl Execution<'_> {
    pub(super) fn collect(&self, tasks: &[Task], layout: StageLayout, limit: Option<u64>, offset: u64) -> Result<Rows> {
        let end = limit.map_or(usize::MAX, |limit| limit.saturating_add(offset) as usize);
        let (mut batches, mut reservations, total) = (Vec::new(), Vec::new(), AtomicUsize::new(0));
        let (budget, facts) = (&self.budget, &layout.facts);
        for task in tasks.iter().take_while(|_| total.load(Relaxed) < end) {
            let parts = task.workers(&self.workers).run(task.morsels(), |queue| {
                let (mut worker, mut found, mut reservation) = (task.worker(), Vec::new(), budget.reservation());
                while let Some(morsel) = queue.take() {
                    let mut rows = 0;
                    let mut keep = |batch: Batch| {
                        rows += batch.rows;
                        reservation.grow(footprint(&batch, facts))?;
                        found.push((morsel, batch));
                        Ok(if rows < end { Flow::Continue } else { Flow::Stop })
                    };
                    worker.morsel(morsel, &mut Target::Batches(&mut keep), limit.is_some())?;
                    // Morsels are taken in order, so those already taken hold the first rows.
                    if total.fetch_add(rows, Relaxed) + rows >= end {
                        queue.close();
                    }
                }
                Ok((found, reservation))
            })?;
            let (found, reserved): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
            let mut found: Vec<_> = found.into_iter().flatten().collect();
            found.sort_by_key(|(morsel, _)| *morsel);
            batches.extend(found.into_iter().map(|(_, batch)| batch));
            reservations.extend(reserved);
        }
        let pages = pages(layout.facts, between(batches, offset as usize, end));
        Ok(Arc::new(Held { pages, _reservations: reservations }))
    }

    pub(super) fn top_k(
        &self,
        tasks: &[Task],
        layout: StageLayout,
        keys: &[SortKey],
        limit: u64,
        offset: u64,
    ) -> Result<Rows> {
        let (end, mut heaps, mut first_morsel) = (limit.saturating_add(offset) as usize, Vec::new(), 0);
        for task in tasks {
            heaps.extend(task.workers(&self.workers).run(task.morsels(), |queue| {
                let (mut worker, mut heap) = (task.worker(), TopK::new(&layout.facts, keys, end));
                while let Some(morsel) = queue.take() {
                    let mut offer = |batch| heap.push(batch, (first_morsel + morsel) as u64).map(|()| Flow::Continue);
                    worker.morsel(morsel, &mut Target::Batches(&mut offer), false)?;
                }
                Ok(heap)
            })?);
            first_morsel += task.morsels();
        }
        let least = if heaps.is_empty() { Vec::new() } else { vec![TopK::finish(heaps)?] };
        self.hold(pages(layout.facts, between(least, offset as usize, end)))
    }
}
