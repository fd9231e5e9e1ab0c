//! Writes a stage's rows to disk in parts, by the hash of their keys.

use firesteel_columns::{Batch, BatchList, Facts, Flow, Vector, hash};
use firesteel_pipeline::Target;
use firesteel_resources::Workers;
use firesteel_types::Result;

use crate::page_set::{Page, PageSet, PageWriter, StageRows, footprint};
use crate::stage_run::StageRun;
use crate::wave::Wave;

/// The most that a thread gathers before it splits and writes it. Past this, the rows no longer stay in the cache.
const BUFFER_BYTES: usize = 4 << 20;
/// Several stretches of morsels for each thread even out their work, and each costs a short page for every part.
const STRETCHES_PER_THREAD: usize = 4;

/// The part of a hash, from bits that no table takes its bucket or its tag from.
fn part_of(hash: u64, parts: usize) -> usize {
    (usize::from((hash >> 16) as u16) * parts) >> 16
}

/// One thread's rows that are not yet on disk, and its pages that are.
struct Splitter<'a> {
    keys: &'a [usize],
    buffer: BatchList,
    bytes: usize,
    writer: PageWriter<'a>,
    parts: Vec<Vec<Page>>,
}

impl Splitter<'_> {
    fn flush(&mut self) -> Result<()> {
        let all = self.buffer.concat(&Workers::new(1))?;
        self.buffer.batches.clear();
        self.bytes = 0;
        // The two sides of a join may have different dictionaries.
        let keys: Vec<Vector> =
            self.keys.iter().map(|key| self.buffer.facts[*key].decode(&all.columns[*key])).collect();
        let mut chosen = vec![Vec::new(); self.parts.len()];
        for (row, hash) in hash::hash_rows(&keys, all.rows).into_iter().enumerate() {
            chosen[part_of(hash, self.parts.len())].push(row as u32);
        }
        for (pages, rows) in self.parts.iter_mut().zip(chosen).filter(|(_, rows)| !rows.is_empty()) {
            pages.push(self.writer.spill(&all.take(&rows))?);
        }
        Ok(())
    }
}

impl StageRun<'_> {
    /// Within a part, the rows keep their order.
    pub(super) fn partitioned(
        &self,
        waves: &[Wave],
        facts: &[Facts],
        keys: &[usize],
        parts: usize,
    ) -> Result<Vec<StageRows>> {
        let mut all = vec![Vec::new(); parts];
        for wave in waves {
            let workers = wave.workers(&self.workers);
            let stretches = if workers.threads() == 1 { 1 } else { STRETCHES_PER_THREAD * workers.threads() };
            let stretch = wave.morsels().div_ceil(stretches).max(1);
            let room = BUFFER_BYTES.min(self.working_bytes() / workers.threads());
            let found = workers.map(wave.morsels().div_ceil(stretch), |number| {
                let mut splitter = Splitter {
                    keys,
                    buffer: BatchList { facts: facts.to_vec(), batches: Vec::new() },
                    bytes: 0,
                    writer: PageWriter::new(&self.budget),
                    parts: vec![Vec::new(); parts],
                };
                let mut gather = |batch: Batch| {
                    // A row's hash and its number are held beside it.
                    splitter.bytes += footprint(&batch, facts) + batch.rows * (size_of::<u64>() + size_of::<u32>());
                    splitter.buffer.batches.push(batch);
                    if splitter.bytes > room {
                        splitter.flush()?;
                    }
                    Ok(Flow::Continue)
                };
                let mut worker = wave.worker();
                for morsel in number * stretch..wave.morsels().min((number + 1) * stretch) {
                    worker.morsel(morsel, &mut Target::Batches(&mut gather), false)?;
                }
                splitter.flush()?;
                Ok(splitter.parts)
            })?;
            for stretch in found {
                all.iter_mut().zip(stretch).for_each(|(pages, more)| pages.extend(more));
            }
        }
        Ok(all.into_iter().map(|pages| PageSet::new(facts.to_vec(), pages, Vec::new())).collect())
    }
}
