//! The first `k` rows of an order, without holding the others.

use std::cmp::Ordering;

use firesteel_columns::{Batch, BatchList, Facts, Int, Values, Vector, with_ints};
use firesteel_resources::Workers;
use firesteel_types::{DataType, Datum, Result, compare_floats};

use super::SortKey;
use super::rounds::Order;

/// Candidates wait until there are this many, or `k`, so that sorting them costs a constant for each.
const MIN_CANDIDATES: usize = 1024;
/// Numbers are tested this many at a time, without branching, before any is looked at alone.
const LANES: usize = 64;

/// One thread's best rows so far.
pub struct TopK {
    /// The best rows at the last sort, then the later candidates. A last column holds each row's position.
    held: BatchList,
    candidates: usize,
    keys: Vec<SortKey>,
    k: usize,
    /// The `k`th row at the last sort. A row that does not come before it is not needed.
    threshold: Option<Batch>,
}

impl TopK {
    pub fn new(facts: &[Facts], keys: &[SortKey], k: usize) -> Self {
        let by_position = SortKey { column: facts.len(), ascending: true, nulls_first: true };
        let facts = [facts, &[Facts::of_type(&DataType::Long, false)]].concat();
        let keys = [keys, &[by_position]].concat();
        Self { held: BatchList { facts, batches: Vec::new() }, candidates: 0, keys, k, threshold: None }
    }

    /// Offers rows, whose nested columns may be in any form. Of rows that tie, those with the lower `position` win, then those pushed first.
    pub fn push(&mut self, batch: Batch, position: u64) -> Result<()> {
        let position = position as i64 ^ i64::MIN;
        let mut batch = match &self.threshold {
            _ if self.k == 0 => return Ok(()),
            None => batch,
            Some(threshold) => match self.rows_before(&batch, position, threshold) {
                rows if rows.is_empty() => return Ok(()),
                rows => batch.take(&rows),
            },
        };
        for (column, facts) in batch.columns.iter_mut().zip(&self.held.facts) {
            let conformed = column.conformed(facts);
            *column = if facts.lasting { conformed } else { conformed.compact() };
        }
        batch.columns.push(Vector::new(vec![position; batch.rows], None));
        self.candidates += batch.rows;
        self.held.batches.push(batch);
        if self.candidates >= self.k.max(MIN_CANDIDATES) {
            let mut best = self.best()?;
            best.columns.iter_mut().for_each(|column| *column = column.compact());
            self.threshold = Some(best.slice(best.rows - 1, 1));
            (self.held.batches, self.candidates) = (vec![best], 0);
        }
        Ok(())
    }

    /// The first `k` rows that any of `parts` saw, in order.
    pub fn finish(parts: Vec<Self>) -> Result<Batch> {
        let merged = parts.into_iter().reduce(|mut all, part| {
            all.held.batches.extend(part.held.batches);
            all
        });
        let mut best = merged.map_or_else(|| Ok(Batch::default()), |all| all.best())?;
        best.columns.pop();
        Ok(best)
    }

    fn best(&self) -> Result<Batch> {
        let alone = Workers::new(1);
        let all = self.held.concat(&alone)?;
        Ok(all.take(&Order::of(&all, &self.keys, &alone)?.rows(0..self.k.min(all.rows))))
    }

    /// Each key decides the rows that tied on the keys before it.
    fn rows_before(&self, batch: &Batch, position: i64, threshold: &Batch) -> Vec<u32> {
        let mut before = Vec::new();
        let mut tied = None;
        for key in &self.keys {
            let bound = threshold.columns[key.column].get(0);
            let Some(column) = batch.columns.get(key.column) else {
                if position < bound.i64() {
                    before.extend(tied.take().unwrap_or_else(|| (0..batch.rows as u32).collect()));
                }
                break;
            };
            let rows = tied.get_or_insert_with(|| rows_in_reach(column, key, bound));
            let mut decide = |row: u32, order: Ordering| {
                before.extend(order.is_lt().then_some(row));
                order.is_eq()
            };
            match (column.values(), column.nulls(), bound) {
                (Values::Str(strings), None, Datum::Bytes(bound)) => rows.retain(|&row| {
                    let order = compare_text(strings.get(row as usize), bound);
                    decide(row, if key.ascending { order } else { order.reverse() })
                }),
                _ => rows.retain(|&row| decide(row, key.compare(column.get(row as usize), bound))),
            }
        }
        before.sort_unstable();
        before
    }
}

/// The first bytes nearly always decide, which saves a call.
#[inline]
fn compare_text(a: &[u8], b: &[u8]) -> Ordering {
    a.first().cmp(&b.first()).then_with(|| a.cmp(b))
}

/// At least the rows that do not come after `bound`.
fn rows_in_reach(column: &Vector, key: &SortKey, bound: Datum) -> Vec<u32> {
    fn ints<T: Int>(values: &[T], column: &Vector, key: &SortKey, bound: Datum) -> Vec<u32> {
        let bound = T::truncate(bound.i128());
        if key.ascending {
            passing(values, column, key, |x| x <= bound)
        } else {
            passing(values, column, key, |x| x >= bound)
        }
    }
    let all = || (0..column.len() as u32).collect();
    match (bound, column.nulls()) {
        (Datum::Null, Some(nulls)) if key.nulls_first => passing(nulls, column, key, |null| null != 0),
        (Datum::Null, None) if key.nulls_first => Vec::new(),
        (Datum::Null, _) => all(),
        _ => with_ints!(column.values(), v => ints(v, column, key, bound),
            Values::F64(v) => match (bound.f64(), key.ascending) {
                (bound, true) => passing(v, column, key, |x| compare_floats(x, bound).is_le()),
                (bound, false) => passing(v, column, key, |x| x.is_nan() | (x >= bound)),
            },
            _ => all()),
    }
}

/// The rows whose value passes `test`, and the NULL rows if they sort first.
fn passing<T: Copy>(values: &[T], column: &Vector, key: &SortKey, test: impl Fn(T) -> bool) -> Vec<u32> {
    let mut rows = Vec::new();
    for (block, start) in values.chunks(LANES).zip((0..).step_by(LANES)) {
        let nulls = column.nulls().map_or(&[0; LANES][..], |nulls| &nulls[start..start + block.len()]);
        let passes = |(&x, &null): (&T, &u8)| (null == 0) & test(x) | (null != 0) & key.nulls_first;
        if block.iter().zip(nulls).fold(false, |any, cell| any | passes(cell)) {
            rows.extend(
                block.iter().zip(nulls).zip(start as u32..).filter(|&(cell, _)| passes(cell)).map(|(_, row)| row),
            );
        }
    }
    rows
}
