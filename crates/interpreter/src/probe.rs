//! Pairs rows with a join table's candidates, a chunk of pairs at a time.

use firesteel_columns::{CHUNK_ROWS, Flow, Vector};
use firesteel_pipeline::{ProbeMode, Target, too_many_rows};
use firesteel_resources::interrupt;
use firesteel_runtime::{Interval, JoinTable, Overlaps, RangeIndex};
use firesteel_types::Result;

use crate::frame::{Frame, positions};
use crate::prepare::Probing;
use crate::run::BatchRunner;

/// Rows of the frame, each beside a row of the table.
type Pairs = (Vec<u32>, Vec<u32>);

/// The candidates that are still to be tried.
struct Candidates<'a> {
    runs: Vec<(u32, u32)>,
    /// The table, if it may pass over some rows of a run.
    gaps: Option<&'a JoinTable>,
    /// For each run, what its range index found, if there is one.
    floors: Vec<i64>,
    /// No run has more than one.
    unique: bool,
    next: usize,
}

impl Candidates<'_> {
    /// Keeps those that overlap their row's interval.
    fn narrow(&mut self, index: &RangeIndex, intervals: &Interval<Vector>) {
        let exists = intervals.exists.i8s();
        let mut floors = vec![0; self.runs.len()];
        for (row, run) in self.runs.iter_mut().enumerate() {
            if exists[row] == 0 || run.0 == run.1 {
                *run = (0, 0);
                continue;
            }
            let Overlaps { start, end, floor } =
                index.search(run.0..run.1, intervals.low.get(row), intervals.high.get(row));
            *run = (start, end);
            floors[row] = floor;
        }
        self.floors = floors;
    }

    /// Each row beside its first candidate.
    fn firsts(&self) -> Option<Pairs> {
        let rows = positions(self.runs.iter().map(|run| run.0 < run.1));
        let stored = rows.iter().map(|&row| self.runs[row as usize].0).collect();
        (!rows.is_empty()).then_some((rows, stored))
    }

    /// The next pairs, but for those of rows that are `settled`.
    fn take(&mut self, settled: impl Fn(usize) -> bool) -> Option<Pairs> {
        if self.unique && self.next == 0 {
            self.next = self.runs.len();
            return self.firsts();
        }
        let (mut rows, mut stored) = Pairs::default();
        while let Some((start, end)) = self.runs.get_mut(self.next).filter(|_| rows.len() < CHUNK_ROWS) {
            if settled(self.next) {
                *start = *end;
            }
            if let Some(table) = self.gaps {
                let floor = self.floors.get(self.next).copied().unwrap_or_default();
                while *start < *end && stored.len() < CHUNK_ROWS {
                    stored.push(*start);
                    *start = table.next_candidate(*start + 1..*end, floor);
                }
            } else {
                let stop = (*end).min(start.saturating_add((CHUNK_ROWS - rows.len()) as u32));
                stored.extend(*start..stop);
                *start = stop;
            }
            rows.resize(stored.len(), self.next as u32);
            self.next += usize::from(*start == *end);
        }
        (!rows.is_empty()).then_some((rows, stored))
    }
}

impl BatchRunner<'_> {
    pub(crate) fn probe(
        &mut self,
        probing: &Probing,
        step: usize,
        mut frame: Frame,
        target: &mut Target,
    ) -> Result<Flow> {
        let probe = &probing.probe;
        let table = &self.bindings.tables[probing.probe.table];
        let runs = table.candidates(&frame.evaluate_all(&probing.keys)?, &probe.null_safe, frame.rows());
        let gaps = probe.has_gaps.then_some(&**table);
        let mut candidates = Candidates { runs, gaps, floors: Vec::new(), unique: table.max_matches() <= 1, next: 0 };
        if let Some((interval, index)) = probing.interval.as_ref().zip(table.ranges()) {
            candidates.narrow(index, &interval.try_map(|end| frame.evaluate(end))?);
        }
        let found = match probe.mode {
            ProbeMode::Inner => {
                while let Some(pairs) = candidates.take(|_| false) {
                    let (joined, _) = self.matches(probing, step, &frame, pairs, candidates.unique)?;
                    if self.resume(step + 1, joined, target)? == Flow::Stop {
                        return Ok(Flow::Stop);
                    }
                }
                return Ok(Flow::Continue);
            }
            ProbeMode::Outer | ProbeMode::Single => return self.outer(probing, step, &frame, candidates, target),
            _ if probing.conditions.is_empty() => candidates.runs.iter().map(|run| run.0 < run.1).collect(),
            _ => {
                let mut found = vec![false; frame.rows()];
                // The first candidate of such a table usually settles its row, however many follow.
                let mut firsts = if table.has_short_cuts() { candidates.firsts() } else { None };
                while let Some(pairs) = firsts.take().or_else(|| candidates.take(|row| found[row])) {
                    let (_, rows) = self.matches(probing, step, &frame, pairs, candidates.unique)?;
                    rows.into_iter().for_each(|row| found[row as usize] = true);
                }
                found
            }
        };
        match probe.mode {
            ProbeMode::Exists(register) => {
                frame.set(register, Vector::new(found.into_iter().map(i8::from).collect::<Vec<_>>(), None))
            }
            mode => frame.retain(&positions(found.iter().map(|found| *found == (mode == ProbeMode::Semi))), step + 1),
        }
        self.resume(step + 1, frame, target)
    }

    /// The pairs that satisfy the condition, and the row of `frame` that each is from.
    fn matches<'f>(
        &self,
        probing: &Probing,
        step: usize,
        frame: &Frame<'f>,
        (mut rows, stored): Pairs,
        unique: bool,
    ) -> Result<(Frame<'f>, Vec<u32>)> {
        if !unique {
            interrupt::check()?;
        }
        let table = probing.probe.table;
        let mut joined = frame.select(&rows, unique, step);
        joined.set_matched(table, stored, false);
        for condition in &probing.conditions {
            if joined.rows() > 0 {
                rows = joined.filter(condition, step)?.into_iter().map(|pair| rows[pair as usize]).collect();
            }
        }
        if probing.probe.mark {
            self.bindings.tables[table].mark(joined.matched(table))?;
        }
        Ok((joined, rows))
    }

    /// Keeps the rows in order, with each unmatched one between the matches of its neighbours.
    fn outer(
        &mut self,
        probing: &Probing,
        step: usize,
        frame: &Frame,
        mut candidates: Candidates,
        target: &mut Target,
    ) -> Result<Flow> {
        let table = probing.probe.table;
        // The first row that has been neither matched nor padded.
        let mut open = 0;
        while (open as usize) < frame.rows() || candidates.next < frame.rows() {
            let (mut rows, mut stored) = Pairs::default();
            if let Some(pairs) = candidates.take(|_| false) {
                let (joined, matched) = self.matches(probing, step, frame, pairs, candidates.unique)?;
                for (&row, &partner) in matched.iter().zip(joined.matched(table)) {
                    if row < open && probing.probe.mode == ProbeMode::Single {
                        return Err(too_many_rows());
                    }
                    rows.extend((open..row).chain([row]));
                    stored.resize(rows.len() - 1, Vector::NO_ROW);
                    stored.push(partner);
                    open = row + 1;
                }
            }
            rows.extend(open..candidates.next as u32);
            stored.resize(rows.len(), Vector::NO_ROW);
            open = open.max(candidates.next as u32);
            let mut joined = frame.select(&rows, candidates.unique, step + 1);
            joined.set_matched(table, stored, true);
            if self.resume(step + 1, joined, target)? == Flow::Stop {
                return Ok(Flow::Stop);
            }
        }
        Ok(Flow::Continue)
    }
}
