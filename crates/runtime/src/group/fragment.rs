//! One table's groups of one partition as bytes, so that they can wait on disk to be merged.
//!
//! A fragment is its number of rows, then each row as it stands followed by its long strings and its accumulators'
//! states, then the entries of each collection. No address in it is used again.

use std::sync::Arc;

use firesteel_columns::fold::{Aggregator, Fold};
use firesteel_columns::{Batch, Owner, Str, Width};
use firesteel_resources::Reservation;
use firesteel_types::Result;

use super::heap::{Heap, Partitioning};
use super::log::{Entry, ListId, Log, long_bytes};
use super::merge::{Share, merge_shares};
use super::row::Row;
use super::wire::{Reader, Writer, damaged};
use super::{Field, GroupLayout, Grouping, TableShape};

/// The length that stands for a NULL entry.
const NULL_ENTRY: u32 = u32::MAX;
/// Merging takes about this many times the bytes of its fragments: theirs, a directory's and the result's.
pub const MERGE_BYTES_PER_BYTE: usize = 3;

/// Takes the groups that a table has no room for.
pub trait Overflow: Send + Sync {
    /// Whether a table that has grown by `bytes` since it was last empty should hand over its groups.
    fn is_wanted(&self, bytes: usize) -> bool;
    /// The fragments of a partition must be merged in the order in which they came.
    fn write(&self, partition: usize, fragment: &[u8]) -> Result<()>;
}

/// One of several passes over a partition that is too large to merge at once. Each takes other groups.
#[derive(Clone, Copy)]
pub struct Pass {
    pub number: usize,
    pub of: usize,
}

/// The fields of a row that point outside it.
struct Outside<'a> {
    strings: Vec<&'a Field>,
    accumulators: Vec<(&'a Field, &'a dyn Aggregator)>,
}

impl<'a> Outside<'a> {
    fn of(layout: &'a GroupLayout) -> Self {
        let keys = if layout.grouping == Grouping::Hash { &layout.keys[..] } else { &[] };
        let mut outside = Self { strings: keys.iter().collect(), accumulators: Vec::new() };
        for state in layout.states.iter().filter(|state| !state.fold.collects()) {
            match &state.fold {
                Fold::Opaque(aggregator) => outside.accumulators.push((&state.field, &**aggregator)),
                _ => outside.strings.extend(state.key.iter().chain([&state.field])),
            }
        }
        outside.strings.retain(|field| field.width == Width::Str);
        outside
    }
}

/// Writes the fragment of `share` over `out`.
pub(super) fn write(mut share: Share, layout: &GroupLayout, out: &mut Writer) -> Result<()> {
    let outside = Outside::of(layout);
    let words = layout.size / 8;
    out.0.clear();
    out.put(share.words().map(|page| page.len() / words).sum::<usize>());
    for page in share.words() {
        if outside.strings.is_empty() && outside.accumulators.is_empty() {
            out.0.extend_from_slice(bytemuck::cast_slice(page));
            continue;
        }
        for row in page.chunks_exact_mut(words) {
            out.0.extend_from_slice(bytemuck::cast_slice(row));
            let row = Row(row.as_mut_ptr().cast());
            let strings = outside.strings.iter().map(|field| row.datum(field).bytes());
            strings.filter(|bytes| bytes.len() > Str::INLINE).for_each(|bytes| out.0.extend_from_slice(bytes));
            for accumulator in outside.accumulators.iter().filter_map(|(field, _)| row.accumulator(field)) {
                out.put_value(&accumulator.state())?;
            }
        }
    }
    for (state, log) in layout.collections().zip(&share.logs) {
        out.put([log.lists as usize, log.entries]);
        for Entry { list, stamp, value } in log.iter(state.field.width) {
            out.put([list, stamp, value.map_or(NULL_ENTRY, |bytes| bytes.len() as u32)]);
            out.0.extend_from_slice(value.unwrap_or_default());
        }
    }
    Ok(())
}

/// Reads the groups of one pass from a partition's fragments.
struct Loader<'a> {
    layout: &'a GroupLayout,
    outside: Outside<'a>,
    pass: Pass,
    /// Holds what the rows point to.
    heap: Heap,
    /// How many bytes of the fragments were kept.
    kept: usize,
}

impl Loader<'_> {
    fn share(&mut self, fragment: &[u8]) -> Result<Share<'static>> {
        let reader = &mut Reader(fragment);
        let rows = self.rows(reader)?;
        let mut logs = Vec::new();
        for state in self.layout.collections() {
            let [lists, entries] = reader.get::<[usize; 2]>()?;
            let mut is_wanted = vec![false; lists.min(fragment.len())];
            for row in rows.chunks_exact(self.layout.size / 8) {
                let id: ListId = Row(row.as_ptr().cast_mut().cast()).get(state.field.offset);
                if let Some(list) = id.list.checked_sub(1) {
                    *is_wanted.get_mut(list as usize).ok_or_else(damaged)? = true;
                }
            }
            let mut log = Log::with_lists(is_wanted.len() as u32);
            for _ in 0..entries {
                let [list, stamp, length] = reader.get::<[u32; 3]>()?;
                let value = (length != NULL_ENTRY).then(|| reader.bytes(length as usize)).transpose()?;
                if is_wanted.get(list as usize) == Some(&true) {
                    self.kept += Log::entry_bytes(state.field.width) + value.map_or(0, long_bytes);
                    log.push_entry(Entry { list, stamp, value }, state.field.width);
                }
            }
            logs.push(log);
        }
        Ok(Share { pages: vec![rows], stretch: &mut [], logs })
    }

    /// A hashed table's rows of this pass. A dense table's are all in their places, with the others empty.
    fn rows(&mut self, reader: &mut Reader) -> Result<Vec<u64>> {
        let count: usize = reader.get()?;
        let is_hashed = self.layout.grouping == Grouping::Hash;
        let words = self.layout.size / 8;
        let mut rows = Vec::with_capacity(count.saturating_mul(words).min(reader.0.len() / 8) / self.pass.of);
        for position in 0..count {
            let start = rows.len();
            let unread = reader.0.len();
            rows.extend(reader.bytes(self.layout.size)?.as_chunks().0.iter().map(|word| u64::from_ne_bytes(*word)));
            // Bits of the hash that neither choose the partition nor index a directory.
            let lot = if is_hashed { usize::from((rows[start] >> 40) as u16) } else { position };
            let is_wanted = self.pass.of == 1 || lot % self.pass.of == self.pass.number;
            self.restore(Row(rows[start..].as_mut_ptr().cast()), is_wanted, reader)?;
            if is_wanted {
                self.kept += unread - reader.0.len();
            } else if is_hashed {
                rows.truncate(start);
            } else {
                rows[start..].fill(0);
            }
        }
        Ok(rows)
    }

    /// Reads what follows a row. If it `is_wanted`, each of its addresses is replaced by one in the heap.
    #[inline]
    fn restore(&mut self, row: Row, is_wanted: bool, reader: &mut Reader) -> Result<()> {
        for field in &self.outside.strings {
            let view: Str = row.get(field.offset);
            let bytes = reader.bytes(if view.is_inline() { 0 } else { view.len() })?;
            if is_wanted && !view.is_inline() {
                row.set(field.offset, self.heap.arena.add(bytes));
            }
        }
        for (field, aggregator) in self.outside.accumulators.iter().filter(|(it, _)| row.get::<usize>(it.offset) != 0) {
            let state = reader.value()?;
            if is_wanted {
                row.set(field.offset, self.heap.start(*aggregator));
                row.accumulator(field).map_or(Ok(()), |accumulator| accumulator.merge(&state))?;
            }
        }
        Ok(())
    }
}

/// What [`merge`](super::merge) gives, for one pass over the `fragments` that tables of one shape wrote of a partition.
pub fn merge_fragments(
    shape: &TableShape,
    partition: usize,
    pass: Pass,
    fragments: impl Iterator<Item = Result<Vec<u8>>>,
    mut reservation: Reservation,
) -> Result<Batch> {
    let layout = &*shape.layout;
    let heap = Heap::new(0, Partitioning::Hashed, 1);
    let mut loader = Loader { layout, outside: Outside::of(layout), pass, heap, kept: 0 };
    let mut shares = Vec::new();
    for fragment in fragments {
        shares.push(loader.share(&fragment?)?);
        reservation.grow(MERGE_BYTES_PER_BYTE * std::mem::take(&mut loader.kept))?;
    }
    let owner: Owner = Arc::new(std::mem::take(&mut loader.heap.arena));
    merge_shares(shape, partition, shares, false, &owner)
}
