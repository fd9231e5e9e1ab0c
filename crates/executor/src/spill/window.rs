//! Evaluates windows over a few whole partitions at a time, and over a partition that is too large, a slice at a time.

use std::collections::VecDeque;
use std::ops::Range;

use firesteel_columns::{Batch, BatchList, Facts, Vector};
use firesteel_pipeline::Stage;
use firesteel_plan::{Expr, ExprKind};
use firesteel_types::Result;

use super::PlainPages;
use crate::build::evaluate;
use crate::page_set::{Page, PageSet, PageWriter, StageRows, between};
use crate::stage_run::StageRun;
use crate::window::SlicedWindow;

/// The rows of one stage of windows, and where its results go.
struct WindowParts<'a> {
    run: &'a StageRun<'a>,
    facts: &'a [Facts],
    functions: &'a [Expr],
    partition_keys: &'a [Expr],
    output: PlainPages<'a>,
}

impl StageRun<'_> {
    /// It fails if one partition exceeds the budget, and a function may need any of its rows.
    pub fn windows_in_parts(&self, rows: &PageSet, stage: &Stage, functions: &[Expr]) -> Result<StageRows> {
        let partition_keys = match functions.first().map(Expr::parts) {
            Some((ExprKind::Window(spec), [_, rest @ ..])) => &rest[..spec.partition_keys],
            _ => &[],
        };
        let types = stage.types.iter().chain(functions.iter().map(Expr::data_type));
        let output = PlainPages::new(types, PageWriter::new(&self.budget));
        let mut parts = WindowParts { run: self, facts: &rows.facts, functions, partition_keys, output };
        let mut unread: VecDeque<_> = rows.pages.iter().filter(|page| page.rows > 0).cloned().collect();
        while !unread.is_empty() {
            let pages = parts.next_part(&mut unread, Some(partition_keys))?;
            parts.evaluate(pages)?;
        }
        Ok(parts.output.finish())
    }
}

fn bytes(pages: &[Page]) -> usize {
    pages.iter().map(|page| page.bytes).sum()
}

fn rows(pages: &[Page]) -> usize {
    pages.iter().map(|page| page.rows).sum()
}

impl<'a> WindowParts<'a> {
    /// Takes pages until they fill the working memory, and then up to a row whose `keys` differ from those before it.
    fn next_part(&self, unread: &mut VecDeque<Page>, keys: Option<&[Expr]>) -> Result<Vec<Page>> {
        let mut part = Vec::new();
        let mut size = 0;
        while size <= self.run.working_bytes()
            && let Some(page) = unread.pop_front()
        {
            size += page.bytes;
            part.push(page);
        }
        let Some(keys) = keys.filter(|_| !unread.is_empty()) else { return Ok(part) };
        let last = self.last_keys(&part, keys)?;
        while let Some(page) = unread.pop_front() {
            let Some(end) = self.first_row(&page, keys, &last, false)? else {
                part.push(page);
                continue;
            };
            part.extend(between(vec![page.clone()], 0..end, self.facts)?);
            between(vec![page.clone()], end..page.rows, self.facts)?.into_iter().for_each(|it| unread.push_front(it));
            break;
        }
        Ok(part)
    }

    fn values(&self, keys: &[Expr], batch: &Batch) -> Result<Vec<Vector>> {
        keys.iter().map(|key| evaluate(key, batch, self.facts, &self.run.parameters)).collect()
    }

    /// The `keys` of the last row of `pages`.
    fn last_keys(&self, pages: &[Page], keys: &[Expr]) -> Result<Vec<Vector>> {
        pages.last().map_or(Ok(Vec::new()), |page| self.values(keys, &page.read()?.slice(page.rows - 1, 1)))
    }

    /// The first row of `page` whose `keys` are those of `model`, or are not.
    fn first_row(&self, page: &Page, keys: &[Expr], model: &[Vector], is_equal: bool) -> Result<Option<usize>> {
        self.run.back_ends.interrupt.check()?;
        let values = if keys.is_empty() { Vec::new() } else { self.values(keys, &page.read()?)? };
        let equals = |row| model.iter().zip(&values).all(|(model, key)| model.get(0).compare(key.get(row)).is_eq());
        Ok((0..page.rows).find(|row| equals(*row) == is_equal))
    }

    fn load(&self, pages: Vec<Page>) -> Result<BatchList> {
        self.run.in_memory(&PageSet::new(self.facts.to_vec(), pages, Vec::new()))
    }

    /// `pages` hold whole partitions, of which only the last can be larger than the working memory.
    fn evaluate(&mut self, pages: Vec<Page>) -> Result<()> {
        let run = self.run;
        let sliced = self.functions.iter().map(|function| SlicedWindow::new(function, &run.parameters, run.workers));
        let is_large = bytes(&pages) > run.working_bytes().saturating_mul(2);
        let Some(windows) = sliced.collect::<Option<Vec<_>>>().filter(|_| is_large) else {
            return self.evaluate_whole(pages);
        };
        let last = self.last_keys(&pages, self.partition_keys)?;
        let mut start = 0;
        for page in &pages {
            let found = self.first_row(page, self.partition_keys, &last, true)?;
            start += found.unwrap_or(page.rows);
            if found.is_some() {
                break;
            }
        }
        self.evaluate_whole(between(pages.clone(), 0..start, self.facts)?)?;
        let end = rows(&pages);
        self.evaluate_in_slices(between(pages, start..end, self.facts)?, windows)
    }

    fn evaluate_whole(&mut self, pages: Vec<Page>) -> Result<()> {
        let mut reservation = self.run.budget.reservation();
        let size = bytes(&pages);
        let sorted = self.load(pages)?;
        reservation.grow(size)?;
        let done = crate::window::evaluate(&sorted, self.functions, &self.run.parameters, &self.run.workers)?;
        done.batches.iter().try_for_each(|batch| self.output.add(batch, &done.facts))
    }

    /// `partition` is one partition.
    fn evaluate_in_slices(&mut self, partition: Vec<Page>, mut windows: Vec<SlicedWindow<'a>>) -> Result<()> {
        let peer_keys = windows.iter().find_map(SlicedWindow::peer_keys);
        let mut unread = VecDeque::from(partition.clone());
        let mut slices: Vec<Range<usize>> = Vec::new();
        while !unread.is_empty() {
            let start = slices.last().map_or(0, |slice| slice.end);
            slices.push(start..start + rows(&self.next_part(&mut unread, peer_keys.as_deref())?));
        }
        let total = rows(&partition);
        let load = |this: &Self, rows| this.load(between(partition.clone(), rows, this.facts)?);
        if windows.iter().any(SlicedWindow::needs_survey) {
            for slice in &slices {
                let pages = load(self, slice.clone())?;
                windows.iter_mut().try_for_each(|window| window.survey(&pages))?;
            }
        }
        let neighbours = windows.iter().map(SlicedWindow::neighbours).max().unwrap_or(0);
        let result_facts = self.functions.iter().map(|function| Facts::of_type(function.data_type(), true));
        let facts: Vec<_> = self.facts.iter().cloned().chain(result_facts).collect();
        for (number, slice) in slices.into_iter().enumerate() {
            let before = load(self, slice.start.saturating_sub(neighbours)..slice.start)?;
            let after = load(self, slice.end..slice.end.saturating_add(neighbours))?;
            let around = [before, load(self, slice.clone())?, after];
            let results = windows.iter_mut().map(|window| window.evaluate(number, slice.clone(), total, &around));
            let results = results.collect::<Result<Vec<_>>>()?;
            let mut start = 0;
            for batch in &around[1].batches {
                let added = results.iter().map(|column| column.slice(start, batch.rows));
                self.output
                    .add(&Batch::new(batch.columns.iter().cloned().chain(added).collect(), batch.rows), &facts)?;
                start += batch.rows;
            }
        }
        Ok(())
    }
}
