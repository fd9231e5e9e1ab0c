//! A sort-merge join whose sides are on disk. Its passes take the build rows in order, so its rows stay sorted.

use std::ops::Range;

use firesteel_types::Result;

use crate::execution::Execution;
use crate::held::{Held, PageWriter, Rows};
use crate::sink::{Matcher, with_runs};

/// Some consecutive rows of each side. The streamed ones match no build row but these.
pub(super) struct Slice {
    pub streamed: Range<usize>,
    pub built: Range<usize>,
}

impl Execution<'_> {
    /// As [`Self::merge`], with one page of each side in memory.
    pub fn merge_in_pages(&self, streamed: &Held, built: &Held, matcher: &Matcher) -> Result<Rows> {
        let (facts, mut writer, mut pages) =
            (matcher.facts(&streamed.facts), PageWriter::new(&self.budget), Vec::new());
        let filled: Vec<_> = built.pages.iter().filter(|page| page.rows > 0).collect();
        // The build pages that may yet match, and the number of rows before them.
        let (mut rest, mut passed) = (&filled[..], 0);
        for page in streamed.pages.iter().filter(|page| page.rows > 0) {
            let batch = page.read()?;
            let keys = matcher.streamed_keys(&batch, &streamed.facts)?;
            let mut runs = [vec![passed; page.rows], vec![passed; page.rows]];
            for other in rest {
                self.run.interrupt.check()?;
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
        Ok(Held::new(facts, pages, vec![writer.reservation]))
    }
}

/// Cuts `built` rows into about `parts` slices, never within the run of one of the `merged` rows.
pub(super) fn slices(merged: &Held, built: usize, parts: usize) -> Result<Vec<Slice>> {
    let step = built.div_ceil(parts).max(1);
    let after = |last: &Slice| Slice {
        streamed: last.streamed.end..last.streamed.end,
        built: last.built.end..built.min(last.built.end + step),
    };
    let (mut done, mut open) = (Vec::new(), Slice { streamed: 0..0, built: 0..built.min(step) });
    for page in &merged.pages {
        let batch = page.read()?;
        let [.., starts, ends] = &batch.columns[..] else { continue };
        for (&start, &end) in starts.i64s().iter().zip(ends.i64s().iter()) {
            while start as usize >= open.built.end && open.built.end < built {
                let next = after(&open);
                done.push(std::mem::replace(&mut open, next));
            }
            open.streamed.end += 1;
            open.built.end = open.built.end.max(end as usize);
        }
    }
    done.extend(std::iter::successors(Some(open), |last| (last.built.end < built).then(|| after(last))));
    Ok(done)
}
