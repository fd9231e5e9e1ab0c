//! The sources that are not tables.

use std::ops::Range;
use std::sync::Arc;

use firesteel_columns::{Batch, CHUNK_ROWS, Consume, Facts, Flow, Scan, Selector, Vector};
use firesteel_pipeline::{ScanPlan, Target};
use firesteel_runtime::JoinTable;
use firesteel_types::{DataType, Result};

use crate::metrics::StageReport;
use crate::page_set::StageRows;
use crate::wave::Wave;

const MORSEL_ROWS: usize = 32 * CHUNK_ROWS;

/// Numbered runs of batches.
pub(crate) enum Morsels<'a> {
    /// For each morsel, its batches and their rows.
    Stored(StageRows, Vec<Vec<(usize, Range<usize>)>>),
    Range {
        start: i64,
        step: i64,
        rows: usize,
    },
    BuildRows(Arc<JoinTable>),
    Pipeline(Wave<'a>),
}

impl Morsels<'_> {
    pub fn of_pages(rows: StageRows, threads: usize) -> Self {
        let size = (rows.rows() / (8 * threads)).clamp(256, MORSEL_ROWS);
        let mut morsels = Vec::<Vec<_>>::new();
        let mut room = 0;
        let is_spilled = rows.is_spilled();
        for (number, batch) in rows.pages.iter().enumerate() {
            let mut start = 0;
            while start < batch.rows {
                if room == 0 {
                    morsels.push(Vec::new());
                    room = size;
                }
                // A page on disk is read whole.
                let end = if is_spilled { batch.rows } else { batch.rows.min(start + size) };
                let last = morsels.len() - 1;
                morsels[last].push((number, start..end));
                (room, start) = (room.saturating_sub(end - start), end);
            }
        }
        Self::Stored(rows, morsels)
    }

    /// The morsels of a range, and the facts of its one column.
    pub fn of_range(start: i64, end: i64, step: i64) -> (Self, Facts) {
        let first = i128::from(start);
        let stride = i128::from(step);
        let rows = (i128::from(end) - first + stride - stride.signum()).checked_div(stride).unwrap_or(0).max(0);
        let last = first + (rows - 1).max(0) * stride;
        let facts = Facts { range: Some((first.min(last), first.max(last))), ..Facts::of_type(&DataType::Long, false) };
        (Self::Range { start, step, rows: usize::try_from(rows).unwrap_or(usize::MAX) }, facts)
    }

    pub fn max_rows(&self) -> usize {
        match self {
            Self::Stored(rows, _) => rows.rows(),
            Self::Range { rows, .. } => *rows,
            Self::BuildRows(table) => table.rows(),
            Self::Pipeline(wave) => wave.max_rows(),
        }
    }

    fn count(&self) -> usize {
        match self {
            Self::Stored(_, morsels) => morsels.len(),
            Self::Pipeline(wave) => wave.morsels(),
            _ => self.max_rows().div_ceil(MORSEL_ROWS),
        }
    }
}

/// Applies a program's choice of columns and its predicates to morsels.
pub(crate) struct MorselScan<'a> {
    morsels: Morsels<'a>,
    facts: Vec<Facts>,
    columns: Vec<usize>,
    selector: Selector,
}

impl<'a> MorselScan<'a> {
    pub fn new(morsels: Morsels<'a>, facts: &[Facts], plan: ScanPlan) -> Self {
        let facts = plan.columns.iter().map(|column| facts[*column].clone()).collect();
        Self { morsels, facts, columns: plan.columns, selector: Selector::new(plan.predicates) }
    }

    fn feed(&self, column: impl Fn(usize) -> Vector, rows: Range<usize>, consume: Consume) -> Result<Flow> {
        self.selector.run(&self.columns.iter().map(|position| column(*position)).collect::<Vec<_>>(), rows, consume)
    }
}

impl Scan for MorselScan<'_> {
    fn facts(&self) -> &[Facts] {
        &self.facts
    }

    fn morsels(&self) -> usize {
        self.morsels.count()
    }

    fn max_rows(&self) -> usize {
        self.morsels.max_rows()
    }

    fn metrics(&self) -> Vec<(&'static str, u64)> {
        let mut report = StageReport::default();
        if let Morsels::Pipeline(wave) = &self.morsels {
            wave.tasks().iter().for_each(|task| task.record(&mut report));
        }
        report.counts
    }

    fn read(&self, morsel: usize, consume: Consume) -> Result<()> {
        let span = |rows: usize| morsel * MORSEL_ROWS..rows.min((morsel * MORSEL_ROWS).saturating_add(MORSEL_ROWS));
        match &self.morsels {
            Morsels::Stored(pages, morsels) => {
                for (batch, rows) in &morsels[morsel] {
                    let batch = pages.pages[*batch].read()?;
                    if self.feed(|at| batch.columns[at].clone(), rows.clone(), consume)? == Flow::Stop {
                        break;
                    }
                }
            }
            &Morsels::Range { start, step, rows } => {
                for first in span(rows).step_by(CHUNK_ROWS) {
                    let count = CHUNK_ROWS.min(rows - first);
                    let ids = || (first..first + count).map(|row| start.wrapping_add(step.wrapping_mul(row as i64)));
                    if self.feed(|_| Vector::new(ids().collect::<Vec<_>>(), None), 0..count, consume)? == Flow::Stop {
                        break;
                    }
                }
            }
            Morsels::BuildRows(table) => {
                let rows = span(table.rows());
                let column = |at: usize| match at.checked_sub(1).and_then(|stored| table.column(stored)) {
                    Some(stored) => stored.slice(rows.start, rows.len()),
                    None => table.matched(rows.clone()),
                };
                self.feed(column, 0..rows.len(), consume)?;
            }
            Morsels::Pipeline(wave) => {
                let mut pass = |batch: Batch| self.feed(|at| batch.columns[at].clone(), 0..batch.rows, consume);
                wave.worker().morsel(morsel, &mut Target::Batches(&mut pass), true)?;
            }
        }
        Ok(())
    }
}
