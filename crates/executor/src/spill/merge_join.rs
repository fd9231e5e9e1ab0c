//! A sort-merge join whose sides are on disk. Its passes take the build rows in order, so its rows stay sorted.

use std::ops::Range;

use firesteel_types::{Error, Result};

use crate::page_set::{PageSet, PageWriter, StageRows};
use crate::sink::{Matcher, with_runs};
use crate::stage_run::StageRun;

/// Some consecutive rows of each side. The streamed ones match no build row but these.
pub(super) struct Slice {
    pub streamed: Range<usize>,
    pub built: Range<usize>,
}

impl StageRun<'_> {
    /// As [`Self::merge`], with one page of each side in memory.
    pub fn merge_in_pages(&self, streamed: &PageSet, built: &PageSet, matcher: &Matcher) -> Result<StageRows> {
        let facts = matcher.facts(&streamed.facts);
        let mut writer = PageWriter::new(&self.budget);
        let mut pages = Vec::new();
        let filled: Vec<_> = built.pages.iter().filter(|page| page.rows > 0).collect();
        // The build pages that may yet match, and the number of rows before them.
        let mut rest = &filled[..];
        let mut passed = 0;
        for page in streamed.pages.iter().filter(|page| page.rows > 0) {
            let batch = page.read()?;
            let keys = matcher.streamed_keys(&batch, &streamed.facts)?;
            let mut runs = [vec![passed; page.rows], vec![passed; page.rows]];
            for other in rest {
                self.back_ends.interrupt.check()?;
                // A run starts at the number of lesser rows, which is the sum of each page's. Likewise its end.
                let found = matcher.runs(&keys, &matcher.built_keys(&other.read()?, &built.facts)?);
                for (sums, bounds) in runs.iter_mut().zip(&found) {
                    sums.iter_mut().zip(bounds).for_each(|(sum, bound)| *sum += bound);
                }
                match found.map(|bounds| bounds[page.rows - 1] as usize == other.rows) {
                    [true, _] => (rest, passed) = (&rest[1..], passed + other.rows as i64),
                    [_, true] => {}
                    _ => break,
                }
            }
            pages.push(writer.keep(with_runs(batch, runs), &facts)?);
        }
        Ok(PageSet::new(facts, pages, vec![writer.reservation]))
    }
}

/// Cuts `built` rows into about `parts` slices, never within the run of one of the `merged` rows, whose `run` columns
/// give its start and end. A run that is longer than a slice has one to itself, within which any order is sorted.
pub(super) fn slices(merged: &PageSet, run: &[usize], built: usize, parts: usize) -> Result<Vec<Slice>> {
    let &[starts, ends] = run else { return Err(Error::internal("A merged probe lacks its run")) };
    let step = built.div_ceil(parts.max(1)).max(1);
    let after = |last: &Slice| Slice {
        streamed: last.streamed.end..last.streamed.end,
        built: last.built.end..built.min(last.built.end + step),
    };
    let mut done = Vec::new();
    let mut open = Slice { streamed: 0..0, built: 0..built.min(step) };
    let mut last_run = 0..0;
    for page in &merged.pages {
        let batch = page.read()?;
        for (&start, &end) in batch.columns[starts].i64s().iter().zip(batch.columns[ends].i64s().iter()) {
            let run = start as usize..end as usize;
            let leaves_long_run = last_run.len() > step && run != last_run;
            if leaves_long_run {
                let next = after(&open);
                done.push(std::mem::replace(&mut open, next));
            }
            while run.start >= open.built.end && open.built.end < built {
                let next = after(&open);
                done.push(std::mem::replace(&mut open, next));
            }
            if run.len() > step && run != last_run {
                open.built.end = run.start;
                let next = after(&open);
                done.push(std::mem::replace(&mut open, next));
            }
            open.streamed.end += 1;
            open.built.end = open.built.end.max(run.end);
            last_run = run;
        }
    }
    done.extend(std::iter::successors(Some(open), |last| (last.built.end < built).then(|| after(last))));
    Ok(done)
}
