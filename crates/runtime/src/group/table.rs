//! One thread's groups.

use std::sync::Arc;

use firesteel_types::{Datum, Error, Result};
use rustc_hash::{FxHashMap, FxHashSet};

use super::heap::{Heap, Partitioning, partition_of};
use super::row::Row;
use super::{DenseKey, Directory, Field, GroupLayout, Grouping, Stamp, State, TAG_MASK};
use crate::fold::Fold;
use crate::prefetch::{CACHE_LINE, prefetch};
use crate::{Int, Owner, Reservation, Str, Values, Vector, Width, hash, with_ints};

/// The directory grows freely to this size, which stays in the cache.
const CACHED_ENTRIES: usize = 1 << 16;
const MAX_PAGE_WORDS: usize = 1 << 13;
/// The most groups of a dense table that one task merges.
const DENSE_PARTITION_ROWS: usize = 1 << 14;
/// States' heaps are charged when they have grown by this many bytes.
const UNCHARGED_GROWTH: isize = 1 << 14;

/// The rows of one radix partition, in pages that never move.
#[derive(Default)]
pub(super) struct Partition {
    /// Each page's length is the words in use.
    pub pages: Vec<Vec<u64>>,
}

/// Watches a sample of the hashes of new groups, to learn whether emptying the directory splits many groups.
#[derive(Default)]
struct Repeats {
    seen: FxHashSet<u64>,
    sampled: usize,
    repeated: usize,
}

pub struct GroupTable {
    directory: Directory,
    pub(super) layout: Arc<GroupLayout>,
    pub(super) dense_keys: Vec<DenseKey>,
    /// The rows of a global or dense table.
    pub(super) array: Vec<u64>,
    /// Only those of a hashed table have pages.
    pub(super) partitions: Vec<Partition>,
    /// How many rows of the array are in each partition.
    pub(super) partition_rows: usize,
    pub(super) heap: Heap,
    /// What keeps alive the keys that were not copied, by address.
    pub(super) lenders: FxHashMap<usize, Owner>,
    /// The directory has been emptied, so a group may have several rows.
    pub(super) split: bool,
    repeats: Repeats,
    reservation: Reservation,
    /// The bytes of keys that were copied since the last page was reserved.
    uncharged: usize,
}

impl GroupTable {
    /// `partitions` is a power of two up to 256, and the same for all tables that will be merged.
    pub fn new(
        layout: Arc<GroupLayout>,
        dense_keys: &[DenseKey],
        partitions: usize,
        mut reservation: Reservation,
    ) -> Result<Self> {
        let hashed = layout.grouping == Grouping::Hash;
        let groups = match layout.grouping {
            Grouping::Global => 1,
            Grouping::Dense => dense_groups(&layout, dense_keys)?,
            Grouping::Hash => 0,
        };
        if !partitions.is_power_of_two() {
            return Err(Error::internal("A group table's partitions are not a power of two"));
        }
        reservation.grow(groups * layout.size)?;
        let array = vec![0; groups * layout.size / 8];
        let collections = layout.states.iter().filter(|state| state.fold.collects()).count();
        // Merging collections takes time by their values, so even a few groups are shared out between the tasks.
        let partition_rows =
            groups.div_ceil(if collections > 0 { partitions } else { 1 }).clamp(1, DENSE_PARTITION_ROWS);
        let (partitioning, partitions) = if hashed {
            (Partitioning::Hashed, partitions)
        } else {
            let ranges = Partitioning::Ranges { start: array.as_ptr().addr(), bytes: partition_rows * layout.size };
            (ranges, groups.div_ceil(partition_rows))
        };
        Ok(Self {
            directory: Directory::new(if hashed { 64 * partitions.min(64) } else { 1 }),
            array,
            partitions: (0..partitions).map(|_| Partition::default()).collect(),
            partition_rows,
            dense_keys: dense_keys.to_vec(),
            layout,
            heap: Heap::new(collections, partitioning, partitions),
            lenders: FxHashMap::default(),
            split: false,
            repeats: Repeats::default(),
            reservation,
            uncharged: 0,
        })
    }

    pub fn layout(&self) -> &Arc<GroupLayout> {
        &self.layout
    }

    pub fn directory(&self) -> &Directory {
        &self.directory
    }

    /// One for each key of a dense table.
    pub fn dense_keys(&self) -> &[DenseKey] {
        &self.dense_keys
    }

    /// Says which morsel the rows to come are from. Picks and lists are merged in the order of these numbers, so a table
    /// must be given them in ascending order, and no two tables the same one.
    pub fn start_morsel(&mut self, number: usize) {
        self.heap.stamp = Stamp::try_from(number).unwrap_or(Stamp::MAX).saturating_add(1);
    }

    /// That of the rows now arriving.
    pub fn stamp(&self) -> Stamp {
        self.heap.stamp
    }

    /// Keeps `owner` as long as the groups and their results, so that a key may point at its bytes.
    pub fn keep_alive(&mut self, owner: &Owner) {
        self.lenders.entry(Arc::as_ptr(owner).addr()).or_insert_with(|| owner.clone());
    }

    /// How many rows a global or dense table has.
    pub fn array_rows(&self) -> usize {
        self.array.len() * 8 / self.layout.size
    }

    /// The first row of a global or dense table.
    pub fn array(&mut self) -> *mut u8 {
        self.array.as_mut_ptr().cast()
    }

    /// Starts a group at an empty position of the directory. The caller must write its keys before the next lookup.
    #[inline]
    pub fn insert(&mut self, hash: u64, position: usize) -> Result<*mut u8> {
        let words = self.layout.size / 8;
        let partition = partition_of(hash, self.partitions.len());
        if self.partitions[partition].pages.last().is_none_or(|page| page.capacity() - page.len() < words) {
            self.add_page(partition)?;
        }
        let pages = &mut self.partitions[partition].pages;
        let last = pages.len() - 1;
        let (page, used) = (pages[last].as_mut_ptr(), pages[last].len());
        // SAFETY: the page has room, and all of it was zeroed when it was made.
        let row = unsafe {
            pages[last].set_len(used + words);
            Row(page.add(used).cast())
        };
        // The partitions are too many for the processor to see that each is written in order.
        let following = row.0.wrapping_add(8 * words);
        (1..=words.div_ceil(CACHE_LINE / 8)).for_each(|line| prefetch(following.wrapping_add(line * CACHE_LINE)));
        row.set(0, hash);
        self.directory.insert(position, hash, row);
        if hash >> 32 & 0xff == 0 {
            self.repeats.sampled += 1;
            self.repeats.repeated += usize::from(!self.repeats.seen.insert(hash));
        }
        // A small directory is kept sparser, as a collision costs a mispredicted branch.
        if self.directory.used * if self.directory.size() < CACHED_ENTRIES { 8 } else { 3 } > self.directory.size() {
            self.make_room()?;
        }
        Ok(row.0)
    }

    #[cold]
    fn add_page(&mut self, partition: usize) -> Result<()> {
        let pages = &mut self.partitions[partition].pages;
        let words = pages.last().map_or(0, |page| (2 * page.capacity()).min(MAX_PAGE_WORDS)).max(self.layout.size);
        self.reservation.grow(8 * words + std::mem::take(&mut self.uncharged))?;
        let mut page = vec![0u64; words];
        if page.as_ptr_range().end as u64 & TAG_MASK != 0 {
            return Err(Error::unsupported("addresses of more than 48 bits"));
        }
        page.clear();
        pages.push(page);
        Ok(())
    }

    /// Past the cache, a larger directory only pays if forgotten groups keep coming back.
    #[cold]
    fn make_room(&mut self) -> Result<()> {
        let Repeats { sampled, repeated, .. } = &mut self.repeats;
        if self.directory.size() < CACHED_ENTRIES || 2 * *repeated > *sampled {
            self.reservation.grow(3 * 8 * self.directory.size())?;
            self.directory.grow();
        } else {
            self.directory.clear();
            self.split = true;
        }
        (*sampled, *repeated) = (0, 0);
        Ok(())
    }

    /// A view of a copy of `bytes` that lasts as long as the groups.
    #[inline]
    pub fn keep(&mut self, bytes: &[u8]) -> Str {
        self.uncharged += bytes.len();
        self.heap.arena.add(bytes)
    }

    /// Absorbs one row's inputs into one state.
    ///
    /// # Safety
    /// `row` must be one of this table's rows.
    pub unsafe fn update_row(&mut self, row: *mut u8, state: usize, inputs: &[Datum]) -> Result<()> {
        Row(row).update(&self.layout.states[state], inputs, &mut self.heap)?;
        self.charge_states()
    }

    /// As [`GroupTable::update_row`], for a collection of numbers and the bits of one that is not NULL.
    ///
    /// # Safety
    /// `row` must be one of this table's rows, and `state` a collection whose width is no more than a word.
    #[inline]
    pub unsafe fn collect_word(&mut self, row: *mut u8, state: usize, word: u64) -> Result<()> {
        self.heap.collect_word(Row(row), &self.layout.states[state], word);
        self.charge_states()
    }

    /// They are charged twice over, since merging or finishing an accumulator or a collection copies it.
    #[inline]
    fn charge_states(&mut self) -> Result<()> {
        if self.heap.growth < UNCHARGED_GROWTH {
            return Ok(());
        }
        self.reservation.grow(2 * std::mem::take(&mut self.heap.growth) as usize)
    }

    /// Absorbs `rows` rows: their keys, and each state's inputs, which are asked for in turn so that they stay in the cache.
    pub fn update(
        &mut self,
        keys: &[Vector],
        inputs: impl Iterator<Item = Result<Vec<Vector>>>,
        rows: usize,
    ) -> Result<()> {
        let groups =
            if self.layout.grouping == Grouping::Hash { self.find(keys, rows)? } else { self.index(keys, rows)? };
        let layout = self.layout.clone();
        layout.states.iter().zip(inputs).try_for_each(|(state, inputs)| self.update_state(state, &groups, &inputs?))
    }

    fn index(&mut self, keys: &[Vector], rows: usize) -> Result<Vec<Row>> {
        let mut positions = vec![0u64; rows];
        for (key, dense) in keys.iter().zip(&self.dense_keys) {
            for (row, (position, value)) in positions.iter_mut().zip(key.i64s().iter()).enumerate() {
                let step = if key.is_null(row) { dense.values } else { value.wrapping_sub(dense.low) as u64 };
                *position = position.wrapping_add(step.wrapping_mul(dense.stride));
            }
        }
        let (base, size) = (self.array(), self.layout.size);
        if positions.iter().fold(0, |a, b| *b.max(&a)) as usize >= self.array_rows() {
            return Err(stray_key());
        }
        Ok(positions.into_iter().map(|position| Row(base.wrapping_add(position as usize * size))).collect())
    }

    fn find(&mut self, keys: &[Vector], rows: usize) -> Result<Vec<Row>> {
        let layout = self.layout.clone();
        let key_bytes = layout.plain_keys.end;
        let mut scratch = vec![0u64; rows * key_bytes / 8];
        let base = scratch.as_mut_ptr().cast::<u8>();
        let mut groups: Vec<_> = (0..rows).map(|row| Row(base.wrapping_add(row * key_bytes))).collect();
        keys.iter().zip(&layout.keys).for_each(|(key, field)| scatter(&key.with_width(field.width), field, &groups));
        for (group, hash) in groups.iter_mut().zip(hash::hash_rows(keys, rows)) {
            let wanted = *group;
            *group = match self.directory.find(hash, |row| row.same_keys(wanted, &layout)) {
                Ok(row) => row,
                Err(position) => {
                    let row = Row(self.insert(hash, position)?);
                    layout.plain_keys.clone().step_by(8).for_each(|at| row.set(at, wanted.get::<u64>(at)));
                    for field in layout.keys.iter().filter(|field| field.width == Width::Str) {
                        row.set(field.offset, self.keep(wanted.datum(field).bytes()));
                    }
                    row
                }
            };
        }
        Ok(groups)
    }

    fn update_state(&mut self, state: &State, groups: &[Row], inputs: &[Vector]) -> Result<()> {
        let field = &state.field;
        match (&state.fold, field.width, inputs) {
            (Fold::Count, _, []) => groups.iter().for_each(|row| row.change(field.offset, |count: i64| count + 1)),
            (Fold::Sum, Width::I64, [input]) => add(groups, field, input, &input.i64s(), i64::wrapping_add),
            (Fold::Sum, Width::F64, [input]) => {
                add(groups, field, input, input.f64s().unwrap_or(&[]), |a: f64, b| a + b)
            }
            (Fold::Sum, Width::I128, [input]) if !state.may_overflow => {
                with_ints!(input.values(), v => add(groups, field, input, v, |a: i128, b| a.wrapping_add(b.wide())), _ => {});
            }
            (Fold::Min | Fold::Max, _, [input])
                if self.layout.grouping == Grouping::Global && input.width().is_int() =>
            {
                if let (Some(row), Some((least, greatest))) = (groups.first(), input.range()) {
                    let best = if state.fold == Fold::Min { least } else { greatest };
                    row.update(state, &[i64::try_from(best).map_or(Datum::Wide(best), Datum::Int)], &mut self.heap)?;
                }
            }
            _ => {
                let mut datums = vec![Datum::Null; inputs.len()];
                for (position, row) in groups.iter().enumerate() {
                    datums.iter_mut().zip(inputs).for_each(|(datum, input)| *datum = input.get(position));
                    row.update(state, &datums, &mut self.heap)?;
                    self.charge_states()?;
                }
            }
        }
        Ok(())
    }
}

/// The error of a key that a dense table has no row for.
pub fn stray_key() -> Error {
    Error::internal("A grouping key is outside its measured range")
}

/// The rows that a dense table of these keys needs, which are numbered in 32 bits.
fn dense_groups(layout: &GroupLayout, keys: &[DenseKey]) -> Result<usize> {
    let counts_rows = layout.states.last().is_some_and(|state| state.fold == Fold::Count);
    let groups = keys.iter().try_fold(1, |stride, key| (key.stride == stride).then(|| key.groups()));
    match groups.and_then(|groups| u32::try_from(groups).ok()) {
        Some(groups @ 1..) if counts_rows && keys.len() == layout.keys.len() => Ok(groups as usize),
        _ => Err(Error::internal("A dense table's keys do not suit its layout")),
    }
}

#[inline]
fn add<S: Copy, T: Copy>(groups: &[Row], field: &Field, input: &Vector, values: &[T], add: impl Fn(S, T) -> S) {
    for (position, (row, &value)) in groups.iter().zip(values).enumerate() {
        if !input.is_null(position) {
            row.change(field.offset, |sum| add(sum, value));
            row.raise_flag(field);
        }
    }
}

/// Writes a key into zeroed rows.
fn scatter(key: &Vector, field: &Field, rows: &[Row]) {
    fn write<T: Copy>(values: &[T], key: &Vector, field: &Field, rows: &[Row]) {
        for (position, (row, &value)) in rows.iter().zip(values).enumerate() {
            if key.is_null(position) { row.raise_flag(field) } else { row.set(field.offset, value) }
        }
    }
    with_ints!(key.values(), v => write(v, key, field, rows),
        Values::F64(v) => write(v, key, field, rows),
        Values::Str(v) => write(v.views(), key, field, rows),
        // A nested key comes in its byte form.
        _ => {});
}
