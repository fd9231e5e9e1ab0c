//! A join's build side, indexed after all of its rows are known.
//!
//! The rows are reordered so that the candidates for any key are one run of them. Every kind of index answers with
//! that run, and the pipeline reads the build columns by row number.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use firesteel_types::{Error, Result};

use crate::interrupt::{UNCHECKED_ROWS, blocks};
use crate::prefetch::prefetch;
use crate::{Facts, Int, Interval, Pages, RangeIndex, Vector, Workers, hash, with_ints};

/// How a probe finds its candidates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IndexKind {
    /// The keys are `low..low + span`, once each, so a key's distance from `low` is its row.
    Contiguous,
    /// A word for each 32 keys: a bit for each key present, and above them the number of keys before the word.
    /// That rank is the row if `unique`, and otherwise a position in `offsets`.
    Dense { unique: bool },
    /// A word for each bucket of hashes: where its rows start, and above that a small Bloom filter of them.
    /// The candidates' keys must still be compared.
    Hash,
    /// Every row is a candidate.
    All,
    /// A merge has found the run, and the probe's two keys are its start and end.
    Merged,
}

/// What a join needs of its build side.
#[derive(Clone, Copy)]
pub struct JoinUse<'a> {
    /// The columns that are the keys, and whether NULL matches NULL in each.
    pub keys: &'a [(usize, bool)],
    /// The columns that are read after a match.
    pub payload: &'a [bool],
    pub merged: bool,
    /// Rows are marked as they match, and read afterwards.
    pub marked: bool,
    /// Only whether a key is present matters.
    pub existence: bool,
    /// Computes each row's interval, if only rows that overlap a probe's can match. Short runs do without.
    pub intervals: Option<&'a dyn Fn() -> Result<Interval<Vector>>>,
}

/// Generated code reads it without checks, so only [`JoinTable::build`] sets its fields.
#[derive(Debug)]
pub struct JoinTable {
    kind: IndexKind,
    /// Those that the join reads, with at least one row so that a padded row has something to load.
    columns: Vec<Option<Vector>>,
    facts: Vec<Facts>,
    key_columns: Vec<usize>,
    rows: usize,
    has_null_key: bool,
    max_matches: usize,
    low: i64,
    span: u64,
    /// A hash's bucket is its top bits, after this shift.
    shift: u32,
    words: Vec<u64>,
    offsets: Vec<u32>,
    ranges: Option<RangeIndex>,
    /// One for each row, if the table is marked.
    matched: Vec<AtomicU8>,
}

/// A word of a table that generated code loads: a number, or the address of an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TablePart {
    Low,
    Span,
    Shift,
    Rows,
    Words,
    Offsets,
    Marks,
    Ranges,
}

/// The slot of a row that can match nothing.
const NO_SLOT: u32 = u32::MAX;

/// Testing this many candidates costs about as much as searching a range index, with its share of building one.
const SHORT_RUN: usize = 32;

/// Few buckets hold more keys than this.
const PREFETCHED_CANDIDATES: usize = 3;

/// The bits that stand for `hash` in its bucket's word.
#[inline]
fn tag(hash: u64) -> u64 {
    (1 << (hash & 31) | 1 << (hash >> 5 & 31)) << 32
}

#[inline]
fn rank(words: &[u64], position: u64) -> Option<u32> {
    let (word, bit) = (words[(position / 32) as usize], position % 32);
    (word >> bit & 1 != 0).then(|| (word >> 32) as u32 + (word as u32 & ((1 << bit) - 1)).count_ones())
}

/// Gathering in blocks lets it be interrupted, and costs a second copy, so only a long column does.
fn reordered(column: &Vector, order: &[u32]) -> Result<Vector> {
    if order.len() <= 4 * UNCHECKED_ROWS {
        return Ok(column.take(order));
    }
    let parts = blocks(order.len()).map(|block| Ok(column.take(&order[block?]))).collect::<Result<Vec<_>>>()?;
    Vector::concat(column.width(), &parts)
}

impl JoinTable {
    pub fn build(pages: &Pages, usage: JoinUse, workers: &Workers) -> Result<Self> {
        let rows = pages.rows();
        if rows >= NO_SLOT as usize {
            return Err(Error::unsupported(format!("more than {} rows on a join's build side", NO_SLOT - 1)));
        }
        let workers = workers.for_rows(rows);
        let JoinUse { keys: key_columns, payload, .. } = usage;
        let keys = workers.map(key_columns.len(), |key| pages.column(key_columns[key].0))?;
        let mut table = Self {
            kind: if usage.merged { IndexKind::Merged } else { IndexKind::All },
            columns: Vec::new(),
            facts: pages.facts.clone(),
            key_columns: key_columns.iter().map(|key| key.0).collect(),
            rows,
            has_null_key: keys.iter().any(Vector::has_nulls),
            max_matches: rows,
            low: 0,
            span: 0,
            shift: 0,
            words: Vec::new(),
            offsets: Vec::new(),
            ranges: None,
            matched: (0..if usage.marked { rows } else { 0 }).map(|_| AtomicU8::new(0)).collect(),
        };
        let mut order = match (&keys[..], key_columns) {
            _ if usage.merged => None,
            ([], _) => None,
            ([key], [(_, false)]) if table.choose_dense(key) => table.index_dense(key, usage.existence)?,
            _ => Some(table.index_hash(&keys, key_columns, &workers)?),
        };
        if let Some(intervals) = usage.intervals
            && let Some(run_ends) = table.long_runs(&keys)?
        {
            let by_key = order.unwrap_or_else(|| (0..rows as u32).collect());
            let (ranges, by_low_end) = RangeIndex::new(&intervals()?, &by_key, &run_ends, &workers)?;
            table.ranges = Some(ranges);
            order = Some(by_low_end);
        }
        table.columns = workers.map(pages.facts.len(), |position| {
            let key = key_columns.iter().position(|key| key.0 == position);
            let needed = payload.get(position) == Some(&true) || (key.is_some() && table.kind == IndexKind::Hash);
            if !needed {
                return Ok(None);
            }
            let column = key.map_or_else(|| pages.column(position), |key| Ok(keys[key].clone()))?;
            Ok(Some(match &order {
                _ if rows == 0 => column.take(&[0]),
                Some(order) => reordered(&column, order)?,
                None => column,
            }))
        })?;
        Ok(table)
    }

    pub fn kind(&self) -> IndexKind {
        self.kind
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// One of the build side's columns in the table's order, if the join reads it.
    pub fn column(&self, position: usize) -> Option<&Vector> {
        self.columns.get(position)?.as_ref()
    }

    pub fn facts(&self) -> &[Facts] {
        &self.facts
    }

    pub fn has_null_key(&self) -> bool {
        self.has_null_key
    }

    /// The longest run of candidates.
    pub fn max_matches(&self) -> usize {
        self.max_matches
    }

    pub fn ranges(&self) -> Option<&RangeIndex> {
        self.ranges.as_ref()
    }

    /// An address lasts as long as the table. Asking for marks or a range index that it lacks is an error.
    pub fn part(&self, part: TablePart) -> Result<u64> {
        Ok(match part {
            TablePart::Low => self.low as u64,
            TablePart::Span => self.span,
            TablePart::Shift => self.shift.into(),
            TablePart::Rows => self.rows as u64,
            TablePart::Words => self.words.as_ptr() as u64,
            TablePart::Offsets => self.offsets.as_ptr() as u64,
            TablePart::Marks => self.all_marks()?.as_ptr() as u64,
            TablePart::Ranges => {
                let ranges = self.ranges().ok_or_else(|| Error::internal("A probe's table has no range index"))?;
                std::ptr::from_ref(ranges) as u64
            }
        })
    }

    fn all_marks(&self) -> Result<&[AtomicU8]> {
        if self.matched.len() != self.rows {
            return Err(Error::internal("A probe marks the rows of a table that has no marks"));
        }
        Ok(&self.matched)
    }

    /// Where each run ends, if the average row is in a long one. The rows that no key finds are a last run.
    fn long_runs(&self, keys: &[Vector]) -> Result<Option<Vec<u32>>> {
        if self.max_matches <= SHORT_RUN {
            return Ok(None);
        }
        let mut bounds = match self.kind {
            IndexKind::Hash => self.words.iter().map(|word| *word as u32).collect(),
            IndexKind::Dense { .. } => self.offsets.clone(),
            IndexKind::Merged => {
                let changes = |row| row > 0 && keys.iter().any(|key| key.get(row - 1).compare(key.get(row)).is_ne());
                let mut bounds = vec![0];
                for block in blocks(self.rows) {
                    bounds.extend(block?.filter(|row| changes(*row)).map(|row| row as u32));
                }
                bounds.push(self.rows as u32);
                bounds
            }
            IndexKind::All | IndexKind::Contiguous => vec![0, self.rows as u32],
        };
        let pairs: u64 = bounds.windows(2).map(|run| u64::from(run[1] - run[0]).pow(2)).sum();
        bounds.push(self.rows as u32);
        bounds.dedup();
        Ok((pairs > (SHORT_RUN * self.rows) as u64).then_some(bounds))
    }

    /// A bitmap costs two bits for each possible key, which pays while it is small or not too sparse.
    fn choose_dense(&mut self, key: &Vector) -> bool {
        let (low, high) = key.range().unwrap_or((0, 0));
        let limit = ((1 << 21) + 256 * self.rows as i128).min(1 << 31);
        let fits = key.width().is_int() && low >= i64::MIN.into() && high <= i64::MAX.into() && high - low < limit;
        if fits {
            (self.low, self.span) = (low as i64, (high - low) as u64 + 1);
        }
        fits
    }

    /// Gives the new order of the rows, if it differs.
    fn index_dense(&mut self, key: &Vector, existence: bool) -> Result<Option<Vec<u32>>> {
        let low = self.low;
        let mut slots = Vec::with_capacity(key.len());
        for block in blocks(key.len()) {
            with_ints!(key.values(), v => slots.extend(v[block?].iter().map(|x| (x.wide() as i64).wrapping_sub(low) as u32)), _ => {});
        }
        if let Some(nulls) = key.nulls() {
            slots.iter_mut().zip(nulls).for_each(|(slot, &null)| *slot = if null == 0 { *slot } else { NO_SLOT });
        }
        self.words = vec![0; self.span.div_ceil(32) as usize];
        for block in blocks(slots.len()) {
            for &slot in slots[block?].iter().filter(|slot| **slot != NO_SLOT) {
                self.words[slot as usize / 32] |= 1 << (slot % 32);
            }
        }
        let mut distinct = 0;
        for word in &mut self.words {
            let present = u64::from(word.count_ones());
            *word |= distinct << 32;
            distinct += present;
        }
        let keyed = self.rows - key.nulls().map_or(0, |nulls| nulls.iter().filter(|null| **null != 0).count());
        let unique = existence || distinct as usize == keyed;
        self.kind = if unique && distinct == self.span { IndexKind::Contiguous } else { IndexKind::Dense { unique } };
        self.max_matches = 1;
        let sorted = slots.is_sorted();
        if existence || (unique && sorted) {
            return Ok(None);
        }
        for block in blocks(slots.len()) {
            for slot in slots[block?].iter_mut().filter(|slot| **slot != NO_SLOT) {
                *slot = rank(&self.words, u64::from(*slot)).unwrap_or(NO_SLOT);
            }
        }
        if unique {
            let mut order = vec![0; slots.len()];
            // The rows with no key come last.
            let mut spare_places = keyed..;
            for block in blocks(slots.len()) {
                for row in block? {
                    let place = if slots[row] == NO_SLOT { spare_places.next() } else { None };
                    order[place.unwrap_or(slots[row] as usize)] = row as u32;
                }
            }
            return Ok(Some(order));
        }
        let order = self.group(&slots, distinct as usize)?;
        Ok((!sorted).then_some(order))
    }

    fn index_hash(&mut self, keys: &[Vector], usage: &[(usize, bool)], workers: &Workers) -> Result<Vec<u32>> {
        const PIECE: usize = 1 << 14;
        let buckets = (self.rows + self.rows / 4).max(2).next_power_of_two().min(1 << 31);
        (self.kind, self.shift) = (IndexKind::Hash, 64 - buckets.ilog2());
        let (mut hashes, mut slots) = (vec![hash::SEED; self.rows], vec![0; self.rows]);
        let pieces = hashes.chunks_mut(PIECE).zip(slots.chunks_mut(PIECE)).enumerate().collect();
        workers.map_items(pieces, |(piece, (hashes, slots))| {
            let keys: Vec<_> = keys.iter().map(|key| key.slice(piece * PIECE, hashes.len())).collect();
            keys.iter().for_each(|key| hash::absorb(key, hashes));
            slots.iter_mut().zip(&*hashes).for_each(|(slot, hash)| *slot = (hash >> self.shift) as u32);
            for nulls in keys.iter().zip(usage).filter(|(_, usage)| !usage.1).filter_map(|(key, _)| key.nulls()) {
                slots.iter_mut().zip(nulls).for_each(|(slot, &null)| *slot = if null == 0 { *slot } else { NO_SLOT });
            }
            Ok(())
        })?;
        let order = self.group(&slots, buckets)?;
        let offsets = std::mem::take(&mut self.offsets);
        self.words.reserve_exact(offsets.len());
        for block in blocks(offsets.len()) {
            self.words.extend(offsets[block?].iter().copied().map(u64::from));
        }
        drop(offsets);
        for block in blocks(slots.len()) {
            block?
                .filter(|&row| slots[row] != NO_SLOT)
                .for_each(|row| self.words[slots[row] as usize] |= tag(hashes[row]));
        }
        Ok(order)
    }

    /// A counting sort of the rows by slot. It leaves each slot's start in `offsets`, and rows with none come last.
    fn group(&mut self, slots: &[u32], count: usize) -> Result<Vec<u32>> {
        let mut ends = vec![0u32; count + 1];
        for block in blocks(slots.len()) {
            slots[block?].iter().for_each(|&slot| ends[(slot as usize).min(count)] += 1);
        }
        self.max_matches = ends[..count].iter().copied().max().unwrap_or(0) as usize;
        let mut total = 0;
        for end in &mut ends {
            total += *end;
            *end = total;
        }
        let mut order = vec![0; slots.len()];
        for block in blocks(slots.len()).rev() {
            for row in block?.rev() {
                let end = &mut ends[(slots[row] as usize).min(count)];
                *end -= 1;
                order[*end as usize] = row as u32;
            }
        }
        self.offsets = ends;
        Ok(order)
    }

    /// The start and end of the candidates for each of `rows` rows of `keys`.
    pub fn candidates(&self, keys: &[Vector], null_safe: &[bool], rows: usize) -> Vec<(u32, u32)> {
        let mut runs: Vec<_> = match (self.kind, keys) {
            (IndexKind::Merged, [starts, ends]) => {
                let clamped = |row: &i64| (*row as u64).min(self.rows as u64) as u32;
                let run = |(start, end)| (clamped(start).min(clamped(end)), clamped(end));
                return starts.i64s().iter().zip(ends.i64s().iter()).map(run).collect();
            }
            (IndexKind::Hash, _) => hash::hash_rows(keys, rows).into_iter().map(|hash| self.bucket(hash)).collect(),
            (IndexKind::Contiguous | IndexKind::Dense { .. }, [key]) => {
                with_ints!(key.values(), v => v.iter().map(|key| self.run(*key)).collect(), _ => vec![(0, 0); rows])
            }
            _ => vec![(0, self.rows as u32); rows],
        };
        for nulls in keys.iter().zip(null_safe).filter(|(_, safe)| !**safe).filter_map(|(key, _)| key.nulls()) {
            runs.iter_mut().zip(nulls).for_each(|(run, &null)| *run = if null == 0 { *run } else { (0, 0) });
        }
        runs
    }

    /// Asks for the memory that probes with these keys will read: their first candidates, and those rows' string keys.
    pub fn prefetch(&self, keys: &[Vector], rows: usize) {
        let runs = if self.kind == IndexKind::Hash {
            let hashes = hash::hash_rows(keys, rows);
            hashes.iter().for_each(|hash| prefetch(self.words.as_ptr().wrapping_add((hash >> self.shift) as usize)));
            hashes.into_iter().map(|hash| self.bucket(hash)).collect()
        } else {
            self.candidates(keys, &[], rows)
        };
        let firsts = runs.iter().flat_map(|&(start, end)| (start as usize..end as usize).take(PREFETCHED_CANDIDATES));
        let firsts: Vec<_> = firsts.collect();
        self.columns.iter().flatten().for_each(|column| column.prefetch(firsts.iter().copied()));
        for strings in self.key_columns.iter().filter_map(|key| self.column(*key)?.strings()) {
            strings.prefetch(firsts.iter().copied());
        }
    }

    #[inline]
    fn bucket(&self, hash: u64) -> (u32, u32) {
        let bucket = (hash >> self.shift) as usize;
        let (word, next) = (self.words[bucket], self.words[bucket + 1]);
        if word & tag(hash) == tag(hash) { (word as u32, next as u32) } else { (0, 0) }
    }

    #[inline]
    fn run<T: Int>(&self, key: T) -> (u32, u32) {
        let position = (key.wide() as i64).wrapping_sub(self.low) as u64;
        if position >= self.span || i64::try_from(key.wide()).is_err() {
            return (0, 0);
        }
        if self.kind == IndexKind::Contiguous {
            return (position as u32, position as u32 + 1);
        }
        match rank(&self.words, position) {
            None => (0, 0),
            Some(rank) if self.offsets.is_empty() => (rank, rank + 1),
            Some(rank) => (self.offsets[rank as usize], self.offsets[rank as usize + 1]),
        }
    }

    pub fn mark(&self, rows: &[u32]) -> Result<()> {
        let marks = self.all_marks()?;
        rows.iter().for_each(|&row| marks[row as usize].store(1, Relaxed));
        Ok(())
    }

    /// Whether each of some rows has matched, as booleans.
    pub fn marks(&self, rows: std::ops::Range<usize>) -> Vector {
        Vector::new(self.matched[rows].iter().map(|mark| mark.load(Relaxed) as i8).collect::<Vec<_>>(), None)
    }

    pub fn memory(&self) -> usize {
        let payloads: usize = self.columns.iter().flatten().map(Vector::payload_memory).sum();
        let ranges = self.ranges().map_or(0, RangeIndex::memory);
        payloads + 8 * self.words.len() + 4 * self.offsets.len() + self.matched.len() + ranges
    }
}

#[cfg(test)]
mod tests;
